"""Every type of solid, and the building of a BSP."""

import math

import numpy as np
import pytest

from aero_core import InputError
from aero_plugins import bsde as b
from bsde_support import CUBE_CORNERS, CUBE_TRIANGLES, G, ball, crate, floor, get, put, run, world

approx = pytest.approx
SQUARE = (-5, -5, 0), (-5, 5, 0), (5, 5, 0), (5, -5, 0)


def octagonal_prism():
    """The normals are scaled to length 1, and so all the sides lie at 1."""
    pytest.importorskip("scipy")
    sides = [(x, y, 0, 1) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
    return b.bsdeNewHullF(np.ravel([*sides, (0, 0, 3, 1), (0, 0, -1, 1)]), 10)


@pytest.mark.parametrize(
    ("kind", "make", "volume", "bottom"),
    [
        ("AABB", lambda: b.bsdeNewAABB(1, 1, -3, 2, 3, 0), 6, 3),
        ("OBB", lambda: b.bsdeNewOBB(-1, -2, -3, 1, 2, 3), 48, 3),
        ("SPHERE", lambda: b.bsdeNewSphere(2), 32 / 3 * math.pi, 2),
        ("CYLINDER", lambda: b.bsdeNewCylinder(3, 2), 12 * math.pi, 1.5),
        ("CAPSULE", lambda: b.bsdeNewCappedCylinder(3, 1), 13 / 3 * math.pi, 2.5),
        ("HULL", octagonal_prism, 16 * math.tan(math.pi / 8), 1),
        ("TRIMESH", lambda: b.bsdeNewTriMeshD(CUBE_CORNERS, CUBE_TRIANGLES, 8, 12), 1, 0.5),
    ],
)
def test_it_has_its_volume_and_lands_on_a_plane(kind, make, volume, bottom):
    world(G)
    put(b.bsdeNewPlane(0, 0, 2, -1), ELASTIC=0)
    solid = put(make(), DENSITY=3, ORIGIN=(0, 0, bottom - 0.99), VELOCITY=(0, 0, -1))
    assert b.bsdeGetAttrI(solid, b.BSDE_SOLIDTYPE) == getattr(b, f"BSDE_SOLID_{kind}")
    assert b.bsdeGetAttrF(solid, b.BSDE_VOLUME) == approx(volume)
    assert b.bsdeGetAttrF(solid, b.BSDE_MASS) == approx(3 * volume)
    assert get(solid, "MINS")[2] == approx(-bottom)
    run(0.03)
    assert get(solid, "ORIGIN") == approx((0, 0, bottom - 1), abs=1e-5)


def test_a_hulls_faces_run_clockwise_seen_from_outside():
    world()
    hull = octagonal_prism()
    counts = b.bsdeGetAttrIV(hull, b.BSDE_FACE_COUNTS, None, 10)
    assert sorted(counts) == [4] * 8 + [8] * 2
    vertices = get(hull, "VERTICES", 48).reshape(16, 3)
    indices = b.bsdeGetAttrIV(hull, b.BSDE_FACE_VERTICES, np.zeros(48, dtype=np.int32), 48)
    for face in np.split(vertices[indices], np.cumsum(counts)[:-1]):
        assert np.cross(face[1] - face[0], face[2] - face[0]) @ face[0] < 0


def test_an_aabb_never_turns():
    world(G)
    ledge = crate(STATIC=True)
    box = crate(ORIGIN=(0.9, 0, 1), ROTATION=(1, 2, 3, 4), ANGULAR_VELOCITY=(1, 0, 0), NOSPIN=False)
    run(0.05)
    assert get(box, "ROTATION", 4).tolist() == [0, 0, 0, 1]
    assert get(box, "ORIGIN") - get(ledge, "ORIGIN") == approx((0.9, 0, 1), abs=1e-6)


def test_the_last_written_of_mass_and_density_holds_through_a_resize():
    world()
    by_mass, by_density = ball(1, DENSITY=2, MASS=5, RADIUS=2), ball(1, MASS=5, DENSITY=3, RADIUS=2)
    assert b.bsdeGetAttrF(by_mass, b.BSDE_MASS) == 5
    assert b.bsdeGetAttrF(by_mass, b.BSDE_DENSITY) == approx(15 / (32 * math.pi))
    assert b.bsdeGetAttrF(by_density, b.BSDE_MASS) == approx(32 * math.pi)
    assert get(by_density, "INERTIA_TENSOR", 9)[0] == approx(1.6)


def test_a_plane_can_be_a_sea():
    world(G)
    floor(FLUID=True, DENSITY=1000)
    buoy = ball(DENSITY=500)
    run(0.05)
    assert get(buoy, "VELOCITY") == approx((0, 0, 0), abs=1e-9)


def open_face():
    for kind in b.BSDE_SOLID_BSP, b.BSDE_BSP_LEAF, b.BSDE_BSP_FACE:
        b.bsdeBegin(kind)


@pytest.mark.parametrize("suffix", ["3f", "4f", "3d", "4d", "3fv", "4fv", "3dv", "4dv"])
def test_each_form_of_vertex_and_normal(suffix):
    def call(stem, values):
        function = getattr(b, f"bsde{stem}{suffix}")
        function(values) if suffix.endswith("v") else function(*values)

    world()
    open_face()
    call("Normal", (0, 0, 1, 0)[: int(suffix[0])])
    for corner in SQUARE:
        call("Vertex", corner if suffix[0] == "3" else (*np.multiply(corner, 2), 2))
    assert [b.bsdeEnd() for _ in range(3)] == [0, 0, 1]
    assert set(map(tuple, get(1, "VERTICES", 12).reshape(4, 3))) == set(SQUARE)


def test_a_bsp_is_static_takes_attributes_and_holds_a_ball():
    world(G)
    b.bsdeBegin(b.BSDE_SOLID_BSP)
    b.bsdeAttrF(b.BSDE_ELASTIC, 0)
    b.bsdeAttrI(b.BSDE_TRIGGER, 1)
    b.bsdeAttrDV(b.BSDE_ORIGIN, [0, 0, -2], 3)
    b.bsdeBegin(b.BSDE_BSP_NODE)
    b.bsdeAttrFV(b.BSDE_NORMAL, [0, 0, 1, 0], 4)
    b.bsdeBegin(b.BSDE_BSP_LEAF)
    b.bsdeAttrFV(b.BSDE_MINS, [-5, -5, -5], 3)
    b.bsdeBegin(b.BSDE_BSP_FACE)
    for corner in SQUARE:
        b.bsdeVertex3fv(corner)
    b.bsdeEnd(), b.bsdeEnd()
    b.bsdeBegin(b.BSDE_BSP_LEAF)
    b.bsdeEnd()
    with pytest.raises(InputError, match="two children"):
        b.bsdeBegin(b.BSDE_BSP_LEAF)
    b.bsdeEnd()
    level, dropped = b.bsdeEnd(), ball(ORIGIN=(1, 2, 0), VELOCITY=(0, 0, -100))
    run(0.03)
    assert b.bsdeGetAttrI(level, b.BSDE_SOLIDTYPE) == b.BSDE_SOLID_BSP
    assert get(dropped, "ORIGIN") == approx((1, 2, -1.5), abs=1e-6)
    assert b.bsdeGetTriggerArray() == [level, dropped]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: b.bsdeBegin(b.BSDE_BSP_NODE), "BSDE_BSP_FACE cannot hold BSDE_BSP_NODE"),
        (lambda: b.bsdeVertex4f(1, 2, 3, 0), "must not be 0"),
        (lambda: b.bsdeNormal3f(0, 0, 0), "a direction cannot be"),
        (lambda: b.bsdeAttrF(b.BSDE_HEIGHT, 1), "BSDE_HEIGHT"),
        (lambda: b.bsdeAttrIV(b.BSDE_FACE_COUNTS, [4], 1), "read-only"),
    ],
)
def test_building_goes_on_after_a_mistake(mistake, message):
    world()
    open_face()
    with pytest.raises(InputError, match=message):
        mistake()
    for corner in SQUARE:
        b.bsdeVertex3fv(corner)
    assert [b.bsdeEnd() for _ in range(3)] == [0, 0, 1]
    assert b.bsdeGetAttrI(1, b.BSDE_NUM_FACES) == 2


def test_a_bsp_needs_a_face():
    world()
    open_face()
    with pytest.raises(InputError, match="needs 3 vertices, but has 0"):
        b.bsdeEnd()
    b.bsdeEnd()
    with pytest.raises(InputError, match="at least one face"):
        b.bsdeEnd()
    assert ball() == 1
