"""Force laws of a user's own: with state, with derivatives, and stiff."""

import math
import sys

import numpy as np
import pytest

import aero_core as aero
from aero_plugins.integrators.generalized_alpha import GeneralizedAlpha
from integrator_support import (
    COORDINATES,
    IMPLICIT,
    ORDERS,
    Decay,
    DerivedLinear,
    Linear,
    needs_scipy,
    observed_order,
    particle,
)
from sample_scenes import BACKENDS


def x_and_v(simulation):
    return simulation.state.position[0, 0], simulation.state.velocity[0, 0]


def test_two_simulations_share_nothing_of_a_law():
    scenes = [particle(Linear, {"k": k, "c": 0}, x=1) for k in (1, 4)]
    slow, fast = (aero.Simulation(scene, integrator="rk4", dt=0.02) for scene in scenes)
    for _ in range(50):
        slow.step()
        fast.step()
        assert x_and_v(slow)[0] == pytest.approx(math.cos(slow.time), abs=1e-7)
        assert x_and_v(fast)[0] == pytest.approx(math.cos(2 * fast.time), abs=1e-7)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("law", [Linear, DerivedLinear])
def test_implicit_euler_takes_a_stiff_damper_in_one_step(law, coordinates, backend):
    scene = particle(law, {"k": 0, "c": 1000}, v=1)
    choices = {"coordinates": coordinates, "backend": backend}
    simulation = aero.Simulation(scene, integrator="implicit-euler", dt=0.01, **choices)
    simulation.step()
    assert x_and_v(simulation)[1] == pytest.approx(1 / 11, abs=1e-12)
    assert simulation.summary.internal_steps == 1


def test_a_derivative_replaces_the_differences():
    class Counted(Linear):
        calls = 0

        def apply(self, bodies, t):
            type(self).calls += 1
            super().apply(bodies, t)

    class CountedAndDerived(Counted, DerivedLinear):
        calls = 0

    for law in Counted, CountedAndDerived:
        scene = particle(law, {"k": 1e6, "c": 1000}, x=1)
        simulation = aero.Simulation(scene, integrator="implicit-euler", dt=0.01, backend="numpy")
        simulation.step()
        assert x_and_v(simulation)[1] == pytest.approx(-1e4 / 111, rel=1e-10)
    assert CountedAndDerived.calls == 2 < Counted.calls  # One to solve, and one to confirm.


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize(("name", "order"), ORDERS.items())
def test_the_state_of_a_law_has_at_least_the_methods_order(name, order, coordinates):
    def error(steps):
        scene, settings = particle(Decay, {"rate": 1}, v=1), {"adaptive": False, "dt": 1 / steps}
        simulation = aero.Simulation(scene, integrator=name, coordinates=coordinates, **settings)
        simulation.step(steps)
        return abs(x_and_v(simulation)[1] - math.exp(-1))

    steps = 2 if order == 8 else 12  # On a linear problem, rk8 does better than its order.
    assert observed_order([error(steps), error(2 * steps)]) > order - 0.3


@pytest.mark.parametrize("name", ["rk45", "rk8"])
def test_rejected_steps_leave_the_state_of_a_law_alone(name):
    scene = particle(Decay, {"rate": 1}, v=1)
    simulation = aero.Simulation(scene, integrator=name, dt=1.0, tolerance=1e-11)
    simulation.run(1.0, 1.0)
    assert simulation.summary.rejected_steps > 0
    assert x_and_v(simulation)[1] == pytest.approx(math.exp(-1), abs=1e-10)


def test_the_state_of_a_law_may_be_stiff():
    simulation = aero.Simulation(particle(Decay, {"rate": 1e5}, v=1), integrator="implicit-euler")
    simulation.step()
    assert x_and_v(simulation)[1] == pytest.approx(1 / 101, abs=1e-10)


