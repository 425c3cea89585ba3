import contextlib
import re
import signal
import subprocess

import attrs
import numpy as np
import pytest

import aero_core as aero
from aero_formats.html.films import RECORDED, Projectionist
from aero_formats.html.recordings import read_run
from browser_support import chromium, eventually, screenshot, tab
from cli_support import PROGRAM
from cli_support import aero as command
from picture_support import BLUE, RED, crossing, painted, spot
from sample_scenes import DOWN, ball, on_floor

PLAN = {"backend": "numpy", "dt": 0.05, "sample": 0.05, "duration": 0.5}


@contextlib.contextmanager
def serving(*arguments):
    """Gives the address. The program must then stop cleanly, having printed nothing more."""
    words = [*PROGRAM, "view", *map(str, arguments), "--port", "0", "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stdout.read(), process.wait()) == ("", 0)


def finished(source):
    def check():
        assert not source.film.is_growing
        return source.film

    return eventually(check)


def test_the_viewer_plays_scrubs_follows_and_switches_the_integrator(tmp_path):
    """Red falls past blue. Euler's method adds m g² h t / 2 to its energy, and Verlet's none."""
    red = painted("K1", aero.Sphere(0.2), RED, position=(0, 0, 1.3))
    blue = painted("K2", aero.Sphere(0.2), BLUE, position=(0.6, 0, 0.7), motion="fixed")
    aero.save(aero.Scene([red, blue], gravity=(0, 0, -10)), tmp_path / "a.world")
    options = [f"--{name}={value}" for name, value in PLAN.items()]
    with chromium() as browser, serving(tmp_path / "a.world", *options) as address:
        assert address.startswith("http://127.0.0.1:")
        with tab(browser, address, 700, 380) as page:

            def view():
                return screenshot(page)[
                    :, : int(page.locator("canvas").first.bounding_box()["width"])
                ]

            def red_is(side):
                picture = view()
                assert side * (spot(picture, RED)[1] - spot(picture, BLUE)[1]) > 0.15

            def red_is_in_the_middle():
                assert spot(view(), RED) == pytest.approx((0.5, 0.5), abs=0.02)

            def choose(label, value):
                page.get_by_label(label, exact=True).first.click()
                page.get_by_role("option", name=value, exact=True).click()

            page.get_by_text("verlet on numpy").wait_for()
            page.get_by_text(re.compile(r"t = 0\.\d")).wait_for()
            page.get_by_label("Play").uncheck()
            clock = page.locator(".mantine-NumberInput-input")
            for seconds, side in (0.5, 1), (0.1, -1), (0.5, 1):
                clock.fill(str(seconds))
                page.get_by_text(f"t = {seconds} s").wait_for()
                eventually(lambda side=side: red_is(side))
            page.get_by_text("energy 13 J").wait_for()
            choose("Integrator", "euler")
            page.get_by_text("energy 14.25 J").wait_for()
            choose("Follow", "K1")
            eventually(red_is_in_the_middle)


def test_a_film_has_the_contacts_of_its_run():
    with Projectionist(on_floor(ball("ball", position=(1, 2, 0.1))), PLAN, None, None) as source:
        ((point, normal),) = finished(source).at(0.25).contacts
    assert point == pytest.approx((1, 2, 0), abs=1e-6)
    assert abs(normal) == pytest.approx((0, 0, 1))


def test_a_recording_can_be_simulated_again_and_come_back():
    run = crossing()
    run = attrs.evolve(
        run, scene=attrs.evolve(run.scene, gravity=DOWN, ignored_pairs=[("red", "green")])
    )
    with Projectionist(run, {"backend": "numpy", "dt": 0.1}, None, None) as source:
        source.switch("rk4")
        assert finished(source).at(9).bodies.position[0] == pytest.approx((-1, 0, 0.6 - 9.81 / 2))
        source.switch(RECORDED)
        assert source.film.at(0.7).bodies.position[0] == pytest.approx((0, 0, 0.6))


def test_a_run_that_fails_stays_on_show_with_its_cause():
    spring = aero.Force("spring", "spring", (None, "ball"), {"stiffness": 1e9})
    scene = aero.Scene([ball("ball", position=(1, 0, 0))], forces=[spring])
    with Projectionist(scene, PLAN | {"subdivide": False, "duration": 9}, None, None) as source:
        assert "diverged" in finished(source).status
        source.switch("no such")
        assert "no such" in finished(source).status
        assert len(source.film.shots) == 1


@pytest.fixture
def run():
    bodies = [
        ball("K1", velocity=(1, 2, 3), angular_velocity=(3, 2, 1)),
        ball("K2", position=(5, 0, 0)),
    ]
    return aero.Simulation(aero.Scene(bodies, gravity=DOWN), backend="numpy", dt=0.01).run(0.03)


@pytest.mark.parametrize("name", ["a.seq", "a.npz", "a.CSV"])
def test_a_written_run_reads_back(tmp_path, run, name):
    aero.save(run, tmp_path / name)
    found = read_run(tmp_path / name, run.scene)
    for array in "time", "position", "orientation", "velocity", "angular_velocity":
        assert getattr(found, array) == pytest.approx(getattr(run, array), abs=1e-15)
    other = aero.Scene([ball("K1"), ball("K3")])
    with pytest.raises(aero.FileError, match="expected the scene's body 'K3', found 'K2'"):
        read_run(tmp_path / name, other)


def test_a_table_reads_as_a_spreadsheet_saves_it(tmp_path, run):
    path = tmp_path / "a.csv"
    aero.save(run, path)
    rows = [";".join(["note", *line.split(",")[::-1]]) for line in path.read_text().splitlines()]
    path.write_bytes("\r\n".join(rows).encode("utf-16"))
    assert (read_run(path, run.scene).position == run.position).all()


@pytest.mark.parametrize("name", ["a.seq", "a.npz", "a.csv"])
def test_a_damaged_run_is_read_or_refused_by_name(tmp_path, run, name):
    path, random = tmp_path / name, np.random.default_rng(0)
    aero.save(run, path)
    whole, refused = path.read_bytes(), 0
    for start in random.integers(len(whole), size=60):
        path.write_bytes(whole[:start] + random.bytes(1) + whole[start + random.choice([1, 40]) :])
        try:
            assert np.isfinite(read_run(path, run.scene).position).all()
        except aero.FileError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.npz"], "add --scene"),
        (["a.world", "--scene", "a.world"], "is for .npz and .csv"),
        (["b.npz", "--scene", "a.world"], "cannot be read"),
        (["a.world", "--port", "70000"], "from 0 to 65535"),
        (["a.world", "--follow", "K3"], "unknown body"),
        (["a.world", "--integrator", "rk3"], "did you mean"),
        (["a.world", "--duration", "-1"], "duration must be"),
        (["a.seq", "--duration", "nan"], "duration must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_served(
    tmp_path, monkeypatch, run, arguments, message
):
    pytest.importorskip("viser")
    monkeypatch.chdir(tmp_path)
    aero.save(run.scene, "a.world")
    aero.save(run, "a.seq")
    outcome = command("view", *arguments, "--backend", "numpy", "--no-browser")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
