import io

import attrs
import numpy as np
import pytest

from aero_core import Axis, Compliance, InputError, Joint, Scene, Simulation, save
from aero_core.formats import Report
from aero_formats.png.measures import Measures
from aero_formats.png.plot import plotted
from cli_support import aero_json
from picture_support import scripted
from sample_scenes import DOWN, about, ball, tumbling_pair


def curves_of(run, *wanted, report=None):
    measures = Measures(run.scene, wanted, report or Report())
    return measures.curves(np.array([measures.row(run[k]) for k in range(len(run))]))


def wheel(kind="hinge", **more):
    """It turns at 3 rad/s, and drifts off its axle at 1 mm/s."""
    body = ball("wheel", com=(0, 0.1, 0), inertia=(3, 1, 2.5))
    scene = Scene([body], [Joint("axle", kind, None, "wheel", **more)])
    times = np.linspace(0, 5, 21)
    return scripted(scene, times, lambda t: ([(0, 1e-3 * t, 0)], [about((1, 0, 0), 3 * t)]))


@pytest.mark.parametrize(
    ("run", "label"),
    [
        (wheel(), "axle"),
        (wheel(compliance=Compliance(1e3)), "axle.rx"),
        (wheel(axes=[Axis("rx", name="spin", armature=1)]), "axle.spin"),
        (wheel("serial", axes=[Axis("rx", name="spin")]), "axle.spin"),
    ],
)
def test_the_gap_and_a_joints_angle_follow_from_the_poses(run, label):
    curves = curves_of(run, label, "wheel.y")
    angle, drift = curves.coordinates
    assert curves.gap == pytest.approx(1e-3 * run.time)
    assert (angle.unit, drift.unit) == ("rad", "m")
    assert angle.values == pytest.approx(3 * run.time)
    assert drift.values == pytest.approx(1e-3 * run.time)


def test_the_gap_is_the_one_that_the_simulation_reports():
    sim = Simulation(tumbling_pair(), backend="numpy", integrator="rk4", dt=0.02, drift="none")
    gap = curves_of(sim.run(0.2, sample=0.02)).gap
    assert gap.max() == pytest.approx(sim.summary.worst_gap, rel=1e-6)
    assert gap.max() > 1e-9


def test_a_joint_with_helper_links_is_reported():
    report = Report()
    assert curves_of(wheel("serial", axes=[Axis("rx"), Axis("ty")]), report=report).gap is None
    assert [loss.object for loss in report.losses] == ["axle"]


def test_by_default_what_moves_is_plotted():
    scene = Scene([ball("still", gravity=False), ball("falling", collides=False)], gravity=DOWN)
    curves = curves_of(Simulation(scene, backend="numpy", dt=0.01).run(0.1))
    ((label, _, values),) = curves.coordinates
    assert label == "falling.z"
    assert values == pytest.approx(-9.81 / 2 * curves.time**2)


@pytest.mark.parametrize(
    ("label", "message"),
    [("weel.x", "did you mean 'wheel'"), ("wheel.vv", "no coordinate"), ("axle.ry", "known: rx")],
)
def test_an_unknown_coordinate_is_refused(label, message):
    with pytest.raises(InputError, match=message):
        curves_of(wheel(), label)


def test_each_unit_has_a_panel_and_a_name_is_no_formula():
    pytest.importorskip("matplotlib")
    run = attrs.evolve(wheel(), energy=np.linspace(10, 12, 21))
    curves = curves_of(run, "axle", "wheel.y")
    curves.coordinates[0] = curves.coordinates[0]._replace(label=r"_$\nonsense$")
    figure = plotted(curves)
    figure.savefig(io.BytesIO(), format="png")
    ends = [panel.lines[0].get_ydata()[-1] for panel in figure.axes]
    assert ends == pytest.approx([2, 0.005, 15, 0.005])
    assert figure.axes[2].get_legend().get_texts()[0].get_text() == r"_$\nonsense$"


def test_a_run_is_plotted_from_the_command_line(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    save(Scene([ball("K1")], gravity=DOWN), tmp_path / "a.world")
    command = "run", tmp_path / "a.world", "--duration", 0.05, "--backend", "numpy"
    aero_json(*command, "-o", tmp_path / "a.png")
    pixels = image.imread(tmp_path / "a.png")
    assert (pixels[..., 2] - pixels[..., 0] > 0.4).sum() > 500  # The blue of the curves.
