import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aero_core as aero
from aero_core.plugin import Surface
from aero_plugins.materials import substance
from sample_scenes import BACKENDS, G, ball, compiled_only, cube, on_floor, slope


def test_the_presets(caplog):
    presets = {
        substance.default(): (0.8, 0.01, 40, 0.5),
        substance.metal(0.3): (0.3, 0.01, 200, 0.8),
        substance.rubber(20): (3, 0, 20, 0.95),
        substance.plastic(1.5): (1.5, 0.01, 40, 0.5),
        substance.foam(5): (2, 0.1, 5, 0),
        substance.snow(0.25): (0.75, 0.25, 40, 0),
        substance.custom(1, 2, 3, 0.4, name="own", parameters={"more": 1}): (1, 2, 3, 0.4),
    }
    assert [substance.parameters(material) for material in presets] == list(presets.values())
    assert not caplog.records


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (substance.default(), (0.64, 0.02, 2000, 25, 20 / 45, 1 / 45)),
        (substance.rubber(20), (2.4, 0.01, 4000 / 3, 10, 4 / 7, 3 / 70)),
        # A plain material has 5e4 N/m and 500 N s/m.
        (aero.Material(), (0.4, 0.01, 1e5 / 27, 1625 / 27, 1000 / 2625, 27 / 2625)),
    ],
)
def test_the_surface_parameters_of_a_pair(other, expected):
    assert substance.ode_surface(substance.default(), other, 0.01) == pytest.approx(expected)


SUBSTANCES = st.builds(
    substance.custom, st.floats(0, 5), st.floats(0, 1), st.integers(0, 300), st.floats(0, 1)
)


@given(SUBSTANCES, SUBSTANCES)
def test_a_pair_is_symmetric_softer_than_either_side_and_damped_between_them(first, second):
    mixed = substance.ode_surface(first, second, 1e-3)
    assert mixed[:4] == pytest.approx(substance.ode_surface(second, first, 1e-3)[:4])
    assert mixed.kp <= min(first.stiffness, second.stiffness)
    low, high = sorted((first.damping, second.damping))
    assert low - 1e-12 <= mixed.kd <= high + 1e-12
    assert 0 <= mixed.soft_erp <= 1


def test_unusual_values_only_warn(caplog):
    assert substance.parameters(substance.rubber(100)).hardness == 100
    assert "the hardness of rubber is 100, outside its usual range of 5 to 50" in caplog.text
    lively = substance.custom(1, 0, 40, 1.2)
    assert "elasticity is 1.2" in caplog.text
    assert substance.surface(lively, substance.default()).damping == pytest.approx(7.5)
    assert substance.surface(lively, lively).damping == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: substance.metal(-1), "roughness of metal must be at least 0"),
        (lambda: substance.foam(math.nan), "hardness of foam must be a finite number"),
        (lambda: substance.snow(1.5), "slip of snow must be at most 1"),
        (lambda: substance.custom(1, "none", 1, 1), "slip must be a finite number"),
        (lambda: substance.ode_surface(aero.Material(), aero.Material(), 0), "dt must be more"),
        (lambda: substance.parameters(aero.Material("ice", parameters={"slip": -1})), "'ice'"),
    ],
)
def test_impossible_values_are_refused_by_name(make, message):
    with pytest.raises(aero.InputError, match=message):
        make()


@compiled_only
@pytest.mark.parametrize("contact", ["rigid", "compliant"])
def test_a_sphere_sinks_by_its_weight_over_kp(contact):
    bodies = [
        ball("plastic", material=substance.default(), position=(0, 0, 0.1)),
        ball("rubber", material=substance.rubber(20), mass=0.5, position=(1, 0, 0.1)),
        ball("plain", position=(2, 0, 0.1)),
        cube("on four corners", material=substance.default(), position=(3, 0, 0.1)),
    ]
    run = aero.Simulation(on_floor(*bodies, material=substance.default()), contact=contact).run(2)
    expected = G * np.array([1 / 2000, 0.5 / (4000 / 3), 27 / 1e5, 1 / 8000])
    assert 0.1 - run.position[-1, :4, 2] == pytest.approx(expected, rel=1e-4)


