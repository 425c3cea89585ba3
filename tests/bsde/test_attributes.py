"""Walks the attribute table: each row reads back, and each has a test of its effect below."""

import math

import numpy as np
import pytest

from aero_core import InputError
from aero_plugins import bsde as b
from aero_plugins.bsde import table
from bsde_support import (
    CUBE_CORNERS,
    CUBE_TRIANGLES,
    G,
    ball,
    crate,
    cube,
    floor,
    get,
    get_joint,
    get_world,
    joint,
    pairs,
    pool,
    post,
    put,
    put_joint,
    put_world,
    run,
    world,
)

approx = pytest.approx
TABLES = {"": table.SOLID, "Joint": table.JOINT, "World": table.WORLD}
ROWS = [
    pytest.param(owner, row, id=f"{owner}-{row.name}")
    for owner, rows in TABLES.items()
    for row in rows.values()
]
SAMPLES = {
    "F": 0.75,
    "I": 3,
    "B": 1,
    "V3": (0.6, 0.0, 0.8),
    "V4": (0.5, -0.5, 0.5, 0.5),
    "V3/4": (0.6, 0.0, 0.8),
    "M33": (2, 0.5, 0, 0.5, 3, 0, 0, 0, 4),
    "IV": (1, 2),
    "FV": (1.0, 2.0, 3.0),
}
ROOT_HALF = math.sqrt(0.5)
QUARTER_ABOUT_Z = (0, 0, ROOT_HALF, ROOT_HALF)
QUARTER_ABOUT_X = (ROOT_HALF, 0, 0, ROOT_HALF)
COVERED = set()


def effect_of(*names, owner=""):
    COVERED.update((owner, name) for name in names)
    return lambda test: test


def holder(owner, row):
    """The leading arguments of a call on something that has the attribute."""
    world()
    if owner:
        tilted = cube(ORIGIN=(1, 2, 3), ROTATION=(1, 2, 3, 4))
        return [joint("HINGE", tilted, ball(ROTATION=(4, 1, 1, 0)))] if owner == "Joint" else []
    if row.name == "BSDE_NORMAL":
        return [floor(ORIGIN=(1, 2, 3), ROTATION=(1, 2, 3, 4))]
    if "FACE" in row.name or "VERTICES" in row.name:
        return [b.bsdeNewTriMeshD(CUBE_CORNERS, CUBE_TRIANGLES, 8, 12)]
    is_round = row.name in ("BSDE_RADIUS", "BSDE_HEIGHT")
    return [b.bsdeNewCylinder(2, 1) if is_round else b.bsdeNewOBB(-1, -2, -3, 1, 2, 3)]


def calls(owner, row):
    """Functions that read and write a sample, and the sample."""
    handle, sample = holder(owner, row), SAMPLES[row.type]
    suffix = {"F": "F", "I": "I", "B": "I"}.get(row.type, "DV")
    getter, setter = (getattr(b, f"bsde{verb}{owner}Attr{suffix}") for verb in ("Get", "Set"))
    count = [len(sample)] if suffix == "DV" else []
    return (
        lambda: getter(*handle, row.number, *([None, *count] if count else [])),
        lambda: setter(*handle, row.number, sample, *count),
        sample,
    )


@pytest.mark.parametrize(("owner", "row"), ROWS)
def test_it_has_the_access_that_the_table_states(owner, row):
    read, write, sample = calls(owner, row)
    if row.access == "R/W":
        assert read() != approx(sample)
        write()
        assert read() == approx(sample)
    elif row.access == "R":
        before = read()
        with pytest.raises(InputError, match=f"{row.name} is read-only"):
            write()
        assert read() == before
    else:
        write()
        with pytest.raises(InputError, match=f"{row.name} is write-only"):
            read()


def test_none_is_without_a_test_of_its_effect():
    listed = {(o, row.name.removeprefix("BSDE_")) for o, t in TABLES.items() for row in t.values()}
    assert listed == COVERED


@effect_of("ORIGIN", "VELOCITY")
@effect_of("GRAVITY", owner="World")
def test_a_thrown_ball_follows_a_parabola():
    world(G)
    thrown = ball(ORIGIN=(1, 2, 3), VELOCITY=(2, 0, 1))
    run(0.2)
    assert get(thrown, "ORIGIN") == approx((1.4, 2, 3.2 - G * 0.02))
    assert get(thrown, "VELOCITY") == approx((2, 0, -1))


