"""Sweeps in this process, which need no Dask."""

import csv
import importlib.util
import json
import os
from pathlib import Path

import attrs
import pytest

import aero_core
from aero_plugins.sweep import sweep
from cli_support import aero, aero_json
from sample_scenes import DOWN, G, ball
from sweep_support import QUICK, assert_equals_serial_runs, shaken

HERE = QUICK | {"workers": 0}
SWEEP = ("sweep", "scene.json", "--workers", 0, "--backend", "numpy")
SEEDS = {"seed": range(4), "dt": [0.01]}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    aero_core.save(shaken(), "scene.json")


def table(path="table.csv"):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def stop_after_two(found):
    if len(found) == 2:
        raise KeyboardInterrupt


def test_each_row_of_the_grid_follows_its_own_parabola():
    aero_core.save(aero_core.Scene([ball("ball")], gravity=DOWN), "scene.json")
    grid = "--vary", "ball.velocity.x=1..3", "--vary", "gravity.z=-2,-4", "--dt", 0.25
    result = aero_json(*SWEEP, *grid, "-o", "table.csv")
    assert (result["status"], result["size"]) == ("finished", 6)
    expected = [(speed, g / 2) for speed in (1, 2, 3) for g in (-2, -4)]
    for rows in (result["rows"], table()):
        assert [(float(r["end.ball.x"]), float(r["end.ball.z"])) for r in rows] == expected
    assert list(table()[0]) == [*result["columns"], "version"]
    text = aero(*SWEEP, "--dt", 0.5, "-i", "rk4").out.splitlines()
    assert text[1].split()[:6] == ["0", "rk4", "0.5", "finished", "1", "2"]


def test_results_equal_those_of_serial_runs():
    vary = {"ball.mass": [1, 2], "seed": [3, 4], "integrator": ["verlet", "rk45"]}
    rows = sweep(shaken(), vary, trajectories="runs", dt=0.01, **HERE).rows()
    assert_equals_serial_runs(rows, dt=0.01)
    assert len({row["end.ball.z"] for row in rows}) == 8


def test_a_run_that_diverges_or_is_refused_is_a_row_with_its_error():
    stiff = "--vary", "spring.stiffness=1,1e30", "--dt", 0.01, "--set", "subdivide=false"
    rows = aero_json(*SWEEP, *stiff, "--duration", 0.3, "--trajectories", "runs")["rows"]
    assert [row["status"] for row in rows] == ["finished", "diverged"]
    assert "ball" in rows[1]["error"]
    assert rows[1]["time"] < 0.3
    assert sorted(os.listdir("runs")) == ["run-0.npz", "run-1.npz"]
    outcome = aero(*SWEEP, "--vary", "spring.law=sprung,spring", "--duration", 0, "--json")
    assert outcome.code == 1
    assert [row["status"] for row in json.loads(outcome.out)["rows"]] == ["failed", "finished"]


def test_an_interrupted_sweep_does_only_what_is_left():
    options = HERE | {"output": "table.csv", "trajectories": "runs"}
    with pytest.raises(KeyboardInterrupt):
        sweep(shaken(), SEEDS, progress=stop_after_two, **options)
    first = table()
    assert len(first) == 2
    with pytest.raises(aero_core.FileError, match="unfinished"):
        sweep(shaken(), SEEDS, **options)
    with pytest.raises(aero_core.FileError, match="another scene"):
        sweep(shaken(mass=2), SEEDS, resume=True, **options)
    with open("table.csv.progress", "a") as journal:
        journal.write('{"run": 2, "sta')
    os.remove("runs/run-1.npz")
    counts = []
    found = sweep(shaken(), SEEDS, resume=True, progress=lambda s: counts.append(len(s)), **options)
    assert counts == [1, 2, 3, 4]
    assert table()[0] == first[0]
    assert_equals_serial_runs(found.rows())
    assert sweep(shaken(), SEEDS, resume=True, **options).rows() == found.rows()


def test_a_trajectory_may_be_in_any_format_that_holds_a_run():
    scene = aero_core.Scene([ball("K1")], gravity=DOWN)
    sweep(scene, {"dt": [0.01]}, trajectories="runs", trajectory_suffix="seq", **HERE)
    (body,) = aero_core.load("runs/run-0.seq").bodies
    assert max(map(abs, body.velocity)) == pytest.approx(G * 0.05)


def test_text_in_the_table_is_no_formula():
    shape = aero_core.Shape(aero_core.Sphere(1))
    scene = aero_core.Scene([aero_core.Body("=cmd", shapes=[shape])])
    vary = {"=cmd.shapes.0.material.mixing": ["@SUM(A1)"], "gravity.z": [-1]}
    sweep(scene, vary, output="table.csv", dt=0.05, **HERE)
    (row,) = table()
    assert (row["'=cmd.shapes.0.material.mixing"], row["gravity.z"]) == ("'@SUM(A1)", "-1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "nothing varies"),
        (("--vary", "dt"), "KEY=VALUES"),
        (("--vary", "dt="), "no values"),
        (("--dt", "0.01,-1"), "greater than 0"),
        (("--dt", "nan"), "finite"),
        (("-i", "rk4,rk5"), "unknown integrator"),
        (("--vary", "sleep=maybe"), "true or false"),
        (("--dt", 1, "--set", "dt=2"), "both varied and fixed"),
        (("--dt", 1, "--duration", -1), "0 or more"),
        (("--seed", "0..9999", "--vary", "ball.mass=1..9999"), "the limit is"),
        (("--dt", 1, "--body", "bal"), "did you mean 'ball'"),
        (("--dt", 1, "--resume"), "name the table"),
        (("--dt", 1, "-o", "table.xls"), "ends in .csv"),
        (("--dt", 1, "-o", "no/table.csv"), "cannot be written"),
        (("--dt", 1, "-o", "scene.json"), "also an input"),
        (("--dt", 1, "--trajectories", "scene.json"), "cannot be written"),
        (("--dt", 1, "--trajectories", ".", "--trajectory-suffix", "urdf"), "urdf"),
        (("--dt", 1, "--scheduler", ""), "not both"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, message):
    outcome = aero(*SWEEP, *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert os.listdir() == ["scene.json"]


def test_another_file_is_not_taken_for_the_progress():
    Path("table.csv.progress").write_text("notes")
    assert "found another file" in aero(*SWEEP, "--dt", 1, "-o", "table.csv").err
    assert Path("table.csv.progress").read_text() == "notes"


def test_code_is_not_sent():
    material = aero_core.Material("sticky", callback=print)
    with pytest.raises(aero_core.InputError, match="sticky: the callback"):
        sweep(attrs.evolve(shaken(), materials=[material]), SEEDS, **HERE)
    with pytest.raises(aero_core.InputError, match="by its name"):
        sweep(shaken(), {"integrator": [object()]}, **HERE)


@pytest.mark.skipif(bool(importlib.util.find_spec("distributed")), reason="Dask is installed")
def test_without_dask_the_extra_is_named():
    assert "[cluster]" in aero("sweep", "scene.json", "--dt", 1).err
