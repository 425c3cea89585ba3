"""`compare`, as a function and as a command."""

import csv
import logging
import math
import sys

import attrs
import pytest

import aero_core as aero
from aero_core.plugin import RungeKutta
from aero_plugins.compare import compare
from cli_support import aero as program
from cli_support import aero_json
from integrator_support import particle
from reference_problems import SCENES
from sample_scenes import ball, on_floor, tumbling_pair

SWING = [SCENES / "pendulum.world", "--duration", 0.1, "--dt", "0.01,0.005"]
HEUN = """
from aero_core.plugin import RungeKutta
from aero_plugins.integrators.rk4 import RK4

heun = RungeKutta(a=[[1]], b=[0.5, 0.5], order=2)
"""
PLAIN = """
print("loaded")

class Mine:
    order = 1

    def step(self, system, t, q, v, h, memory):
        return system.retract(q, h * v), v + h * system.acceleration(t, q, v), memory
"""


def oscillator(stiffness=1.0):
    spring = aero.Force("spring", "spring", ("mass", None), {"stiffness": stiffness})
    return attrs.evolve(particle("constant", x=1.0), forces=[spring])


def test_the_figures_are_those_of_the_closed_form():
    found = compare(oscillator(), "euler", dt=[0.05, 0.1])
    errors = [abs(((1 + 1j / n) ** n).real - math.cos(1)) for n in (10, 20)]
    coarse, fine = found.trials
    assert (coarse.dt, coarse.steps, coarse.force_evaluations) == (0.1, 10, 10)
    assert [coarse.error, fine.error] == pytest.approx(errors, abs=1e-10)
    assert (coarse.order, fine.order) == (None, pytest.approx(math.log2(errors[0] / errors[1])))
    assert coarse.energy_drift == pytest.approx(0.5 * (1.01**10 - 1))
    assert found.reference.error < 1e-10


def test_an_error_of_orientation_is_an_angle():
    scene = particle("constant", {"torque": (0, 0, 1)})
    (trial,) = compare(scene, "euler", dt=0.1).trials
    assert trial.error == pytest.approx(0.05)  # θ = t² / 2, of which Euler misses h t / 2.
    assert trial.energy_drift < 1e-12  # The torque's work is no drift.


def test_objects_labels_and_tolerances():
    methods = {"mine": RungeKutta([[1]], [0.5, 0.5], 2), "theirs": "rk45"}
    found = compare(oscillator(), methods, dt=[0.1, 0.05], tolerance=[1e-6, 1e-11])
    settings = [(row["integrator"], row["dt"], row["tolerance"]) for row in found.rows()]
    assert settings == [
        ("mine", 0.1, None),
        ("mine", 0.05, None),
        ("theirs", None, 1e-6),
        ("theirs", None, 1e-11),
    ]
    assert found.trials[1].order == pytest.approx(2, abs=0.1)
    assert found.trials[3].error < 1e-10 < found.trials[2].error


def test_control_can_be_switched_off():
    found = compare(oscillator(), "rk45", dt=[0.1, 0.05], adaptive=False)
    assert found.trials[1].order == pytest.approx(5, abs=0.3)


def test_no_order_is_read_from_rounding():
    found = compare(particle("constant", {"force": (1, 0, 0)}), ["rk4", "rk4"], dt=[0.5, 0.1])
    assert [trial.integrator for trial in found.trials] == ["rk4"] * 2 + ["rk4 (2)"] * 2
    assert {trial.order for trial in found.trials} == {None}


def test_a_method_that_diverges_is_a_row():
    found = compare(
        oscillator(100.0), ["euler", "midpoint"], dt=0.5, duration=10, reference_tolerance=1e-4
    )
    assert [trial.status for trial in found.trials] == ["diverged", "finished"]
    assert found.trials[0].error is None
    assert "'mass'" in found.trials[0].message
    assert "diverged" in str(found).splitlines()[1]


def test_a_refused_method_is_a_row():
    scene = on_floor(ball("ball", position=(0, 0, 1)))
    (trial,) = compare(scene, "moreau", duration=0.002, dt=0.002, contact="compliant").trials
    assert (trial.status, "compliant" in trial.message) == ("failed", True)


def test_a_notice_about_the_scene_comes_once(caplog):
    with caplog.at_level(logging.WARNING, "aero"):
        compare(tumbling_pair(), "verlet", duration=0.02, dt=[0.02, 0.01])
    assert caplog.text.count("did not meet the joints") == 1
    assert not logging.getLogger("aero").filters


