import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aero_core as aero
from aero_plugins.sweep.parameters import with_value
from aero_plugins.sweep.values import read_values
from sweep_support import shaken

STEEL = aero.Material("steel", density=8000, friction=0.2)
SHAPE = aero.Shape(aero.Sphere(0.5), STEEL)
SCENE = aero.Scene(
    [
        aero.Body("arm.1", shapes=[SHAPE]),
        aero.Body("pin", shapes=[aero.Shape(aero.Group([SHAPE]))], mass=2.0),
    ],
    [aero.Joint("pin", "hinge", None, "pin", axes=[aero.Axis("rz")])],
)


def test_mass_and_inertia_follow_density_and_size_unless_they_are_stated():
    arm, pin = with_value(SCENE, "steel.density", 3.0).bodies
    assert arm.mass == pytest.approx(math.pi / 2)
    assert arm.inertia[0][0] == pytest.approx(0.4 * arm.mass * 0.25)
    assert pin.mass == 2
    assert pin.shapes[0].geometry.shapes[0].material.density == 3
    arm = with_value(SCENE, "arm.1.shapes.0.geometry.radius", 1.0).bodies[0]
    assert arm.mass == pytest.approx(8000 * 4 / 3 * math.pi)
    assert arm.inertia[1][1] == pytest.approx(0.4 * arm.mass)


def test_inertia_scales_with_mass_and_static_friction_follows_friction():
    for body in with_value(SCENE, "bodies.*.mass", 10).bodies:
        np.testing.assert_allclose(body.inertia, np.eye(3), atol=1e-12)
    material = with_value(SCENE, "steel.friction", 0.7).bodies[0].shapes[0].material
    assert (material.friction, material.static_friction) == (0.7, 0.7)


def test_keys_reach_components_axes_and_parameters():
    assert with_value(SCENE, "gravity.y", -2).gravity == (0, -2, 0)
    assert with_value(SCENE, "arm.1.velocity", [1, 2, 3]).bodies[0].velocity == (1, 2, 3)
    assert with_value(SCENE, "joints.pin.axes.rz.damping", 3).joints[0].axes[0].damping == 3
    assert with_value(shaken(), "spring.stiffness", 7).forces[0].parameters["stiffness"] == 7
    assert with_value(shaken(), "noise.interval", 2).forces[1].parameters["interval"] == 2
    assert with_value(shaken(), "seed", 5) == shaken(seed=5)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("pin.mass", 1, "write bodies.pin.mass or joints.pin.mass"),
        ("arm.1.mas", 1, "did you mean 'mass'"),
        ("stel.friction", 1, "did you mean 'steel'"),
        ("integrater", "rk4", "did you mean 'integrator'"),
        ("arm.1.mass", -1, "arm.1.mass=-1"),
        ("arm.1.mass", "heavy", "arm.1.mass='heavy'"),
        ("arm.1.mass.x", 1, "has no 'x'"),
        ("arm.1.velocity.w", 1, "no item 'w'"),
        ("arm.1.rotates", "no", "true or false"),
        ("arm.1.shapes.0.geometry", 1, "radius"),
        ("joints.pin.child_frame", 1, "add one of its fields"),
        ("arm.1.__class__", 1, "has no '__class__'"),
        ("seed", 1, "no force of the scene has a seed"),
        ("seed", 0.5, "whole number"),
    ],
)
def test_a_bad_key_or_value_is_named(key, value, message):
    with pytest.raises(aero.InputError, match=message):
        with_value(SCENE, key, value)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("rk4, verlet", ["rk4", "verlet"]),
        (".5,1e-3,+2", [0.5, 0.001, 2]),
        ("-1..1,7", [-1, 0, 1, 7]),
        ("0.1:0.5:5", [0.1, 0.2, 0.3, 0.4, 0.5]),
        ("[0,0,1],[0,1,0]", [[0, 0, 1], [0, 1, 0]]),
        ("True,false", [True, False]),
    ],
)
def test_values_as_they_are_typed(text, values):
    assert read_values("key", text) == values


@pytest.mark.parametrize(
    "text", ["1,,2", "3..1", "0..9999999", "0:1", "0.1..0.5", "[1,2", "0:inf:2"]
)
def test_bad_values_are_refused(text):
    with pytest.raises(aero.InputError, match="key: "):
        read_values("key", text)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
def test_numbers_are_read_exactly(numbers):
    assert read_values("key", ",".join(map(repr, numbers))) == numbers