@effect_of("ANGULAR_VELOCITY", "ROTATION", "ROTATION_MATRIX")
def test_spin_is_in_world_axes_and_quaternions_are_xyzw():
    world()
    top = ball(ROTATION=QUARTER_ABOUT_Z, ANGULAR_VELOCITY=(5 * math.pi, 0, 0))
    assert get(top, "ROTATION_MATRIX", 9) == approx((0, 1, 0, -1, 0, 0, 0, 0, 1))
    run(0.1)
    assert get(top, "ROTATION_MATRIX", 9) == approx((0, 0, 1, -1, 0, 0, 0, -1, 0), abs=1e-9)
    assert get(top, "ROTATION", 4) == approx((0.5, -0.5, 0.5, 0.5))


@effect_of("TORQUE", "INERTIA_TENSOR")
def test_torque_is_angular_momentum_and_inertia_is_per_unit_mass():
    world()
    assert get(ball(2, ORIGIN=(9, 0, 0)), "INERTIA_TENSOR", 9) == approx(1.6 * np.eye(3).ravel())
    top = cube(INERTIA_TENSOR=np.diag([2.0, 3, 4]).ravel(), MASS=5, ROTATION=QUARTER_ABOUT_Z)
    put(top, TORQUE=(30, 0, 0))
    run(0.1)
    assert get(top, "ANGULAR_VELOCITY") == approx((30 / (5 * 3), 0, 0), abs=1e-9)
    put(top, TORQUE=(10, 20, 30))
    run(0.1)
    assert get(top, "TORQUE") == approx((10, 20, 30), rel=1e-4)


@effect_of("MINS", "MAXS", "RADIUS", "HEIGHT")
def test_a_resized_solid_is_stopped_at_its_new_surface():
    world()
    floor(ELASTIC=0)
    put(b.bsdeNewPlane(0, 0, -1, -4), ELASTIC=0)
    low, high = crate(MINS=(-0.5, -0.5, -1)), crate(MAXS=(0.5, 0.5, 1.5))
    sphere, can = ball(RADIUS=1.25), put(b.bsdeNewCappedCylinder(1, 0.25), HEIGHT=2)
    for k, solid in enumerate((low, high, sphere, can)):
        put(solid, ORIGIN=(5 * k, 0, 2), VELOCITY=(0, 0, 30 if solid == high else -30))
    run(0.05)
    heights = [get(solid, "ORIGIN")[2] for solid in (low, high, sphere, can)]
    assert heights == approx([1, 2.5, 1.25, 1.25], abs=1e-3)


@effect_of("MASS_OFFSET")
def test_a_solid_spins_about_its_centre_of_mass():
    world()
    top = ball(ANGULAR_VELOCITY=(0, 0, 10 * math.pi), MASS_OFFSET=(0.25, 0, 0))
    run(0.1)
    assert get(top, "ORIGIN") == approx((0.5, 0, 0), abs=1e-9)
    assert get(top, "VELOCITY") == approx((0, 0, 0), abs=1e-9)


@effect_of("DIRECTION", "LOCAL_THRUST", "ACCELERATION")
def test_thrust_turns_with_the_solid_and_both_drives_persist():
    world()
    rocket = cube(DIRECTION=(2, 0, 0), LOCAL_THRUST=(0, 0, 4), ACCELERATION=(0, 0, 1), MASS=7)
    run(0.1)
    run(0.1)
    assert get(rocket, "VELOCITY") == approx((0.8, 0, 0.2))
    put(rocket, LOCAL_THRUST=(0, 0, 0))
    run(0.1)
    assert get(rocket, "VELOCITY") == approx((0.8, 0, 0.3))


@effect_of("NORMAL", "ELASTIC")
def test_a_ball_leaves_a_plane_with_the_product_of_restitutions():
    world()
    wall = floor(NORMAL=(-2, 0, 0, -1), ELASTIC=0.8)
    assert get(wall, "DIRECTION", 4) == approx((-1, 0, 0, -1))
    thrown = ball(VELOCITY=(10, 0, 0), ELASTIC=0.5)
    run(0.1)
    assert get(thrown, "VELOCITY") == approx((-4, 0, 0), abs=1e-6)
    assert get(thrown, "ORIGIN") == approx((0.3, 0, 0), abs=1e-6)


