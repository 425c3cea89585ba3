"""Laws that act along the line between two points."""

import math

import numpy as np
import pytest

import aero_core as aero
from force_support import accelerations, probe
from sample_scenes import BACKENDS, DOWN, G, about, compiled_only


def pair(law, parameters, distance, speed=0.0):
    """Masses of 1 and 3 kg on the x axis, so the reduced mass is 0.75 kg."""
    bodies = [probe("a"), probe("b", mass=3.0, position=(distance, 0, 0), velocity=(speed, 0, 0))]
    return aero.Scene(bodies, forces=[aero.Force("link", law, ("a", "b"), parameters)])


def distances(scene, duration, backend="auto", **settings):
    run = aero.Simulation(
        scene, backend=backend, **{"integrator": "rk4", "dt": 0.01} | settings
    ).run(duration)
    return run, run.position[:, 1, 0] - run.position[:, 0, 0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_damped_spring_rings_down(backend):
    scene = pair("spring", {"stiffness": 18.75, "damping": 4.5, "length": 1}, 1.2)
    run, x = distances(scene, 0.5, backend)
    t = run.time  # The roots are -3 ± 4i.
    assert x == pytest.approx(
        1 + 0.2 * np.exp(-3 * t) * (np.cos(4 * t) + 0.75 * np.sin(4 * t)), abs=1e-7
    )
    assert run.velocity[:, :, 0] @ (1, 3) == pytest.approx(0, abs=1e-14)
    assert run.energy[0] == pytest.approx(0.5 * 18.75 * 0.2**2)


def test_a_damper_brings_two_bodies_to_one_speed():
    run, x = distances(pair("damper", {"damping": 3}, 1.0, speed=2.0), 0.5)
    assert x == pytest.approx(1 + 0.5 * (1 - np.exp(-4 * run.time)), abs=1e-7)


def test_a_pull_acts_on_both_bodies_and_a_guided_force_on_the_first():
    assert accelerations(pair("pull", {"force": 6}, 2.0))[0][:, 0] == pytest.approx((6, -2))
    assert accelerations(pair("pull", {"force": -6}, 2.0))[0][:, 0] == pytest.approx((-6, 2))
    assert accelerations(pair("guided", {"force": 6}, 2.0))[0][:, 0] == pytest.approx((6, 0))


def test_a_guided_force_holds_a_body_on_a_circle():
    body = probe("moon", position=(2, 0, 0), velocity=(0, 4, 0))
    force = aero.Force("aim", "guided", ("moon", None), {"force": 4**2 / 2})
    run = aero.Simulation(aero.Scene([body], forces=[force]), integrator="rk4", dt=0.01).run(0.5)
    assert run.position[-1, 0] == pytest.approx((2 * math.cos(1), 2 * math.sin(1), 0), abs=1e-7)


@pytest.mark.parametrize(
    ("law", "parameters", "tension"),
    [
        ("spring", {"stiffness": 2, "length": 1}, 8),
        ("pull", {"force": 7}, 7),
        ("guided", {"force": 7}, 7),
        ("damper", {"damping": 2}, 2 * 0.6),
        ("tether", {"radius": 4, "quadratic": 1, "linear": 2, "constant": 3}, 38),
    ],
)
def test_points_are_in_the_frames_of_the_bodies(law, parameters, tension):
    body = probe("a", orientation=about((0, 0, 1), math.pi / 2), angular_velocity=(0, 0, 1))
    force = aero.Force("link", law, ("a", None), parameters, points=[(1, 0, 0), (3, 5, 0)])
    linear, angular = accelerations(aero.Scene([body], forces=[force]))
    assert linear[0] == pytest.approx(tension * np.array([0.6, 0.8, 0]))
    assert angular[0] == pytest.approx((0, 0, -0.6 * tension))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_tether_is_slack_within_its_radius_and_quadratic_beyond(backend):
    d = np.linspace(0, 4, 14)
    bodies = [probe(f"{x}", position=(0, x, 0)) for x in d]
    parameters = {"radius": 2, "quadratic": 3, "linear": 4, "constant": 5}
    scene = aero.Scene(
        bodies, forces=[aero.Force(b.name, "tether", (b.name, None), parameters) for b in bodies]
    )
    assert accelerations(scene, backend)[0][:, 1] == pytest.approx(
        -(3 * d**2 + 4 * d + 5) * (d > 2)
    )
    stored = np.polyval([1, 2, 5, 0], d[d > 2]) - np.polyval([1, 2, 5, 0], 2)
    assert aero.Simulation(scene, backend=backend).energy == pytest.approx(stored.sum())


@compiled_only
def test_a_jumper_on_a_tether_turns_where_the_fall_is_stored():
    # The tension k (d - 1)² stores k (d - 1)³ / 3, which is m g d at d = 2.
    k = 6 * G
    parameters = {"radius": 1, "quadratic": k, "linear": -2 * k, "constant": k}
    force = aero.Force("cord", "tether", ("jumper", None), parameters)
    scene = aero.Scene([probe("jumper", gravity=True)], forces=[force], gravity=DOWN)
    run = aero.Simulation(scene, integrator="rk4").run(1.0, sample=1e-3)
    assert run.position[:, 0, 2].min() == pytest.approx(-2, abs=1e-5)
    assert np.ptp(run.energy) < 1e-6


@pytest.mark.parametrize(
    ("law", "parameters", "message"),
    [
        ("spring", {}, "needs the parameter 'stiffness'"),
        ("spring", {"stiffness": "hard"}, "must be a number"),
        ("damper", {"damping": 1, "length": 1}, "unknown parameter 'length'"),
        ("tether", {"radius": -1}, "'radius' of force 'link' must not be negative"),
        ("constant", {}, "names 2 bodies, but its law takes 1"),
    ],
)
def test_bad_parameters_are_refused_by_name(law, parameters, message):
    with pytest.raises(aero.SetupError, match=message):
        aero.Simulation(pair(law, parameters, 1.0), backend="numpy")
