import csv
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import aero_core
from cli_support import PROGRAM, aero, aero_json

TABLE = "M 32\nm stuff 1000 0.5 0.5 0.0 5e4 500\nQ\n"
STONE = "Z\ng 0 -10 0\nK1 mpoint\np 0 0 0\nv 3 0 0\nm 2\n"
FALL = f"W\n{TABLE}{STONE}Q\n"
# ω = 1000/s, and verlet is unstable above ω dt = 2.
SPRING = f"W\n{TABLE}{STONE}K2 nail\np 0 1 0\nV1 K1 K2 spring 0.5 2e6\na 0 0 0\nb 0 0 0\nQ\n"
RUN = ("run", "--backend", "numpy")
ALL_OUTPUTS = ("-o", "run.csv", "-o", "run.seq", "-o", "run.npz")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "fall.world").write_text(FALL)
    monkeypatch.chdir(folder)
    return folder


def column(path, name):
    with open(path, newline="") as stream:
        return np.array([float(row[name]) for row in csv.DictReader(stream) if row["body"] == "K1"])


def assert_all_outputs_hold(count):
    times = column("run.csv", "t")
    assert len(times) == count
    assert np.isfinite(column("run.csv", "wz")).all()
    with np.load("run.npz") as arrays:
        np.testing.assert_array_equal(arrays["time"], times)
    assert aero_core.load("run.seq", state=count - 1).time == times[-1]
    assert aero_core.load("run.seq").time == times[-1]
    assert not [name for name in os.listdir() if name.endswith(".part")]


def test_a_stone_follows_its_parabola_into_every_output():
    result = aero_json(*RUN, "fall.world", "--dt", 0.01, *ALL_OUTPUTS)
    assert (result["status"], result["steps"], result["time"]) == ("finished", 100, 1)
    assert (result["backend"], result["integrator"]) == ("numpy", "verlet")
    assert result["initial_energy"] == pytest.approx(9)
    assert result["energy_change"] == pytest.approx(0, abs=1e-9)
    assert_all_outputs_hold(101)
    t = np.linspace(0, 1, 101)
    np.testing.assert_allclose(column("run.csv", "x"), 3 * t, atol=1e-12)
    np.testing.assert_allclose(column("run.csv", "y"), -5 * t**2, atol=1e-12)


def test_the_summary_is_text_by_default():
    flags = "--duration 0.2 --dt 0.01 --sample 0.1 --integrator rk4 -o [b].csv"
    code, out, err = aero(*RUN, "fall.world", *flags.split())
    rows = {line.split("  ")[0]: line.split("  ")[-1].strip() for line in out.splitlines()}
    assert code == 0, err
    assert (rows["backend"], rows["integrator"], rows["steps"]) == ("numpy", "rk4", "20")
    assert rows["wrote"] == "[b].csv (3 samples)"
    assert {"wall time", "energy change", "worst joint gap"} < set(rows)
    assert not {"rejected steps", "subdivided steps"} & set(rows)


@pytest.mark.parametrize(("flags", "start"), [("", 0.2), ("--state 0", 0), ("--state -2", 0.1)])
def test_a_run_goes_on_from_a_state_of_a_sequence(flags, start):
    short = ("--dt", 0.05, "--sample", 0.1, "--duration", 0.2)
    aero_json(*RUN, "fall.world", *short, "-o", "first.seq")
    aero_json(*RUN, "first.seq", *short, *flags.split(), "-o", "then.csv")
    t = start + np.array([0, 0.1, 0.2])
    np.testing.assert_allclose(column("then.csv", "t"), t, atol=1e-12)
    np.testing.assert_allclose(column("then.csv", "y"), -5 * t**2, atol=1e-12)


@pytest.mark.parametrize("tables", ["table steps", "--materials table --config steps"])
def test_flags_override_a_configuration_in_a_file_of_its_own(folder, tables):
    (folder / "table").write_text(TABLE)
    (folder / "steps").write_text("P\nh 0.005\nQ\n")
    command = (*RUN, "fall.world", *tables.split(), "--duration", 0.02)
    assert aero_json(*command)["steps"] == 4
    assert aero_json(*command, "--dt", 0.01)["steps"] == 2
    assert aero_json(*command, "--set", "dt=0.002", "--set", "impact-passes=3")["steps"] == 10


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o absent/run.csv", "absent/run.csv: cannot be written"),
        ("-o run.cvs", "did you mean '.csv'"),
        ("--duration -1", "duration"),
        ("--duration nan", "duration"),
        ("--sample 0", "sample"),
        ("--dt 0", "dt"),
        ("--integrator rk5", "unknown integrator 'rk5'"),
        ("--collision octree", "octree"),
        ("--coordinates polar", "polar"),
        ("--option colour=red", "no option 'colour'"),
    ],
)
def test_bad_arguments_spoil_no_earlier_output(folder, flags, message):
    (folder / "run.csv").write_text("earlier")
    code, out, err = aero(*RUN, "fall.world", "-o", "run.csv", *flags.split())
    assert (code, out) == (2, "")
    assert message in err
    assert sorted(os.listdir()) == ["fall.world", "run.csv"]
    assert (folder / "run.csv").read_text() == "earlier"


def test_a_bad_file_gets_its_line(folder):
    (folder / "bad.world").write_text(FALL.replace("v 3 0 0", "v 3,5 0 0"))
    code, out, err = aero(*RUN, "bad.world")
    assert (code, out) == (2, "")
    assert err.startswith("bad.world:9: ")


def test_a_diverging_run_fails_and_keeps_its_output(folder):
    (folder / "stiff.world").write_text(SPRING)
    flags = "--dt 0.01 --duration 10 --set subdivide=no --json"
    code, out, err = aero(*RUN, "stiff.world", *flags.split(), *ALL_OUTPUTS)
    result = json.loads(out, parse_constant=pytest.fail)
    assert (code, result["status"]) == (1, "failed")
    assert "K1" in result["error"]
    assert result["error"] in err
    assert 1 < result["samples"] < 1000
    assert_all_outputs_hold(result["samples"])


def test_a_run_imports_no_plugin_that_it_does_not_use(site):
    kinds = ("integrators", "formats", "forces", "joints", "collision", "backends", "commands")
    site.install("slow-one", "import time; time.sleep(3)", **dict.fromkeys(kinds, "slow"))
    assert aero_json(*RUN, "fall.world", "--duration", 0.01, "-o", "run.csv")["samples"] == 2
    assert "slow_one" not in sys.modules


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_valid_files(folder, stop):
    with subprocess.Popen(
        [*PROGRAM, *RUN, "fall.world", "--duration", "1e6", "--dt", "0.01", "--json", *ALL_OUTPUTS],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Jobs may ignore it.
    ) as process:
        try:
            for _ in range(6000):
                drafts = folder.glob(".run.csv.*.part")
                if process.poll() is not None or any(draft.stat().st_size for draft in drafts):
                    break
                time.sleep(0.02)
            process.send_signal(stop)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 130, err
    assert "interrupted at t =" in err
    assert "Traceback" not in err
    result = json.loads(out)
    assert result["status"] == "interrupted"
    assert_all_outputs_hold(result["samples"])
