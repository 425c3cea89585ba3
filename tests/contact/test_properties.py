"""What contact promises of every scene."""

import math

import numpy as np
import pytest

import aero_core as aero
from aero_core.plugin import Surface
from sample_scenes import (
    BACKENDS,
    DOWN,
    G,
    ball,
    chain,
    compiled_only,
    cube,
    floor,
    on_floor,
    solid,
    tower,
)

CORNERS = aero.Box((0.3, 0.2, 0.1)).triangles().vertices


def shapes():
    pytest.importorskip("scipy")
    chamfered = np.concatenate([CORNERS - np.sign(CORNERS) * 2e-3 * e for e in np.eye(3)])
    ell = [(0, 0), (0.3, 0), (0.3, 0.1), (0.1, 0.1), (0.1, 0.3), (0, 0.3)]
    return [
        aero.Sphere(0.1),
        aero.Box((0.3, 0.2, 0.1)),
        aero.Cylinder(0.1, 0.2),
        aero.Capsule(0.06, 0.2),
        aero.Ellipsoid((0.15, 0.1, 0.06)),
        aero.ConvexHull(chamfered),
        aero.Prism([[ell]], 0.1),
        aero.Mesh(*aero.Prism([[ell]], 0.15).triangles()),
        aero.Group([aero.Shape(aero.Sphere(0.07), pose=aero.Pose((x, 0, 0))) for x in (-0.1, 0.1)]),
    ]


@compiled_only
@pytest.mark.parametrize("seed", range(12))
def test_contact_never_adds_energy(seed):
    """Beyond the integrator's own error, which for these tumbling bodies is about 1e-5."""
    rng, kinds = np.random.default_rng(seed), shapes()
    material = aero.Material(restitution=[0, 0.5, 1][seed % 3], friction=rng.uniform(0, 1))
    bodies = [
        solid(
            f"body {i}",
            kinds[kind],
            material,
            position=(*rng.uniform(-0.1, 0.1, 2), 0.5 + 0.9 * i),
            orientation=rng.normal(size=4),
            angular_velocity=3 * rng.normal(size=3),
        )
        for i, kind in enumerate(rng.permutation(len(kinds))[:4])
    ]
    run = aero.Simulation(on_floor(*bodies, material=material)).run(2.5, 1e-3)
    assert (run.energy - np.minimum.accumulate(run.energy)).max() < 1e-4 * run.energy[0]


@compiled_only
@pytest.mark.parametrize("contact", ["rigid", "compliant"])
def test_collisions_keep_both_momenta(contact):
    rng, material = np.random.default_rng(3), aero.Material(restitution=0.6)
    places = np.array([(0.5, 0, 0), (-0.5, 0.1, 0), (0, 0.5, 0.1), (0.1, -0.5, 0)])
    bodies = [
        cube(
            f"cube {i}",
            material=material,
            position=p,
            velocity=-2 * p,
            orientation=rng.normal(size=4),
        )
        for i, p in enumerate(places)
    ]
    run = aero.Simulation(aero.Scene(bodies), contact=contact).run(1)
    angular = (np.cross(run.position, run.velocity) + 0.04 / 6 * run.angular_velocity).sum(axis=1)
    assert run.energy[-1] < 0.9 * run.energy[0]
    assert np.ptp(run.velocity.sum(axis=1), axis=0).max() < 1e-12
    assert np.ptp(angular, axis=0).max() < (1e-5 if contact == "rigid" else 2e-3)


@compiled_only
@pytest.mark.parametrize("coordinates", ["maximal", "joint"])
@pytest.mark.parametrize("count", [10, 150])
def test_a_chain_comes_to_rest_on_the_floor_with_its_joints_shut(coordinates, count):
    links = [ball(link.name, 0.02, position=link.position) for link in chain(count).bodies]
    scene = aero.Scene(
        [*links, floor(position=(0, 0, -0.07))], chain(count).joints[1:], gravity=DOWN
    )
    sim = aero.Simulation(scene, coordinates=coordinates)
    sim.run(0.6)
    assert sim.state.position[:-1, 2] == pytest.approx(-0.05, abs=2e-5)
    assert np.abs(sim.state.velocity).max() < 1e-3
    assert sim.summary.worst_gap < 1e-9


@pytest.mark.parametrize("coordinates", ["maximal", "joint"])
def test_a_leaning_rod_shares_its_weight_between_hinge_and_floor(coordinates):
    tip = aero.Shape(aero.Sphere(0.1), aero.Material(friction=0), pose=aero.Pose((0.75, 0, 0)))
    rod = aero.Body("rod", [tip], mass=1, com=(0, 0, 0), inertia=(1, 1, 1), position=(0.25, 0, 0.1))
    hinge = aero.Joint.at("hinge", "hinge", None, rod, (0, 0, 0.1), (0, 1, 0))
    sim = aero.Simulation(on_floor(rod, joints=[hinge]), coordinates=coordinates)
    sim.step(10)
    assert sim.contacts[0].force == pytest.approx((0, 0, -G / 4))
    assert sim.reaction("hinge").force == pytest.approx([0, 0, 3 * G / 4], abs=1e-7)


@compiled_only
@pytest.mark.parametrize("count", [3, 15])
def test_islands_sleep_only_on_request_and_wake_when_disturbed(count):
    awake, sim = aero.Simulation(tower(count)), aero.Simulation(tower(count), sleep=True)
    awake.run(1.5)
    sim.run(1.5)
    assert (awake.asleep, len(sim.asleep)) == ([], count)
    run = sim.run(0.1)
    assert np.ptp(run.position, axis=0).max() == 0
    sim.apply_force(f"cube {count - 1}", (0, 0, 2 * G))
    sim.run(0.1)
    assert sim.asleep == []
    assert sim.state.velocity[count - 1, 2] == pytest.approx(0.1 * G, rel=0.02)