@effect_of("FRICTION")
def test_friction_is_coulombs_with_the_product():
    world(G)
    floor(FRICTION=0.6)
    slider = crate(FRICTION=0.5, VELOCITY=(3, 0, 0))
    run(0.1)
    assert get(slider, "VELOCITY") == approx((3 - 0.3 * G * 0.1, 0, 0), abs=1e-6)


@effect_of("AERO_FRICTION_CURVE", owner="World")
def test_the_documents_friction_falls_off_with_speed():
    world(G, AERO_FRICTION_CURVE=True)
    floor(FRICTION=1)
    slider = crate(FRICTION=0.8, VELOCITY=(3, 0, 0))
    run(0.2)
    # v' = -mu g v / (v² + 1), so v²/2 + ln v falls at the rate mu g.
    v = get(slider, "VELOCITY")[0]
    assert (9 - v * v) / 2 + math.log(3 / v) == approx(0.8 * G * 0.2, rel=0.01)


@effect_of("CONTACT_VELOCITY")
def test_a_solid_walks_only_while_it_touches():
    world(G)
    floor(FRICTION=1)
    walker = crate(FRICTION=1, CONTACT_VELOCITY=(0.6, -0.8, 0))
    flier = crate(ORIGIN=(9, 0, 5), CONTACT_VELOCITY=(1, 0, 0))
    run(0.05)
    assert get(walker, "VELOCITY") == approx((0.3, -0.4, 0), abs=1e-6)
    run(0.1)
    assert get(walker, "VELOCITY") == approx((0.6, -0.8, 0), abs=1e-6)
    assert get(flier, "VELOCITY")[0] == 0


@effect_of("CONTACT_POWER")
def test_power_bounds_the_gain_of_energy():
    world(G)
    floor(FRICTION=10)
    weak = crate(FRICTION=1, CONTACT_VELOCITY=(5, 0, 0), CONTACT_POWER=2, MASS=80)
    idle = crate(ORIGIN=(0, 5, 0), CONTACT_VELOCITY=(5, 0, 0), CONTACT_POWER=0)
    for _ in range(5):
        run(0.02)
        b.aeroGetScene()
    assert get(weak, "VELOCITY")[0] == approx(math.sqrt(2 * 2 * 0.1), rel=1e-5)
    assert get(idle, "VELOCITY")[0] == approx(0, abs=1e-9)


@effect_of("MASS", "DENSITY", "VOLUME")
@pytest.mark.parametrize("heavy", [{"MASS": 3}, {"DENSITY": 3}, {"VOLUME": 2, "DENSITY": 1.5}])
def test_an_impact_shares_momentum_by_mass(heavy):
    world()
    struck, striker = crate(ELASTIC=0, **heavy), crate(ORIGIN=(-1.02, 0, 0), VELOCITY=(4, 0, 0))
    run(0.02)
    assert [get(solid, "VELOCITY")[0] for solid in (struck, striker)] == approx([1, 1], abs=1e-6)


@effect_of("FLUID")
def test_a_fluid_lifts_once_and_drags_by_its_density_over_the_mass():
    world(G)
    pool(DENSITY=2000)
    cork = cube(ORIGIN=(0, 0, -9), DENSITY=1000)
    run(0.2)
    # v' = g - 2 v
    assert get(cork, "VELOCITY") == approx((0, 0, G / 2 * (1 - math.exp(-0.4))), rel=1e-3, abs=1e-9)


@effect_of("VISCOSITY")
def test_spin_feels_viscosity_alone():
    world()
    water = pool(DENSITY=2, VISCOSITY=1.5)
    assert b.bsdeGetAttrF(water, b.BSDE_FRICTION) == 0.5
    swimmer = cube(ORIGIN=(0, 0, -9), VELOCITY=(1, 0, 0), ANGULAR_VELOCITY=(0, 0, 1))
    run(0.2)
    assert get(swimmer, "VELOCITY")[0] == approx(math.exp(-3.5 * 0.2), rel=1e-3)
    assert get(swimmer, "ANGULAR_VELOCITY")[2] == approx(math.exp(-1.5 * 0.2), rel=1e-3)


