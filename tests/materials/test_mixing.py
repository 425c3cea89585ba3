"""Which rule mixes two materials, and what it gives."""

import itertools
import math

import pytest

import aero_core as aero
from aero_plugins.materials import substance
from sample_scenes import BACKENDS, G, ball, compiled_only, cube, on_floor

RULES = {"geometric-mean": math.sqrt(0.2 * 0.8), "product": 0.16, "maximum": 0.8}
"""By rising priority, each with what it makes of 0.2 and 0.8."""


def material(value, mixing, **more):
    return aero.Material(friction=value, restitution=value, mixing=mixing, **more)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_mixes_each_value(name):
    first = material(0.2, name, static_friction=0.4, stiffness=3, damping=2, rolling_resistance=0.1)
    second = material(
        0.8, name, static_friction=1.6, stiffness=6, damping=2, spinning_resistance=0.2
    )
    rule = aero.Registry().get("materials", name)
    mixed = rule.mix(first, second)
    assert mixed == rule.mix(second, first)
    assert (mixed.friction, mixed.restitution) == pytest.approx((RULES[name],) * 2)
    assert mixed.static_friction == pytest.approx(RULES[name] * (4 if name == "product" else 2))
    assert (mixed.stiffness, mixed.damping) == pytest.approx((2, 1))
    assert (mixed.rolling_resistance, mixed.spinning_resistance, mixed.soft) == (0.1, 0.2, False)


@pytest.mark.parametrize(("own", "other"), list(itertools.permutations(RULES, 2)))
def test_the_rule_of_higher_priority_decides_a_bounce(own, other):
    falling = ball(
        "ball", material=material(0.2, own), position=(0, 0, 0.1005), velocity=(0, 0, -1)
    )
    simulation = aero.Simulation(
        on_floor(falling, material=material(0.8, other), gravity=(0, 0, 0))
    )
    simulation.step(2)
    winner = max(own, other, key=list(RULES).index)
    assert simulation.state.velocity[0, 2] == pytest.approx(RULES[winner])


@compiled_only
@pytest.mark.parametrize("name", RULES)
def test_a_block_slides_as_far_as_its_rule_says(name):
    block = cube(
        "block", material=aero.Material(friction=0.2), position=(0, 0, 0.1), velocity=(1, 0, 0)
    )
    run = aero.Simulation(on_floor(block, material=aero.Material(friction=0.8, mixing=name))).run(1)
    assert run.position[-1, 0, 0] == pytest.approx(1 / (2 * RULES[name] * G), rel=1e-3)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("contact", ["rigid", "compliant"])
def test_no_contact_falls_through_a_floor_of_any_rule(contact, backend):
    ghost = ball("ghost", material=substance.no_contact(), position=(0, 0, 0.1))
    scene = on_floor(ghost, ball("ball", position=(1, 0, 0.1)), material=substance.metal(1))
    simulation = aero.Simulation(scene, backend=backend, contact=contact)
    simulation.step(30)
    assert simulation.state.position[0, 2] == pytest.approx(0.1 - G * 0.03**2 / 2)
    assert [{c.first, c.second} for c in simulation.contacts] == [{"ball", "floor"}]
    assert simulation.summary.python_parts == ()


def test_an_unknown_rule_is_refused_with_the_known_ones():
    scene = on_floor(ball("ball", material=aero.Material(mixing="prodcut")))
    with pytest.raises(aero.AeroError, match=r"prodcut.*product"):
        aero.Simulation(scene, backend="numpy")