@compiled_only
def test_a_sleeping_ball_takes_a_blow_as_a_waking_one_does():
    elastic = aero.Material(restitution=1, friction=0)
    scene = on_floor(
        ball("cue", 0.1, elastic, position=(-1.2, 0, 0.1), velocity=(1, 0, 0)),
        ball("red", 0.1, elastic, position=(0, 0, 0.1)),
    )
    sim = aero.Simulation(scene, sleep=True)
    sim.run(0.9)
    assert sim.asleep == ["red"]
    sim.run(0.3)
    assert sim.state.position[:2, 0] == pytest.approx([-0.2, 0.2])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("own", "other", "speed"),
    [
        (False, None, -1),
        (None, False, -1),
        (None, None, 0),
        (Surface(friction=0, static_friction=0, restitution=0.5), False, 0.5),
    ],
)
def test_callbacks_drop_change_or_pass_on_a_contact(backend, own, other, speed):
    met = []
    material = aero.Material(callback=lambda meeting: met.append(meeting) or own)
    body = ball("ball", 0.1, material, position=(0, 0, 0.105), velocity=(0, 0, -1))
    scene = on_floor(body, material=aero.Material(callback=lambda _: other), gravity=(0, 0, 0))
    sim = aero.Simulation(scene, backend=backend)
    sim.step(10)
    assert sim.state.velocity[0, 2] == pytest.approx(speed, abs=1e-9)
    assert (met[0].own_body, met[0].other_body, met[0].normal) == (
        "ball",
        "floor",
        pytest.approx((0, 0, -1)),
    )


def test_many_materials_are_mixed_as_they_meet():
    blocks = [
        cube(
            f"block {i}",
            material=aero.Material(friction=0.02 * i),
            position=(0, i, 0.1),
            velocity=(1, 0, 0),
        )
        for i in range(30)
    ]
    sim = aero.Simulation(on_floor(*blocks), dt=0.01)
    sim.step(2)
    assert sim.state.velocity[:-1, 0] == pytest.approx(
        [1 - 0.02 * G * math.sqrt(0.01 * i) for i in range(30)]
    )


@compiled_only
@pytest.mark.parametrize("ratio", [1e3, 1e5, 1e6])
def test_a_heavy_cube_lands_on_a_light_one_and_stays(ratio):
    bodies = (
        cube("light", 1, position=(0, 0, 0.5)),
        cube("heavy", 1, mass=ratio, position=(0, 0, 1.6)),
    )
    sim = aero.Simulation(on_floor(*bodies))
    sim.run(0.5)
    assert sim.state.position[:2] == pytest.approx(np.array([(0, 0, 0.5), (0, 0, 1.5)]), abs=1e-6)


@compiled_only
@pytest.mark.parametrize("integrator", ["verlet", "rk4", "implicit-euler", "generalized-alpha"])
def test_a_damper_on_a_wheel_at_rest_takes_no_load(integrator):
    sag = 100 * G / 1e4
    bodies = (
        ball("wheel", position=(0, 0, 0.1)),
        ball("chassis", mass=100, position=(0, 0, 1.1 - sag)),
    )
    strut = aero.Force(
        "strut", "spring", ["wheel", "chassis"], {"stiffness": 1e4, "damping": 500, "length": 1}
    )
    sim = aero.Simulation(on_floor(*bodies, forces=[strut]), integrator=integrator)
    sim.run(5)
    assert sim.state.position[1, 2] == pytest.approx(1.1 - sag, abs=1e-7)


def test_a_callback_cannot_read_the_simulation_in_the_middle_of_a_step():
    material = aero.Material(callback=lambda _: sim.state and None)
    sim = aero.Simulation(on_floor(ball("ball", 0.1, material, position=(0, 0, 0.1))))
    with pytest.raises(aero.InputError, match="within its own step"):
        sim.step()


@pytest.mark.parametrize(("squeeze", "acceleration"), [(5.2, 0.0), (4.0, 8 - G)])
def test_a_gripper_holds_what_friction_can(squeeze, acceleration):
    fingers = [cube(f"finger {x}", 0.1, mass=0.05, position=(0.075 * x, 0, 0)) for x in (-1, 1)]
    rails = [
        aero.Joint.at(
            f.name, "slider", None, f, f.position, axes=[aero.Axis("tx", effort=-x * squeeze)]
        )
        for f, x in zip(fingers, (-1, 1), strict=True)
    ]
    sim = aero.Simulation(
        aero.Scene([cube("block", 0.05, mass=0.5), *fingers], rails, gravity=DOWN)
    )
    sim.run(0.05)
    assert sim.state.velocity[0] == pytest.approx([0, 0, 0.05 * acceleration], abs=1e-4)


@compiled_only
@pytest.mark.parametrize("seed", range(6))
def test_a_one_way_body_that_is_squeezed_is_not_shot_away(seed):
    random = np.random.default_rng(seed)
    stack = [
        aero.Body(
            f"cylinder {k}",
            [aero.Shape(aero.Cylinder(0.23, 0.46))],
            position=(*random.normal(size=2) * 0.03, 0.23 + 0.47 * k),
            velocity=random.normal(size=3) * 0.3,
            solid=k != 1,
        )
        for k in range(3)
    ]
    run = aero.Simulation(on_floor(*stack), dt=1 / 240).run(0.3, 1 / 240)
    assert np.abs(run.velocity).max() < 3 * 9.81 * 0.3  # The upper one falls freely.
