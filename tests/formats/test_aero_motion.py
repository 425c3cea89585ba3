"""What was written moves as the original does."""

import numpy as np
import pytest

import aero_core as aero
from aero_core import Body, Box, Force, Joint, Pose, Scene, Shape
from aero_worlds import read, rewritten

BUSY = """P
k N
g Y 20
a Y 0.5 1 0.8
Q
Z
t 1
g 0 -9.81 0
s 42
K1 composed
w 1 2 3
E box 0.1 0.2 0.3 wood
E sphere 0.1 wood
p 0.3 0.1 0
X
K2 cylinder 0.1 0.2 wood
p 1 0 0
v 0 0 2
K3 nail
p 1 1 0
V1 K3 K2 rod 1
V2 K1 K2 spring 0.5 100
a 0.1 0 0
V3 K1 K2 damper 2
F 1.005 1.035 K1 0 0.1 0 local 5 0 0
F 0 9 K2 guided 3 K1
Q
"""
ARRAYS = ("position", "orientation", "velocity", "angular_velocity")


def simulation(scene, **settings):
    return aero.Simulation(scene, backend="numpy", collisions=False, **settings)


@pytest.mark.parametrize("integrator", ["verlet", "rk4"])
def test_a_run_goes_on_from_any_state_of_its_sequence(tmp_path, integrator):
    run = simulation(read(tmp_path, BUSY), integrator=integrator).run(0.04, 0.01)
    aero.save(run, tmp_path / "run.seq")
    for index in range(4):
        state = aero.load(tmp_path / "run.seq", state=index)
        rest = simulation(state, integrator=integrator).run(0.04 - 0.01 * index, 0.01)
        for name in "time", *ARRAYS:
            np.testing.assert_allclose(getattr(rest, name), getattr(run, name)[index:], atol=1e-11)


def test_a_sequence_has_the_accelerations_of_each_instant(tmp_path):
    text = "Z\ng 0 -10 0\nK1 sphere 1 iron\nm 2\na 9 9 9\nF 0.015 1 K1 0 0 1 local 0 4 0\nQ"
    run = simulation(read(tmp_path, text)).run(0.02, 0.01, accelerations=True)
    aero.save(run, tmp_path / "run.seq")
    before, after = (
        aero.load(tmp_path / "run.seq", state=n).bodies[0].extras["aero"] for n in (1, 2)
    )
    assert before == {"acceleration": (0, -10, 0), "angular_acceleration": (0, 0, 0)}
    assert after["acceleration"] == pytest.approx((0, -8, 0), abs=1e-3)
    assert after["angular_acceleration"] == pytest.approx((-4 / 0.8, 0, 0))


def test_a_foreign_mechanism_moves_as_before(tmp_path):
    tensor = [[0.125, -0.04, 0], [-0.04, 0.175, 0], [0, 0, 0.25]]
    arm = Body("arm", position=(1, 0, 0), orientation=(3, 1, 0, 1), mass=2, inertia=tensor)
    block = Shape(Box((0.1, 0.2, 0.3)), pose=Pose((0.1, 0, 0), (1, 2, 3, 4)))
    hand = Body("hand", [block], position=(2, 0, 0), inertia=tensor, com=(0, 0.1, 0))
    tool = Body("tool", [block], position=(2, 1, 0))
    joints = [
        Joint.at("shoulder", "hinge", None, arm, (0, 0, 0), (1, 1, 2)),
        Joint.at("wrist", "universal", arm, hand, (1.5, 0, 0), (0, 1, 1)),
        Joint.at("grip", "fixed", hand, tool, (2, 0.5, 0)),
    ]
    forces = [
        Force("motor", "local", "hand", {"torque": (1, 2, 3)}),
        Force("coil", "spring", (None, "tool"), {"stiffness": 20, "damping": 3}),
        Force("muscle", "pull", ("arm", "tool"), {"force": 7}, points=[(0, 1, 0), (0, 0, 1)]),
    ]
    scene = Scene([arm, hand, tool], joints, forces, gravity=(0, -9.81, 0))
    ends = [
        simulation(s, integrator="rk4", dt=0.004).run(0.2)[-1].applied_to(s)
        for s in (scene, rewritten(tmp_path, scene)[0])
    ]
    for got, wanted in zip(ends[1].bodies, ends[0].bodies, strict=False):
        assert got.position == pytest.approx(wanted.pose.apply(wanted.com), abs=1e-9)
        assert got.angular_velocity == pytest.approx(wanted.angular_velocity, abs=1e-8)
        assert np.linalg.norm(got.angular_velocity) > 0.1