@effect_of("NOSPIN", "NOMOVE", "NOGRAVITY", "STATIC", "SEMISTATIC", "MOVEFLAGS")
@pytest.mark.parametrize(
    ("flag", "bits", "moves", "falls", "turns"),
    [
        ("NOSPIN", 1, 1, 1, 0),
        ("NOMOVE", 2, 0, 0, 1),
        ("NOGRAVITY", 4, 1, 0, 1),
        ("STATIC", 15, 0, 0, 0),
        ("SEMISTATIC", 23, 1, 0, 0),
    ],
)
def test_flags_hold_back_parts_of_the_motion(flag, bits, moves, falls, turns):
    world(G)
    held = cube(VELOCITY=(1, 0, 0), ANGULAR_VELOCITY=(0, 0, 1), **{flag: True})
    assert b.bsdeGetAttrI(held, b.BSDE_MOVEFLAGS) == bits
    run(0.05)
    run(0.05)
    assert get(held, "ORIGIN") == approx((0.1 * moves, 0, -0.05 * falls))
    assert get(held, "VELOCITY") == approx((moves, 0, -falls))
    assert get(held, "ROTATION", 4)[2] == approx(math.sin(0.05) * turns)
    put(held, **{flag: False})
    run(0.1)
    assert b.bsdeGetAttrI(held, b.BSDE_MOVEFLAGS) == 0
    assert get(held, "VELOCITY")[2] == approx(-1 - falls)


@effect_of("NONSOLID")
def test_a_nonsolid_is_pushed_but_pushes_nothing():
    world()
    ghost = ball(NONSOLID=True, ELASTIC=0, MASS=1000)
    striker = ball(ORIGIN=(-1.02, 0, 0), VELOCITY=(4, 0, 0))
    run(0.03)
    assert [get(solid, "VELOCITY")[0] for solid in (ghost, striker)] == approx([4, 4], abs=1e-6)


@effect_of("TRIGGER")
@effect_of("TRIGGER_ARRAY", owner="World")
def test_a_trigger_is_solid_and_reports_a_bounce_within_a_step():
    world()
    bell = cube(STATIC=True, TRIGGER=True, ELASTIC=1)
    thrown = ball(ORIGIN=(-1.14, 0, 0), VELOCITY=(10, 0, 0), ELASTIC=1)
    put_world(TRIGGER_ARRAY=(7, 8))
    run(0.05)
    assert get(thrown, "VELOCITY")[0] == approx(-10)
    assert pairs() == [(7, 8), (bell, thrown)]
    assert get_world("TRIGGER_ARRAY") == [7, 8, bell, thrown]


@effect_of("SOLIDTYPE", "NUM_FACES", "NUM_VERTICES", "VERTICES", "FACE_VERTICES", "FACE_COUNTS")
def test_a_mesh_gives_back_what_it_was_made_of():
    world()
    mesh = b.bsdeNewTriMeshF(CUBE_CORNERS, CUBE_TRIANGLES, 8, 12)
    numbers = b.BSDE_SOLIDTYPE, b.BSDE_NUM_FACES, b.BSDE_NUM_VERTICES
    assert [b.bsdeGetAttrI(mesh, var) for var in numbers] == [b.BSDE_SOLID_TRIMESH, 12, 8]
    assert get(mesh, "VERTICES", 24) == approx(CUBE_CORNERS)
    assert b.bsdeGetAttrIV(mesh, b.BSDE_FACE_VERTICES, None, 36) == CUBE_TRIANGLES
    assert b.bsdeGetAttrIV(mesh, b.BSDE_FACE_COUNTS, None, 99) == [3] * 12


@effect_of("MAXSTEP", "MAXFRAME", "REALTIME", "WORLDTIME", owner="World")
def test_a_frame_is_capped_and_cut_into_whole_steps():
    world(MAXSTEP=0.04, MAXFRAME=0.1)
    clock = ball(VELOCITY=(1, 0, 0))
    for frame, simulated in (0.03, 0), (0.03, 0.04), (5, 0.12), (0.02, 0.16):
        b.bsdeStepWorld(frame)
        assert b.bsdeGetWorldAttrF(b.BSDE_WORLDTIME) == approx(simulated)
        assert get(clock, "ORIGIN")[0] == approx(simulated)
    assert b.bsdeGetWorldAttrF(b.BSDE_REALTIME) == approx(5.08)


