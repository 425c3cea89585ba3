import math

import numpy as np
import pytest

import aero_core as aero
from force_support import accelerations, probe
from sample_scenes import BACKENDS, DOWN, G, about, compiled_only, solid

HALF_DENSE = aero.Material(density=500)
RAFT = aero.Box((2.0, 1.0, 0.2))


def at_sea(*bodies, gravity=DOWN, **parameters):
    return aero.Scene(
        bodies, forces=[aero.Force("sea", "buoyancy", (), parameters)], gravity=gravity
    )


def in_tank(body, material, parameters, geometry=aero.Box((8, 8, 8)), **more):  # noqa: B008
    tank = aero.Body(
        "tank", [aero.Shape(geometry, material, role="fluid")], **{"motion": "fixed"} | more
    )
    return aero.Scene(
        [body, tank], forces=[aero.Force("water", "fluids", (), parameters)], gravity=DOWN
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_half_dense_raft_floats_half_under_and_rights_itself(backend):
    raft = solid("raft", RAFT, HALF_DENSE, position=(0, 0, 3.3), orientation=about((2, 1, 0), 0.8))
    scene = at_sea(raft, level=3, damping=12, angular_damping=12, drag=1)
    simulation = aero.Simulation(scene, backend=backend, dt=0.02)
    simulation.step(125)
    assert simulation.state.position[0, 2] == pytest.approx(3, abs=1e-4)
    assert simulation.scene.bodies[0].pose.turn((0, 0, 1)) == pytest.approx((0, 0, 1), abs=1e-4)


@compiled_only
def test_a_raft_heaves_and_rolls_at_the_periods_of_ship_theory():
    heaving = solid("heaving", RAFT, HALF_DENSE, position=(0, 0, 0.05))
    rolling = solid(
        "rolling", RAFT, HALF_DENSE, position=(5, 0, 0), orientation=about((1, 0, 0), 1e-4)
    )
    run = aero.Simulation(at_sea(heaving, rolling), integrator="rk4").run(2.0)
    assert run.position[:, 0, 2] == pytest.approx(
        0.05 * np.cos(math.sqrt(G / 0.1) * run.time), abs=1e-9
    )
    metacentric_height, gyration = 1.0**2 / (12 * 0.1) - 0.05, (1.0**2 + 0.2**2) / 12
    rate = math.sqrt(G * metacentric_height / gyration)
    assert 2 * run.orientation[:, 1, 1] == pytest.approx(1e-4 * np.cos(rate * run.time), abs=1e-10)


@compiled_only
def test_a_half_dense_square_log_turns_to_float_edge_up():
    log = solid("log", aero.Box((3, 0.4, 0.4)), HALF_DENSE, orientation=about((1, 0, 0), 0.05))
    run = aero.Simulation(at_sea(log, angular_damping=4), dt=0.005).run(15, sample=15)
    assert run.orientation[-1, 0] == pytest.approx(about((1, 0, 0), math.pi / 4), abs=1e-5)


@compiled_only
@pytest.mark.parametrize(
    "geometry",
    [
        aero.Ellipsoid((0.5, 0.2, 0.3)),
        aero.Capsule(0.2, 0.5),
        aero.Prism([(0, 0), (0.6, 0), (0.6, 0.2), (0.2, 0.2), (0.2, 0.5), (0, 0.5)], 0.3),
    ],
    ids=lambda geometry: type(geometry).__name__,
)
def test_a_body_that_plunges_and_tumbles_keeps_its_energy(geometry):
    body = solid("body", geometry, HALF_DENSE, position=(0, 0, 1.5), angular_velocity=(3, 1, -2))
    tank = in_tank(body, aero.Material(), {}, position=(0, 0, -3.5))
    for scene in (at_sea(body, level=0.5), tank):
        run = aero.Simulation(scene, integrator="rk4").run(2.0)
        assert run.position[:, 0, 2].min() < 0
        assert np.ptp(run.energy) < 1e-6 * body.mass * G


@pytest.mark.parametrize("gravity", [(0, -G, 0), (0, 0, G), (3, -4, 5)])
def test_gravity_says_where_the_surface_lies(gravity):
    up = -np.divide(gravity, np.linalg.norm(gravity))
    scene = at_sea(probe("ball", aero.Sphere(0.1), position=2 * up), gravity=gravity, level=2)
    assert accelerations(scene)[0][0] == pytest.approx(
        -500 * aero.Sphere(0.1).volume * np.array(gravity)
    )


@compiled_only
def test_a_stone_sinks_at_its_terminal_speed_and_drifts_with_the_current():
    stone = solid("stone", aero.Sphere(0.05), aero.Material(density=2500), position=(0, 0, -1))
    run = aero.Simulation(at_sea(stone, drag=0.6, current=(0.4, 0, 0))).run(8, sample=8)
    speed = math.sqrt(2 * 1.5 * G * stone.volume ** (1 / 3) / 0.6)
    assert run.velocity[-1, 0] == pytest.approx((0.4, 0, -speed), abs=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_linear_drag_grows_with_the_submerged_volume(backend):
    velocity, spin, flow = np.array([[1.0, 2, 0], [0, 0, 3], [0.5, 0, 0]])
    body = solid(
        "cube",
        aero.Box((1, 1, 1)),
        mass=4.0,
        position=(0, 0, 4.25),
        velocity=velocity,
        angular_velocity=spin,
    )
    syrup = aero.Material(density=20, parameters={"viscosity": 0.7})
    scene = in_tank(body, syrup, {"damping": 1, "viscosity": 9}, motion="kinematic", velocity=flow)
    linear, angular = accelerations(scene, backend)
    lifted = np.multiply(DOWN, 1 - 20 * 0.25 / 4)
    assert linear[0] == pytest.approx(lifted - (0.7 + 20 / 4) * 0.25 * (velocity - flow))
    assert angular[0] == pytest.approx(-0.7 * 0.25 * spin)


def test_without_a_fluid_shape_or_a_solid_one_nothing_is_lifted():
    forces = [aero.Force("water", "fluids"), aero.Force("sea", "buoyancy")]
    ghost = probe("ghost", aero.Shape(aero.Sphere(1), role="visual"), gravity=True)
    assert accelerations(aero.Scene([ghost], forces=forces, gravity=DOWN))[0][0] == pytest.approx(
        DOWN
    )


def test_a_fluid_lifts_a_body_that_is_added_later_until_it_is_hidden():
    simulation = aero.Simulation(in_tank(probe("first"), aero.Material(density=2), {}))
    simulation.add(probe("late", aero.Box((1, 1, 1))))
    simulation.step(10)
    simulation.hide("tank")
    simulation.step(10)
    assert simulation.scene.body("late").velocity == pytest.approx((0, 0, 2 * G * 0.01))


BALL = probe("ball", aero.Sphere(1))


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (at_sea(BALL, gravity=(0, 0, 0)), "'sea' needs gravity"),
        (at_sea(BALL, density=-1), "'density' of force 'sea' must be a number from 0"),
        (at_sea(BALL, levle=1), "unknown parameter 'levle'"),
        (in_tank(BALL, aero.Material(parameters={"drag": "high"}), {}), "'drag' of fluid 'tank'"),
        (in_tank(BALL, aero.Material(), {}, aero.HollowSphere(1)), "HollowSphere with no volume"),
    ],
)
def test_a_bad_fluid_is_refused_by_name(scene, message):
    with pytest.raises(aero.SetupError, match=message):
        aero.Simulation(scene, backend="numpy")
