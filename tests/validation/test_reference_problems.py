"""Published and closed-form problems, in both coordinates."""

import attrs
import numpy as np
import pytest

import aero_core as aero
import reference_problems as problems
from integrator_support import COORDINATES, needs_scipy
from sample_scenes import BACKENDS, compiled_only
from validation_checks import CHECKS, PARALLELOGRAM, PENDULUM, driven_rods, momenta, tight

in_both_coordinates = pytest.mark.parametrize("coordinates", COORDINATES)


def assert_met(check, **settings):
    for quantity, error in zip(check.quantities, check.errors(**settings), strict=True):
        assert error <= quantity.limit, quantity.name


@compiled_only
@in_both_coordinates
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: f"{check.problem}, {check.method}")
def test_the_validation_table(check, coordinates):
    assert_met(check, coordinates=coordinates)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("check", [PENDULUM, PARALLELOGRAM], ids=lambda check: check.problem)
def test_on_each_backend(check, backend):
    assert_met(check, backend=backend)


@compiled_only
@in_both_coordinates
@pytest.mark.parametrize("hinges", [False, True])
@pytest.mark.parametrize("sample", [0.007, 0.05, 10])
def test_singular_poses_are_passed_wherever_the_samples_fall(sample, hinges, coordinates):
    scene = problems.world("double-four-bar", hinges)
    run = aero.Simulation(scene, coordinates=coordinates, **tight(1e-11)).run(10, sample)
    assert 2 * run.position[-1, 0, :2] == pytest.approx(problems.FOUR_BAR_TIP, abs=1e-6)
    assert problems.energy_drift(run) < 1e-6


@compiled_only
@in_both_coordinates
@pytest.mark.parametrize("name", ["verlet", "midpoint", "generalized-alpha"])
@pytest.mark.parametrize("file", ["double-four-bar", "bricard"])
def test_redundant_rows_lock_nothing_at_long_steps(file, name, coordinates):
    scene = problems.world(file, hinges=True)
    exact = aero.Simulation(scene, **tight()).run(2, 2)
    run = aero.Simulation(scene, integrator=name, dt=0.01, coordinates=coordinates).run(2, 2)
    assert run.position[-1] == pytest.approx(exact.position[-1], abs=5e-3)


@compiled_only
@needs_scipy
def test_radau_on_the_governor():
    simulation = aero.Simulation(problems.governor(), **tight(1e-7, "radau"))
    height = simulation.run(1, 1).position[-1, 0, 2]
    assert height == pytest.approx(problems.GOVERNOR_HEIGHTS[1], abs=1e-6)


@in_both_coordinates
def test_a_joint_torque_moves_the_rods_but_not_their_centre(coordinates):
    run = aero.Simulation(driven_rods(), coordinates=coordinates, **tight()).run(1, 0.5)
    assert np.abs(run.angular_velocity[-1]).max() > 1
    assert np.ptp(run.position.mean(axis=1), axis=0) == pytest.approx(0, abs=1e-9)
    assert np.array(momenta(run)) == pytest.approx(0, abs=1e-8)


def test_the_parallelogram_keeps_one_freedom_of_a_shove():
    scene = problems.parallelogram(0.3)
    shoved = [attrs.evolve(body, velocity=(1, 2, 3)) for body in scene.bodies]
    state = aero.Simulation(attrs.evolve(scene, bodies=shoved)).run(0.01)[-1]
    rate, (x, _, z) = state.angular_velocity[0, 1], 2 * state.position[0]
    assert abs(rate) > 1
    assert state.angular_velocity == pytest.approx(np.outer([1, 1, 0], [0, rate, 0]), abs=1e-9)
    assert state.velocity[2] == pytest.approx((rate * z, 0, -rate * x), abs=1e-9)


@compiled_only
@needs_scipy
def test_radau_follows_several_turns_between_two_samples():
    run = aero.Simulation(problems.free_body(), dt=3.0, **tight(1e-7, "radau")).run(3, 3)
    assert momenta(run)[1][-1, :] == pytest.approx((3, 0, 8), abs=1e-5)
    assert run.energy[-1] == pytest.approx(20.5, abs=1e-5)