@effect_of("FRAME_PASSES", "MINSTEP", owner="World")
@pytest.mark.parametrize(("passes", "least", "h"), [(1, 0, 0.1), (4, 0, 0.025), (4, 0.05, 0.05)])
def test_passes_split_a_step_down_to_the_least(passes, least, h):
    world(G, MAXSTEP=0.1, FRAME_PASSES=passes, MINSTEP=least)
    b.aeroConfigure(integrator="euler")
    dropped = ball()
    run(0.1)
    assert get(dropped, "ORIGIN")[2] == approx(-G * 0.1 * (0.1 - h) / 2)


@effect_of("COLLIDE_STRICT", owner="World")
@pytest.mark.parametrize(("strict", "height"), [(False, -5e-4), (True, 0)])
def test_strict_collision_undoes_a_small_overlap(strict, height):
    world(G, COLLIDE_STRICT=strict)
    floor()
    sunk = ball(ORIGIN=(0, 0, 0.5 - 5e-4))
    run(0.2)
    assert get(sunk, "ORIGIN")[2] - 0.5 == approx(height, abs=2e-5)


@effect_of("CONTACT_SELF", "CONTACT_OTHER", "CONTACT_ORIGIN", "CONTACT_NORMAL", owner="World")
def test_the_contact_arrays_describe_each_point_once():
    world(G)
    lower, ground, upper = ball(ORIGIN=(1, 2, 0.5)), floor(), ball(ORIGIN=(1, 2, 1.5))
    assert get_world("CONTACT_SELF") == []
    run(0.02)
    assert b.bsdeGetWorldAttrI(b.BSDE_CONTACT_ORIGIN) == 2
    points, normals = (np.reshape(get_world(f"CONTACT_{x}"), (2, 3)) for x in ("ORIGIN", "NORMAL"))
    handles = zip(get_world("CONTACT_SELF"), get_world("CONTACT_OTHER"), strict=True)
    found = dict(zip(handles, np.hstack([points, normals]), strict=True))
    assert found[lower, ground] == approx((1, 2, 0, 0, 0, 1), abs=1e-6)
    assert found[lower, upper] == approx((1, 2, 1, 0, 0, -1), abs=1e-6)
    b.bsdeDestroy(upper)
    assert get_world("CONTACT_OTHER") == [ground]


@effect_of("ORIGIN", "ORIGIN_123", "ORIGIN_A", "ORIGIN_B", "ORIGIN_RA", "ORIGIN_RB", owner="Joint")
@pytest.mark.parametrize(
    "anchors",
    [
        {"ORIGIN": (1, 0, 0)},
        {"ORIGIN_123": (1, 0, 0)},
        {"ORIGIN_A": (1, 0, 0), "ORIGIN_B": (1, 0, 0)},
        {"ORIGIN_RA": (0, -1, -50), "ORIGIN_RB": (0, 2, 0)},
    ],
)
def test_a_ball_joint_swings_its_solid_about_the_anchor(anchors):
    world()
    bob = ball(ORIGIN=(3, 0, 0), ROTATION=QUARTER_ABOUT_Z)
    put(bob, VELOCITY=(0, 4, 0), ANGULAR_VELOCITY=(0, 0, 2))
    tie = joint("BALL", post(ROTATION=QUARTER_ABOUT_Z), bob, **anchors)
    run(0.2)
    assert get(bob, "ORIGIN") == approx((1 + 2 * math.cos(0.4), 2 * math.sin(0.4), 0), abs=1e-4)
    assert get_joint(tie, "ORIGIN_B") == approx((1, 0, 0), abs=1e-7)


