"""Belts, walking, and resistance to rolling and spinning."""

import math

import numpy as np
import pytest

import aero_core as aero
from sample_scenes import BACKENDS, G, about, ball, compiled_only, floor, on_floor, slope, solid

MODELS = pytest.mark.parametrize("contact", ["rigid", "compliant"])
QUARTER_TURN = about((0, 0, 1), math.pi / 2)


def crate(material=None, **more):
    return solid(
        "crate", aero.Box((0.4, 0.4, 0.1)), material, mass=2.0, **{"position": (0, 0, 0.05)} | more
    )


def on_belt(body):
    """It runs at 0.5 m/s along its own x, which is the world's y."""
    belt = floor(aero.Material(surface_velocity=(0.5, 0, 0.3)), orientation=QUARTER_TURN)
    return aero.Scene([body, belt], gravity=(0, 0, -G))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_belt_takes_a_crate_up_to_its_speed_at_mu_g(backend):
    run = aero.Simulation(on_belt(crate()), backend=backend, dt=0.004).run(0.14, 0.02)
    expected = np.outer(np.minimum(0.5 * G * run.time, 0.5), (0, 1, 0))
    assert run.velocity[:, 0] == pytest.approx(expected, abs=1e-5)


@compiled_only
@MODELS
def test_a_belt_carries_a_crate_at_its_speed_and_a_ball_at_two_sevenths_of_it(contact):
    for body, speed in ((crate(), 0.5), (ball("ball", position=(0, 0, 0.1)), 0.5 * 2 / 7)):
        run = aero.Simulation(on_belt(body), contact=contact).run(1)
        assert run.velocity[-1, 0] == pytest.approx((0, speed, 0), abs=5e-4)


@compiled_only
@MODELS
@pytest.mark.parametrize(("axes", "expected"), [("world", (1, 0, 0)), ("shape", (0, 1, 0))])
def test_a_walker_moves_against_its_soles_and_with_the_belt_under_it(axes, expected, contact):
    soles = aero.Material(surface_velocity=(-1, 0, 0), surface_axes=axes)
    run = aero.Simulation(on_belt(crate(soles, orientation=QUARTER_TURN)), contact=contact).run(1)
    assert run.velocity[-1, 0] == pytest.approx(np.add(expected, (0, 0.5, 0)), abs=1e-3)


@compiled_only
@pytest.mark.parametrize("degrees", [20, 30])
def test_a_walker_climbs_only_under_its_friction_angle(degrees):
    gravity, _ = slope(degrees)
    soles = aero.Material(surface_velocity=(0.5, 0, 0), surface_axes="world")
    run = aero.Simulation(on_floor(crate(soles), gravity=gravity)).run(1)
    expected = max(-0.5, gravity[0] + 0.5 * gravity[2])
    assert run.velocity[-1, 0, 0] == pytest.approx(expected, rel=1e-3)


def test_a_walker_in_the_air_goes_nowhere():
    soles = aero.Material(surface_velocity=(-1, 0, 0), surface_axes="world")
    run = aero.Simulation(on_floor(crate(soles, position=(0, 0, 1)))).run(0.02)
    assert not run.velocity[:, 0, :2].any()


@compiled_only
@MODELS
@pytest.mark.parametrize(
    ("geometry", "gyration"), [(aero.Sphere(0.1), 0.4), (aero.Cylinder(0.1, 0.3), 0.5)]
)
def test_rolling_resistance_stops_a_roller(geometry, gyration, contact):
    motion = {
        "velocity": (0.5, 0, 0),
        "angular_velocity": (0, 5, 0),
        "orientation": about((1, 0, 0), math.pi / 2),
    }
    roller = solid("roller", geometry, mass=1.0, position=(0, 0, 0.1), **motion)
    scene = on_floor(roller, material=aero.Material(rolling_resistance=0.005))
    run = aero.Simulation(scene, contact=contact).run(2.5, 0.25)
    slowing = 0.005 / 0.1 * G / (1 + gyration)
    assert run.velocity[:, 0, 0] == pytest.approx(np.maximum(0.5 - slowing * run.time, 0), abs=2e-3)


@compiled_only
@pytest.mark.parametrize("degrees", [5, 7])
def test_a_ball_rests_on_a_slope_under_its_rolling_angle(degrees):
    gravity, downhill = slope(degrees, heading=1.0)
    lazy = ball("ball", material=aero.Material(rolling_resistance=0.01), position=(0, 0, 0.1))
    run = aero.Simulation(on_floor(lazy, gravity=gravity)).run(1)
    speed = max(0, 5 / 7 * (gravity @ downhill + 0.01 / 0.1 * gravity[2]))
    assert run.velocity[-1, 0] == pytest.approx(speed * downhill, rel=1e-3, abs=1e-8)


@compiled_only
@MODELS
def test_spinning_resistance_stops_a_spin_and_leaves_rolling_alone(contact):
    dull = aero.Material(spinning_resistance=0.002)
    top = ball("top", material=dull, position=(0, 0, 0.1), angular_velocity=(0, 0, 4))
    roller = ball(
        "roller",
        material=dull,
        position=(1, 0, 0.1),
        velocity=(1, 0, 0),
        angular_velocity=(0, 10, 0),
    )
    run = aero.Simulation(on_floor(top, roller), contact=contact).run(1.5, 0.25)
    expected = np.maximum(4 - 0.002 * G / (0.4 * 0.1**2) * run.time, 0)
    assert run.angular_velocity[:, 0, 2] == pytest.approx(expected, abs=1e-2)
    assert run.velocity[-1, 1, 0] == pytest.approx(1, abs=1e-3)