RESTING = on_floor(
    ball("ball", material=substance.default(), position=(0, 0, 0.1)), material=substance.default()
)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_sinking_does_not_depend_on_the_step(backend):
    run = aero.Simulation(RESTING, backend=backend, dt=0.02).run(0.6)
    assert 0.1 - run.position[-1, 0, 2] == pytest.approx(G / 2000, rel=1e-4)


@compiled_only
@pytest.mark.parametrize(("contact", "dt"), [("rigid", 1e-4), ("compliant", 1e-3)])
def test_a_sphere_settles_as_a_damped_spring(contact, dt):
    """The rigid model's spring is implicit, which adds a damping of dt kp."""
    run = aero.Simulation(RESTING, contact=contact, dt=dt).run(0.3)
    decay, rate, t = 12.5, math.sqrt(2000 - 12.5**2), run.time
    ringing = np.exp(-decay * t) * (np.cos(rate * t) + decay / rate * np.sin(rate * t))
    assert (0.1 - run.position[:, 0, 2]) / (G / 2000) == pytest.approx(1 - ringing, abs=0.01)


@compiled_only
@pytest.mark.parametrize("contact", ["rigid", "compliant"])
def test_under_the_friction_limit_each_point_creeps_at_slip_times_its_force(contact):
    gravity, downhill = slope(10, heading=0.7)
    bodies = [
        cube("block", material=substance.default(), position=(0, 0, 0.1)),
        ball("puck", material=substance.snow(0.3), position=(0, 2, 0.1), rotates=False),
    ]
    scene = on_floor(*bodies, material=substance.default(), gravity=gravity)
    run = aero.Simulation(scene, contact=contact).run(4)
    expected = np.outer([0.02 / 4, 0.31], downhill) * G * math.sin(math.radians(10))
    assert run.velocity[-1, :2] == pytest.approx(expected, rel=1e-3, abs=1e-7)


@compiled_only
def test_over_the_friction_limit_mu_is_the_product_of_the_roughnesses():
    gravity, _ = slope(30)
    puck = ball("puck", material=substance.metal(0.25), position=(0, 0, 0.1), rotates=False)
    run = aero.Simulation(on_floor(puck, material=substance.default(), gravity=gravity)).run(2, 1)
    expected = gravity[0] + 0.2 * gravity[2]
    assert run.velocity[2, 0, 0] - run.velocity[1, 0, 0] == pytest.approx(expected, rel=1e-4)


def answering(answer, met):
    def callback(meeting):
        met.append(meeting)
        return answer

    return substance.default(callback=callback)


def after_a_moment(own, floors, backend="auto"):
    scene = on_floor(ball("ball", material=own, position=(0, 0, 0.1)), material=floors)
    return aero.Simulation(scene, backend=backend).run(0.02).position[-1, 0, 2]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_callback_drops_a_contact_or_supplies_its_surface(backend):
    hard = Surface(friction=0, static_friction=0)
    for answer, height in ((False, 0.1 - G * 0.02**2 / 2), (hard, 0.1)):
        assert after_a_moment(substance.default(), answering(answer, []), backend) == pytest.approx(
            height
        )


def test_a_callback_passes_a_contact_on_to_the_other_and_then_to_the_pair_rule():
    by_ball, by_floor = [], []
    height = after_a_moment(answering(None, by_ball), answering(None, by_floor))
    assert height == pytest.approx(
        after_a_moment(substance.default(), substance.default()), abs=1e-12
    )
    assert len(by_ball) == len(by_floor) >= 20
    assert (by_ball[-1].own_body, by_ball[-1].other_body) == ("ball", "floor")
    assert isinstance(by_floor[-1].own.geometry, aero.Plane)
    assert by_floor[-1].normal == pytest.approx((0, 0, 1))
    assert by_floor[-1].depth == pytest.approx(0.1 - height, rel=0.15)


def test_two_balls_of_one_material_keep_their_own_callbacks():
    bodies = [
        ball("ghost", material=answering(False, []), position=(0, 0, 0.1)),
        ball("ball", material=answering(None, []), position=(1, 0, 0.1)),
    ]
    simulation = aero.Simulation(on_floor(*bodies))
    simulation.step(5)
    assert [{c.first, c.second} for c in simulation.contacts] == [{"ball", "floor"}]