@effect_of(*(f"DIRECTION{x}" for x in ("", "_A", "_B", "_RA", "_RB")), "ORIGIN_1", owner="Joint")
@pytest.mark.parametrize("kind", ["HINGE", "SLIDER"])
@pytest.mark.parametrize(
    "axes",
    [
        {"DIRECTION": (0, 2, 0)},
        {"DIRECTION_A": (0, 1, 0), "DIRECTION_B": (0, 1, 0)},
        {"DIRECTION_RA": (1, 0, 0), "DIRECTION_RB": (0, 0, -1)},
        {"ORIGIN_1": (0, 3, 0)},
    ],
)
def test_a_hinge_and_a_slider_leave_only_their_axis_free(kind, axes):
    world()
    moving = ball(ROTATION=QUARTER_ABOUT_X, VELOCITY=(1, 2, 3), ANGULAR_VELOCITY=(4, 5, 6))
    joint(kind, post(ROTATION=QUARTER_ABOUT_Z), moving, **axes)
    run(0.03)
    slides = kind == "SLIDER"
    assert get(moving, "ORIGIN") == approx((0, 0.06 * slides, 0), abs=1e-7)
    assert get(moving, "ANGULAR_VELOCITY") == approx((0, 5 * (not slides), 0), abs=1e-6)


@effect_of("DIRECTION_1", "ORIGIN_2", "ORIGIN_3", owner="Joint")
@pytest.mark.parametrize(
    "axes",
    [
        {"DIRECTION": (1, 0, 0), "DIRECTION_1": (0, 0, 1)},
        {"DIRECTION_A": (1, 0, 0), "DIRECTION_B": (0, 0, 1)},
        {"ORIGIN_2": (0, 0, 2)},
        {"ORIGIN_3": (0, -2, 0)},
    ],
)
def test_a_universal_joint_locks_the_turn_across_its_two_axes(axes):
    world()
    moving = ball(ROTATION=(1, 2, 3, 4), ANGULAR_VELOCITY=(0.01, 0.02, 0.03))
    joint("UNIVERSAL", post(), moving, **axes)
    run(0.01)
    assert get(moving, "ANGULAR_VELOCITY") == approx((0.01, 0, 0.03), abs=1e-5)


@effect_of("RADIUS", "STRENGTH", "SOLIDTYPE", owner="Joint")
@effect_of(*(f"{x}_ATTENUATION" for x in ("CONSTANT", "LINEAR", "QUADRATIC")), owner="Joint")
@pytest.mark.parametrize(("radius", "pull"), [(1.5, 3 * (7 * 4 + 5 * 2 + 1)), (2.5, 0)])
def test_an_elastic_joint_pulls_by_the_whole_distance_beyond_its_radius(radius, pull):
    world()
    load = ball(ORIGIN=(2, 0, 50), MASS=1000)
    tie = joint("ELASTIC", post(), load, RADIUS=radius, STRENGTH=3)
    put_joint(tie, QUADRATIC_ATTENUATION=7, LINEAR_ATTENUATION=5, CONSTANT_ATTENUATION=1)
    run(0.02)
    assert get(load, "VELOCITY") == approx((-pull / 1000 * 0.02, 0, 0), rel=1e-4)
    assert b.bsdeGetJointAttrI(tie, b.BSDE_SOLIDTYPE) == b.BSDE_JOINT_ELASTIC


@effect_of("STRENGTH_1", owner="Joint")
def test_strength_makes_a_joint_a_damped_spring():
    world(G)
    load = ball(MASS=1)
    joint("BALL", post(), load, STRENGTH=25, STRENGTH_1=10)
    run(0.3)
    # Critically damped at 5 rad/s.
    assert get(load, "ORIGIN")[2] == approx(-G / 25 * (1 - 2.5 * math.exp(-1.5)), rel=2e-3)


@effect_of("STRENGTH_2", "STRENGTH_3", "AERO_BROKEN", owner="Joint")
@pytest.mark.parametrize(
    ("limit", "value", "breaks"),
    [("STRENGTH_2", 29, 1), ("STRENGTH_2", 31, 0), ("STRENGTH_3", 59, 1), ("STRENGTH_3", 61, 0)],
)
def test_a_weld_breaks_above_its_load(limit, value, breaks):
    world(G)
    load = ball(ORIGIN=(2, 0, 0), MASS=3)
    weld = joint("FIXED", post(), load, ORIGIN=(0, 0, 0), **{limit: value})
    run(0.03)
    assert b.bsdeGetJointAttrI(weld, b.AERO_BROKEN) == breaks
    assert get(load, "VELOCITY")[2] == approx(-G * 0.02 * breaks, abs=1e-7)
    put_joint(weld, AERO_BROKEN=False, **{limit: 0})
    run(0.01)
    assert get(load, "ORIGIN") == approx((2, 0, 0), abs=1e-7)
