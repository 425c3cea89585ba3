"""Forces on one body, their times, and random gravity."""

import math

import attrs
import numpy as np
import pytest

import aero_core as aero
from force_support import accelerations, probe
from sample_scenes import BACKENDS, DOWN, G, about

INERTIA = np.array([[0.3, 0.02, -0.01], [0.02, 0.2, 0.03], [-0.01, 0.03, 0.4]])
LOPSIDED = probe("body", mass=2.0, inertia=INERTIA, orientation=about((1, 2, 3), 0.7))


def pushed(body, law, parameters, **more):
    return aero.Scene([body], forces=[aero.Force("push", law, body.name, parameters, **more)])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("law", ["constant", "local"])
def test_a_force_and_a_torque_at_a_point(law, backend):
    force, torque, point = np.array([[1.0, -2, 3], [0.5, 0.1, -0.3], [0.2, 0.4, -0.1]])
    scene = pushed(LOPSIDED, law, {"force": force, "torque": torque}, points=[point])
    linear, angular = accelerations(scene, backend)
    turn, back = LOPSIDED.pose.turn, LOPSIDED.pose.inverse().turn
    if law == "constant":
        force, torque = back(force), back(torque)
    assert linear[0] == pytest.approx(np.divide(turn(force), 2))
    assert angular[0] == pytest.approx(
        turn(np.linalg.solve(INERTIA, torque + np.cross(point, force)))
    )


@pytest.mark.parametrize(
    ("law", "parameters"),
    [("local", {"force": (6, 0, 0)}), ("thrust", {"acceleration": (3, 0, 0)})],
)
def test_a_spinning_rocket_flies_a_cycloid(law, parameters):
    scene = pushed(probe("rocket", mass=2.0, angular_velocity=(0, 0, 4)), law, parameters)
    run = aero.Simulation(scene, integrator="rk4", dt=0.01).run(0.5)
    assert run.position[-1, 0] == pytest.approx(
        3 / 16 * np.array([1 - math.cos(2), 2 - math.sin(2), 0])
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_thrust_acts_at_the_centre_of_mass(backend):
    body = attrs.evolve(LOPSIDED, com=(0.3, -0.2, 0.1))
    scene = pushed(body, "thrust", {"acceleration": (1, 2, 3), "world_acceleration": (0, 0, 5)})
    linear, angular = accelerations(scene, backend)
    assert linear[0] == pytest.approx(np.add(body.pose.turn((1, 2, 3)), (0, 0, 5)))
    assert not angular.any()


def test_thrust_at_a_point_is_refused():
    with pytest.raises(aero.SetupError, match="use the law 'local'"):
        aero.Simulation(pushed(LOPSIDED, "thrust", {}, points=[(1, 0, 0)]), backend="numpy")


@pytest.mark.parametrize("integrator", ["verlet", "rk4", "rk45"])
def test_timed_forces_switch_between_steps(integrator):
    spans = {
        "early": (None, 2.013),
        "brief": (2.0512, 2.0519),
        "late": (2.077, None),
        "past": (0, 1),
    }
    forces = [
        aero.Force(name, "constant", name, {"force": (10, 0, 0)}, start=start, stop=stop)
        for name, (start, stop) in spans.items()
    ]
    scene = aero.Scene([probe(name) for name in spans], forces=forces, time=2.0)
    run = aero.Simulation(scene, integrator=integrator, dt=0.01).run(0.1, sample=0.1)
    lasting, after = np.array([0.013, 0.0007, 0.023, 0]), np.array([0.087, 0.0481, 0, 0])
    assert run.velocity[-1, :, 0] == pytest.approx(10 * lasting, abs=1e-12)
    assert run.position[-1, :, 0] == pytest.approx(10 * lasting * (lasting / 2 + after), abs=1e-12)


def shaken(seed, **more):
    force = aero.Force(
        "shake", "random-gravity", (), {"percent": 20, "seed": seed, "interval": 0.02}
    )
    bodies = [
        probe("light", gravity=True),
        probe("heavy", mass=7.0, gravity=True),
        probe("weightless"),
    ]
    return aero.Scene(bodies, forces=[force], gravity=DOWN, **more)


def gravity_changes(scene, duration, **settings):
    run = aero.Simulation(scene, **{"dt": 0.02} | settings).run(duration, 0.02, accelerations=True)
    assert run.acceleration[:, 0] == pytest.approx(run.acceleration[:, 1])
    assert not run.acceleration[:, 2].any()
    return (run.acceleration[:, 0] - DOWN) / (0.2 * G)


def test_random_gravity_fills_a_ball_of_its_percentage_evenly():
    draws = gravity_changes(shaken(1), 8.0)
    # In a uniform ball, r³ is uniform, and each coordinate has the mean 0 and the variance 1/5.
    cubes = np.sort(np.linalg.norm(draws, axis=1) ** 3)
    assert cubes[-1] <= 1
    assert cubes == pytest.approx(np.linspace(0, 1, len(draws)), abs=1.63 / math.sqrt(len(draws)))
    assert draws.mean(axis=0) == pytest.approx(0, abs=3 * math.sqrt(0.2 / len(draws)))
    assert np.cov(draws.T) == pytest.approx(0.2 * np.eye(3), abs=0.035)


@pytest.mark.parametrize("backend", BACKENDS)
def test_random_gravity_depends_on_its_seed_and_the_time_alone(backend):
    first = gravity_changes(shaken(5), 0.2, backend="numpy")
    resumed = gravity_changes(shaken(5, time=0.1), 0.1, backend=backend, integrator="rk4", dt=0.005)
    assert resumed == pytest.approx(first[5:], abs=1e-12)
    assert np.abs(gravity_changes(shaken(6), 0.2, backend=backend) - first).max() > 0.5
