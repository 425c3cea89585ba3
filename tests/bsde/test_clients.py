"""The examples assert their own outcomes. The player also walks a real level."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from bsde_support import world
from sample_scenes import compiled_only
from shared_files import shared_file

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "bsde"
pytestmark = compiled_only


@pytest.fixture(autouse=True)
def _as_a_script(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("sys.argv", ["example"])


@pytest.mark.parametrize("name", ["chain", "elastic", "fluid", "player"])
def test_an_example_meets_its_assertions(name, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert " m" in capsys.readouterr().out


def test_the_player_crosses_the_demo_level_falls_into_its_pit_and_slides_along_its_wall():
    path, example = shared_file("corpus/bsde/tst0_bsp.txt"), runpy.run_path(EXAMPLES / "player.py")
    world(9.8)
    example["level"].text_bsp(path)
    player, walk = example["new_player"]([-10, -10, 0]), example["walk"]
    platform, pit, wall = -96 / 36 + 1.75, -504 / 36 + 1.75, 3576 / 36 - 0.5
    walk(player, (0, 0), 1)

    # South of the stairs the floor is cut into slivers; the platform ends at x = 28.4.
    track = np.array(walk(player, (3, 0.3), 12))
    on_platform = track[track[:, 0] < 28]
    assert on_platform[:, 2] == pytest.approx(platform, abs=2e-3)
    assert np.diff(on_platform[10::6, 0], 2).min() > -1e-3, "nothing slows it"
    assert track[:, 2].min() > pit - 2e-3
    assert track[:, 0].max() < wall + 2e-3
    assert track[-1, [0, 2]] == pytest.approx((wall, pit), abs=2e-3)
    assert track[-1, 1] - track[-61, 1] == pytest.approx(1.5, rel=0.01)
