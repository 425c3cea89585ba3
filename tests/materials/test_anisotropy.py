"""Friction that differs along an axis of a shape."""

import itertools
import math

import numpy as np
import pytest

import aero_core as aero
from aero_plugins.materials import substance
from sample_scenes import BACKENDS, G, about, ball, compiled_only, on_floor, slope, solid

X, Y = (1, 0, 0), (0, 1, 0)


def grained(ratio, axis=X):
    return aero.Material(friction_ratio=ratio, friction_axis=axis)


def puck(material, **more):
    return ball("puck", material=material, position=(0, 0, 0.1), rotates=False, **more)


def friction(own, floors, direction, backend="auto", contact="rigid", **more):
    """The force over the weight, on a puck so fast that its direction hardly changes."""
    scene = on_floor(puck(own, velocity=np.multiply(direction, 2000), **more), material=floors)
    settling = 0.1 if contact == "compliant" else 0.002
    simulation = aero.Simulation(scene, backend=backend, contact=contact)
    simulation.run(settling)
    run = simulation.run(0.002, 0.002)
    return (run.velocity[0, 0] - run.velocity[1, 0])[:2] / (0.002 * G)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("own", "floors", "along_x", "along_y"),
    [
        (grained(0.2), None, 0.1, 0.5),
        (None, grained(3, Y), 0.5, 1.5),
        (grained(0.2), grained(0.5), 0.05, 0.5),
        (grained(0.2), grained(0.5, Y), 0.1, 0.25),
        (grained(0.2), grained(5), 0.5, 0.5),
    ],
    ids=["body", "floor", "both alike", "both crossed", "both cancelling"],
)
def test_each_side_scales_friction_along_its_own_axis(own, floors, along_x, along_y, backend):
    assert friction(own, floors, X, backend) == pytest.approx((along_x, 0), abs=1e-4)
    assert friction(own, floors, Y, backend) == pytest.approx((0, along_y), abs=1e-4)


@pytest.mark.parametrize("contact", ["rigid", pytest.param("compliant", marks=compiled_only)])
def test_sliding_askew_meets_the_force_of_the_ellipse_that_dissipates_most(contact):
    mu, direction = np.array([0.1, 0.5]), np.array([0.8, 0.6])
    found = friction(grained(0.2), None, (*direction, 0), contact=contact)
    assert found == pytest.approx(mu**2 * direction / np.linalg.norm(mu * direction), rel=3e-3)


def test_the_axis_turns_with_the_body():
    found = friction(
        grained(0.2), None, (0.6, 0.8, 0), orientation=about((0, 0, 1), math.atan2(4, 3))
    )
    assert found == pytest.approx((0.06, 0.08), abs=1e-4)


@pytest.mark.parametrize(("degrees", "mu"), [(17, 0.5), (19, 0.1)])
def test_an_axis_within_18_degrees_of_the_normal_has_no_effect(degrees, mu):
    axis = (math.sin(math.radians(degrees)), 0, math.cos(math.radians(degrees)))
    assert friction(grained(0.2, axis), None, X) == pytest.approx((mu, 0), abs=1e-4)


@compiled_only
@pytest.mark.parametrize(("heading", "mu"), [(0, 0.1), (math.pi / 2, 0.5)])
def test_a_ski_runs_down_a_slope_and_holds_across_it(heading, mu):
    gravity, downhill = slope(15, heading)
    ski = solid("ski", aero.Box((1, 0.3, 0.1)), grained(0.2), position=(0, 0, 0.05))
    run = aero.Simulation(on_floor(ski, gravity=gravity)).run(1)
    speed = max(0, gravity @ downhill + mu * gravity[2])
    assert run.velocity[-1, 0] == pytest.approx(speed * downhill, rel=1e-3, abs=1e-6)


def crawl(ratio, backend, links=8, periods=3):
    """How far a snake's centre moves along x, in its own lengths, as a wave runs towards -x."""
    scales = substance.default(friction_ratio=ratio, friction_axis=X)
    phases = math.tau * np.arange(links - 1) / links
    headings = np.cumsum([0, *(0.6 * np.sin(phases))])
    headings -= headings.mean()
    strides = 0.2 * np.column_stack([np.cos(headings), np.sin(headings), np.zeros(links)])
    ends = np.cumsum(strides, axis=0) + np.array([0, 0, 0.02])
    bodies = [
        solid(
            f"link {i}",
            aero.Box((0.18, 0.06, 0.04)),
            scales,
            position=ends[i] - strides[i] / 2,
            orientation=about((0, 0, 1), headings[i]),
        )
        for i in range(links)
    ]
    muscle = aero.Axis("rx", drive=aero.Drive("position", stiffness=50, damping=1))
    joints = [
        aero.Joint.at(f"{i}", "hinge", *pair, ends[i], (0, 0, 1), axes=[muscle])
        for i, pair in enumerate(itertools.pairwise(bodies))
    ]
    simulation = aero.Simulation(
        on_floor(*bodies, material=substance.default(), joints=joints), backend=backend
    )
    start = simulation.state.position[:links].mean(axis=0)
    for t in np.arange(0, periods, 0.02):
        for joint, bend in zip(joints, np.sin(phases + math.tau * t) - np.sin(phases), strict=True):
            simulation.joint(joint.name).target = [0.6 * bend]
        simulation.step(20)
    return (simulation.state.position[:links].mean(axis=0) - start)[0] / (0.2 * links)


@compiled_only
def test_an_undulating_snake_moves_forward_only_on_anisotropic_scales():
    with_scales, without = crawl(0.1, "numba"), crawl(1.0, "numba")
    assert with_scales > 1
    assert abs(without) < 0.1 * with_scales
