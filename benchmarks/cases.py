"""The speed scenes: what each is, how long it runs, and what is asked of aero on it."""

import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import attrs
import measures

import aero_core as aero

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "support"))

import sample_scenes  # noqa: E402
from shared_files import SHARED  # noqa: E402


@attrs.frozen(kw_only=True)
class Case:
    """A scene to time.

    Attributes:
        family: Picks each peer's settings.
        source: A file, or a function that makes the scene.
        samples: How many states the measures see besides the first.
        measures: Functions of the scene and the states, by their headings.
        settings: What aero is told besides the step.
        rival, ratio, limit: The target: at most `ratio` times the stepping time of `rival`, with
            the first measure under `limit`.
    """

    family: str
    source: Path | Callable[[], aero.Scene]
    dt: float
    duration: float
    measures: Mapping[str, Callable]
    samples: int = 1
    settings: Mapping[str, object] = attrs.Factory(dict)
    rival: str = "rapier"
    ratio: float | None = None
    limit: float | None = None

    def scene(self):
        return aero.load(self.source) if isinstance(self.source, Path) else self.source()


def _chain(count):
    return Case(
        family="chain",
        source=lambda: sample_scenes.chain(count),
        dt=1e-3,
        duration=1.0,
        samples=10,
        measures={"joint gap, m": measures.joint_gap},
        ratio=0.33 if count == 1000 else None,
        limit=1e-9,
    )


def _taut_chain(count, last_mass, duration):
    return Case(
        family="chain",
        source=lambda: sample_scenes.chain(count, last_mass),
        dt=1e-3,
        duration=duration,
        samples=100,
        measures={"energy drift, %": measures.energy_drift},
        limit=0.1,
    )


CASES = {
    "chain-1000": _chain(1000),
    "taut-chain": _taut_chain(100, 1.0, 5.0),
    "tonne-chain": _taut_chain(10, 1000.0, 2.0),
    "pile": Case(
        family="pile",
        source=sample_scenes.pile,
        dt=1 / 240,
        duration=3.0,
        measures={"overlap, mm": measures.overlap},
        ratio=0.8,
        limit=0.3,
    ),
    "pyramid": Case(
        family="pyramid",
        source=sample_scenes.pyramid,
        dt=1 / 240,
        duration=5.0,
        measures={"top's drift, mm": measures.top_drift},
        ratio=1.0,
        limit=2.0,
    ),
    "four-bar": Case(
        family="four-bar",
        source=ROOT / "tests" / "validation" / "scenes" / "double-four-bar.world",
        dt=2.5e-3,
        duration=10.0,
        samples=40,
        measures={"energy error, J": measures.energy_error},
        settings={"integrator": "rk8", "tolerance": 1e-10},
        rival="mujoco",
        ratio=2.0,
        limit=1e-6,
    ),
    "humanoid": Case(
        family="humanoid",
        source=SHARED / "corpus" / "mjcf" / "mujoco" / "humanoid" / "humanoid.xml",
        dt=5e-3,
        duration=10.0,
        measures={"last speed, m/s": measures.last_speed, "last height, m": measures.last_height},
        rival="mujoco",
        ratio=1.5,
        limit=0.1,
    ),
}


def find(name):
    """The case of that name, or None. `chain-N` takes any N."""
    chain = re.fullmatch(r"chain-([1-9][0-9]{0,5})", name)
    return _chain(int(chain[1])) if chain else CASES.get(name)
