import math

import numpy as np
import pytest

import aero_core as aero
from force_support import accelerations, probe
from sample_scenes import BACKENDS, DOWN, G, about

ON_ITS_SIDE = about((1, 0, 0), math.pi / 2)
OUTLINES = {
    # The geometry, its orientation, and cw times its area as seen from below.
    "sphere": (aero.Sphere(0.5), (1, 0, 0, 0), 0.47 * math.pi / 4),
    "box": (aero.Box((1, 2, 3)), (1, 0, 0, 0), 1.05 * 2),
    "box on its side": (aero.Box((1, 2, 3)), ON_ITS_SIDE, 1.05 * 3),
    "cube on its edge": (aero.Box((1, 1, 1)), about((1, 0, 0), math.pi / 4), 1.05 * math.sqrt(2)),
    "cylinder": (aero.Cylinder(0.5, 2), (1, 0, 0, 0), 0.82 * math.pi / 4),
    "cylinder on its side": (aero.Cylinder(0.5, 2), ON_ITS_SIDE, 0.82 * 2),
    "ellipsoid": (aero.Ellipsoid((1, 0.5, 0.25)), (1, 0, 0, 0), 0.47 * math.pi / 4),
}


def run(bodies, force, duration, backend="auto", **more):
    scene = aero.Scene(bodies, forces=[force], **more)
    return aero.Simulation(scene, backend=backend, integrator="rk4", dt=0.02).run(duration, 0.1)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_shape_falls_to_its_terminal_speed(backend):
    bodies = [probe(name, g, orientation=q, gravity=True) for name, (g, q, _) in OUTLINES.items()]
    fall = run(bodies, aero.Force("air", "drag"), 1.0, backend, gravity=DOWN)
    terminal = np.sqrt(2 * G / (1.204 * np.array([area for *_, area in OUTLINES.values()])))
    expected = terminal * np.tanh(G * fall.time[:, None] / terminal)
    assert -fall.velocity[:, :, 2] == pytest.approx(expected, rel=1e-5)


def test_drag_acts_at_each_shape():
    vane = aero.Shape(aero.Sphere(0.5), pose=aero.Pose((2, 0, 0)))
    body = probe("arm", vane, velocity=(0, 1, 0), angular_velocity=(0, 0, 1))
    force = aero.Force("air", "drag", (), {"density": 2, "sphere": 4 / math.pi})
    linear, angular = accelerations(aero.Scene([body], forces=[force]))
    assert (*linear[0], *angular[0]) == pytest.approx((0, -9, 0, 0, 0, -18))


@pytest.mark.parametrize("backend", BACKENDS)
def test_air_damping_slows_every_body_at_one_rate(backend):
    moments = np.array([1.0, 2.0, 2.5])
    bodies = [
        probe(
            f"{m}", mass=m, inertia=m * moments, velocity=(1, 2, 3), angular_velocity=(1, -1, 0.5)
        )
        for m in (0.1, 30.0)
    ]
    end = run(
        bodies, aero.Force("air", "air-damping", (), {"linear": 2, "angular": 3}), 0.4, backend
    )
    for row in range(2):
        assert end.velocity[-1, row] == pytest.approx(math.exp(-0.8) * np.array([1, 2, 3]))
        pose = aero.Pose(orientation=end.orientation[-1, row])
        momentum = pose.turn(moments * pose.inverse().turn(end.angular_velocity[-1, row]))
        assert momentum == pytest.approx(math.exp(-1.2) * moments * (1, -1, 0.5), rel=1e-5)


def test_a_viscous_force_slows_its_own_body():
    moving = {
        "mass": 2.0,
        "inertia": (4, 4, 4),
        "velocity": (3, 0, 0),
        "angular_velocity": (0, 5, 0),
    }
    force = aero.Force("oil", "viscous", "slowed", {"linear": 4, "angular": 2})
    end = run([probe("slowed", **moving), probe("free", **moving)], force, 0.5)
    assert end.velocity[-1, :, 0] == pytest.approx((3 * math.exp(-1), 3))
    assert end.angular_velocity[-1, :, 1] == pytest.approx((5 * math.exp(-0.25), 5))


def test_a_viscous_force_feels_the_velocity_of_its_point():
    force = aero.Force("oil", "viscous", "arm", {"linear": 4}, points=[(2, 0, 0)])
    linear, angular = accelerations(
        aero.Scene([probe("arm", angular_velocity=(0, 0, 1))], forces=[force])
    )
    assert (*linear[0], *angular[0]) == pytest.approx((0, -8, 0, 0, 0, -16))