def test_the_command_prints_and_writes_the_table(tmp_path):
    outcome = program("compare", *SWING, "-i", "verlet,rk4", "-o", tmp_path / "table.CSV")
    assert outcome.code == 0, outcome.err
    for heading in "error", "order", "energy drift", "joint gap", "force evaluations", "time":
        assert heading in outcome.out.splitlines()[0]
    with (tmp_path / "table.CSV").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["integrator"] for row in rows] == ["verlet", "verlet", "rk4", "rk4"]
    assert float(rows[1]["order"]) == pytest.approx(2, abs=0.1)
    assert f"{float(rows[3]['error']):.2e}" in outcome.out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_python_file_gives_the_integrators_that_it_defines(tmp_path, encoding):
    path = tmp_path / "my, methods.py"
    path.write_text(HEUN + PLAIN, encoding, newline="\r\n")
    trials = aero_json("compare", *SWING, "-i", path)["trials"]
    orders = {trial["integrator"]: trial["order"] for trial in trials}
    assert list(orders) == ["heun", "Mine"]
    assert orders == pytest.approx({"heun": 2, "Mine": 1}, abs=0.2)


def test_a_python_file_may_have_the_hook(tmp_path):
    path = tmp_path / "plugin.py"
    path.write_text(HEUN + "def aero_integrators():\n    return {'=1+$\\\\a$': RK4}\n")
    found = compare(oscillator(), path, dt=0.1)
    found.save(tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines()[1].startswith("'=1+$\\a$,0.1,")
    pytest.importorskip("matplotlib")
    found.save(tmp_path / "figure.svg")
    assert "=1+$\\a$" in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1\ndef broken(:\n", "bad.py:2: SyntaxError"),
        ("x = 1\n\nimport no_such_module\n", "bad.py:3: ModuleNotFoundError"),
        ("raise SystemExit(0)\n", "bad.py:1: SystemExit"),
        ("x = 1\n", "an `order` and a `step`"),
    ],
)
def test_a_bad_python_file_is_named_with_its_line(tmp_path, source, cause):
    (tmp_path / "bad.py").write_text(source)
    outcome = program("compare", *SWING, "-i", tmp_path / "bad.py")
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("raised", "code", "rows"), [("KeyError", 1, 4), ("KeyboardInterrupt", 130, 2)]
)
def test_a_method_that_raises_costs_no_other_row(tmp_path, raised, code, rows):
    path, table = tmp_path / "mine.py", tmp_path / "table.csv"
    path.write_text(PLAIN.replace("return system", f"raise {raised}  # "))
    outcome = program("compare", *SWING, "-i", "verlet", "-i", path, "-o", table)
    assert outcome.code == code
    assert outcome.out.count("finished") == 2
    assert len(table.read_text().splitlines()) == 1 + rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-i", "rk44"], "did you mean 'rk4'"),
        (["-i", ","], "no integrator"),
        (["-i", "missing.py"], "missing.py"),
        (["--dt", "fast"], "--dt expects numbers"),
        (["--dt", "0"], "above 0"),
        (["--dt", "5"], "longer than the duration"),
        (["--tolerance", "nan"], "above 0"),
        (["--duration", "-1"], "above 0"),
        (["--reference", "verlet"], "one adaptive integrator"),
        (["--set", "integrator=rk4"], "takes `integrators`"),
        (["--set", "drift=away"], "drift"),
        (["--coordinates", "polar"], "coordinates"),
        (["-o", "table.xls"], ".csv, .png"),
        (["-o", "no/such/folder/table.csv"], "cannot be written"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(arguments, cause):
    outcome = program("compare", *SWING, *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_the_figure_shows_the_trials(tmp_path):
    pytest.importorskip("matplotlib")
    found = compare(oscillator(100.0), ["euler", "rk4"], dt=[0.25, 0.05, 0.025], duration=10)
    work, _, convergence, energy = (figure := found.figure()).axes
    finished = found.trials[1:3]
    assert work.lines[0].get_xydata().tolist() == [[t.force_evaluations, t.error] for t in finished]
    assert list(convergence.lines[0].get_xdata()) == [0.05, 0.025]
    assert max(energy.lines[0].get_ydata()) == finished[1].energy_drift
    assert "1 of 3 did not finish" in figure.legends[0].get_texts()[0].get_text()
    found.save(tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
def test_a_figure_of_a_scene_at_rest(tmp_path):
    pytest.importorskip("matplotlib")
    compare(particle("constant"), "verlet", dt=0.5).save(tmp_path / "figure.svg")
    assert "nothing above zero" in (tmp_path / "figure.svg").read_text()


def test_a_figure_without_matplotlib_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = program("compare", *SWING, "-o", tmp_path / "figure.png")
    assert (outcome.code, outcome.out) == (2, "")
    assert "[view]" in outcome.err
