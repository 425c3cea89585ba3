"""The force law `box-drag`, against closed forms."""

import math

import pytest

import aero_core as aero
from sample_scenes import BACKENDS, about


def coasted(backend, velocity, spin, **parameters):
    """The velocity and spin of a body of unit mass and inertia after 0.1 s."""
    body = aero.Body("b", mass=1, inertia=(1, 1, 1), velocity=velocity, angular_velocity=spin)
    drag = aero.Force("drag", "box-drag", "b", {"size": (1, 2, 3)} | parameters)
    scene = aero.Scene([body], forces=[drag])
    run = aero.Simulation(scene, backend=backend, integrator="rk4", dt=2e-3).run(0.1)
    return run.velocity[-1, 0], run.angular_velocity[-1, 0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_density_slows_a_turned_box_by_the_square_of_its_speed(backend):
    turn = about((0, 0, 1), math.pi / 2)  # The edge of length 2 lies along x.
    velocity, spin = coasted(backend, (-2, 0, 0), (3, 0, 0), density=1, orientation=turn)
    assert velocity == pytest.approx([-2 / (1 + 0.1 * 2 * 3 / 2), 0, 0], abs=1e-8)
    assert spin == pytest.approx([3 / (1 + 0.1 * 3 * 2 * 82 / 64), 0, 0], abs=1e-7)


def test_viscosity_takes_a_box_along_with_the_wind_as_stokes_says():
    velocity, spin = coasted("numpy", (0, 0, 0), (0, 1, 0), viscosity=0.1, wind=(0, 0, 5))
    assert velocity == pytest.approx([0, 0, 5 * (1 - math.exp(-0.06 * math.pi))])
    assert spin == pytest.approx([0, math.exp(-0.08 * math.pi), 0])