def ringing(integrator, steps):
    """The energy of a spring with ω h = 1000 after each step, as a share of the first."""
    scene = particle(Linear, {"k": 1e10, "c": 0}, x=1e-3)
    simulation = aero.Simulation(scene, integrator=integrator, dt=0.01)
    run = simulation.run(0.01 * steps)
    assert simulation.summary.internal_steps == steps
    return (run.position[:, 0, 0] / 1e-3) ** 2 + (run.velocity[:, 0, 0] / 100) ** 2


def test_midpoint_keeps_the_energy_of_a_stiff_spring():
    assert ringing("midpoint", 20) == pytest.approx(1, abs=1e-7)


def test_implicit_euler_damps_a_stiff_spring_as_theory_says():
    assert ringing("implicit-euler", 1)[1] == pytest.approx(1 / (1 + 1e6), rel=1e-4)


def test_the_spectral_radius_is_what_a_step_leaves_of_a_fast_mode():
    method = GeneralizedAlpha()
    method.spectral_radius = 0.9
    scene = particle(Linear, {"k": 1e12, "c": 0}, x=1e-3)
    x = aero.Simulation(scene, integrator=method, dt=0.01).run(0.1).position[1:, 0, 0]
    # As ω h grows, all three eigenvalues of a step go to -0.9: (shift + 0.9)³ x = 0.
    assert np.abs(x).max() > 5e-4
    assert np.convolve(x, np.poly([-0.9] * 3), "valid") == pytest.approx(0, abs=1e-8)


def test_a_spectral_radius_of_1_damps_nothing_and_0_everything():
    assert ringing(GeneralizedAlpha(1), 10) == pytest.approx(1, abs=1e-6)
    assert ringing(GeneralizedAlpha(0), 10)[-1] < 1e-12


@pytest.mark.parametrize("radius", [-0.1, 1.5, math.nan, "high"])
def test_a_bad_spectral_radius_is_refused(radius):
    with pytest.raises(aero.InputError, match="from 0 to 1"):
        GeneralizedAlpha(radius)
    method = GeneralizedAlpha()
    method.spectral_radius = radius
    with pytest.raises(aero.InputError, match="from 0 to 1"):
        aero.Simulation(particle("constant"), integrator=method)


class Relay(Linear):
    """A force that jumps at v = 0, for which an implicit step has no solution."""

    def apply(self, bodies, t):
        bodies.force.array[0, 0] -= math.copysign(self.c[0], bodies.velocity.array[0, 0])


@pytest.mark.parametrize("name", IMPLICIT)
def test_an_iteration_that_fails_is_an_error(name):
    scene = particle(Relay, {"k": 0, "c": 100}, v=0.01)
    simulation = aero.Simulation(scene, integrator=name, dt=0.01, backend="numpy")
    with pytest.raises(aero.SimulationError, match="short enough"):
        simulation.step(5)


@needs_scipy
def test_radau_steps_over_a_stiff_mode():
    # The roots are -1 and -1e6. An explicit method would need a million evaluations.
    scene = particle(Linear, {"k": 1e6, "c": 1e6 + 1}, x=1, v=-1)
    simulation = aero.Simulation(scene, integrator="radau", tolerance=1e-9)
    simulation.run(1.0, 1.0)
    assert x_and_v(simulation) == pytest.approx((math.exp(-1), -math.exp(-1)), abs=1e-8)
    assert simulation.summary.force_evaluations < 2000


@needs_scipy
def test_radau_refuses_a_fixed_step():
    with pytest.raises(aero.SetupError, match=r"radau.*adaptive"):
        aero.Simulation(particle("constant"), integrator="radau", adaptive=False)


def test_radau_without_scipy_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    with pytest.raises(aero.PluginError, match=r"pip install.*sparse"):
        aero.Simulation(
            particle("constant"), integrator="radau", backend="numpy", registry=aero.Registry()
        )


@needs_scipy
def test_radau_names_the_body_whose_force_is_no_number():
    class Broken(Linear):
        def apply(self, bodies, t):
            bodies.force.array[0, 0] = math.nan

    scene = particle(Broken, {"k": 0, "c": 0}, v=1)
    with pytest.raises(aero.SimulationError, match="'mass'"):
        aero.Simulation(scene, integrator="radau", backend="numpy").step()
