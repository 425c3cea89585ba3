"""The submerged volume and its centre, read from the lift and its torque."""

import math

import attrs
import numpy as np
import pytest

import aero_core as aero
from force_support import accelerations, probe, random_turn
from sample_scenes import BACKENDS, about, compiled_only

UP = np.array([0.0, 0.0, 1.0])
UNIT_FLUID = aero.Material(density=1.0)
ELL = aero.Prism([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], 1.0)
ELL_BOXES = [
    aero.Shape(aero.Box((2, 1, 1)), pose=aero.Pose((1, 0.5, 0))),
    aero.Shape(aero.Box((1, 1, 1)), pose=aero.Pose((0.5, 1.5, 0))),
]


def submerged(bodies, pool=None, backend="auto"):
    """Each body's volume, and that times the x and y of its centre from the body's origin."""
    force = (
        aero.Force("water", "fluids") if pool else aero.Force("sea", "buoyancy", (), {"density": 1})
    )
    scene = aero.Scene([*bodies, *filter(None, [pool])], forces=[force], gravity=-UP)
    lift, torque = (rows[: len(bodies)] for rows in accelerations(scene, backend))
    assert np.abs(lift[:, :2]).max() == 0
    return np.column_stack([lift[:, 2], -torque[:, 1], torque[:, 0]])


def pool(*shapes, **more):
    shapes = [shape if isinstance(shape, aero.Shape) else aero.Shape(shape) for shape in shapes]
    fluid = [attrs.evolve(shape, material=UNIT_FLUID, role="fluid") for shape in shapes]
    return aero.Body("pool", fluid, motion="fixed", **more)


def scattered(shapes, count, spread, seed=0):
    random = np.random.default_rng(seed)
    places = [(random.uniform(-spread, spread, 3), random_turn(random)) for _ in range(count)]
    return [probe(f"{i}", *shapes, position=p, orientation=q) for i, (p, q) in enumerate(places)]


def cap(radius, depth):
    depth = np.clip(depth, 0, 2 * radius)
    return math.pi * depth**2 * (radius - depth / 3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_sphere_displaces_its_cap(backend):
    heights = np.linspace(-0.4, 0.4, 9)
    shape = aero.Shape(aero.Sphere(0.3), pose=aero.Pose((0.5, -0.2, 0)))
    found = submerged([probe(f"{z}", shape, position=(3, 4, z)) for z in heights], None, backend)
    assert found == pytest.approx(np.outer(cap(0.3, 0.3 - heights), (1, 0.5, -0.2)), abs=1e-14)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_heeled_box_displaces_a_trapezoid(backend):
    length, beam, draught, heel = 3.0, 2.0, 0.4, 0.3
    shape = aero.Shape(aero.Box((length, beam, 1.0)), pose=aero.Pose((0, 0, 0.5 - draught)))
    found = submerged([probe("barge", shape, orientation=about((1, 0, 0), heel))], None, backend)
    # The wall-sided formula, in the barge's axes.
    y = -(beam**2) / (12 * draught) * math.tan(heel)
    z = -draught / 2 + beam**2 / (24 * draught) * math.tan(heel) ** 2
    centre = 1, 0, y * math.cos(heel) - z * math.sin(heel)
    assert found[0] == pytest.approx(length * beam * draught * np.array(centre), abs=1e-13)


def test_a_tilted_ellipsoid_is_a_stretched_sphere():
    radii = np.array([0.5, 0.2, 0.3])
    bodies = scattered([aero.Ellipsoid(radii)], 8, 0.15)
    for body, found in zip(bodies, submerged(bodies), strict=True):
        stretched = radii * body.pose.inverse().turn(UP)
        reach = np.linalg.norm(stretched)
        depth = 1 - body.position[2] / reach
        distance = 0.75 * (2 - depth) ** 2 / (3 - depth)
        centre = body.pose.turn(-distance * radii * stretched / reach)
        assert found == pytest.approx(radii.prod() * cap(1, depth) * np.array([1, *centre[:2]]))


def sliced(body, radius, half, rounded):
    """By discs across the axis, each of which is cut to a circular segment."""
    end, count = half + radius * rounded, 20_000
    z = (np.arange(count) + 0.5) * 2 * end / count - end
    r = np.sqrt(radius**2 - np.maximum(np.abs(z) - half, 0) ** 2)
    up = np.array(body.pose.inverse().turn(UP))
    across = np.hypot(*up[:2])
    chord = np.clip(-(body.position[2] + up[2] * z) / across, -r, r)
    area = r**2 * np.arccos(-chord / r) + chord * np.sqrt(r**2 - chord**2)
    sideways = -2 / 3 * ((r**2 - chord**2) ** 1.5).sum()
    moment = body.pose.turn((*(sideways * up[:2] / across), area @ z))
    return np.array([area.sum(), *moment[:2]]) * 2 * end / count


@pytest.mark.parametrize("kind", [aero.Cylinder, aero.Capsule])
@pytest.mark.parametrize("height", [0.1, 2.0])
def test_curved_shapes_are_right_to_a_thousandth_of_their_volume(kind, height):
    geometry = kind(0.5, height)
    bodies = scattered([geometry], 10, 0.5)
    bodies.append(
        probe("lying", geometry, position=(0, 0, 0.2), orientation=about((1, 1, 0), math.pi / 2))
    )
    expected = [sliced(body, 0.5, height / 2, kind is aero.Capsule) for body in bodies]
    assert submerged(bodies) == pytest.approx(np.array(expected), abs=1e-3 * geometry.volume)


def test_every_solid_displaces_its_whole_volume_when_under_and_none_when_over():
    corners = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)]
    faces = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]
    geometries = [
        aero.Sphere(0.4),
        aero.Box((1, 2, 3)),
        aero.Cylinder(0.3, 1),
        aero.Capsule(0.3, 1),
        aero.Ellipsoid((1, 2, 0.5)),
        aero.ConvexHull(corners, faces),
        aero.Mesh(corners, faces),
        aero.Mesh(corners, [face[::-1] for face in faces]),
        ELL,
        aero.Group(ELL_BOXES),
        aero.BoundedPlane((1, 1)),
    ]
    under = [probe(f"{i}", g, position=(0, 0, -3.01)) for i, g in enumerate(geometries)]
    over = [probe(f"over {i}", g, position=(0, 0, 1.51)) for i, g in enumerate(geometries)]
    expected = [g.volume * np.array([1, *g.centroid[:2]]) for g in geometries]
    found = submerged(under + over)
    assert found[: len(under)] == pytest.approx(np.array(expected), abs=1e-12)
    assert not found[len(under) :].any()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_concave_solid_displaces_what_its_convex_parts_do(backend):
    for water in (None, pool(aero.Box((1.5, 2, 1)))):
        whole, parts = (submerged(scattered(s, 8, 0.7), water, backend) for s in ([ELL], ELL_BOXES))
        assert np.count_nonzero(parts[:, 0]) > 5
        assert whole == pytest.approx(parts, abs=1e-12)


def test_a_concave_fluid_holds_what_its_convex_parts_do():
    bodies = scattered([aero.Box((1, 2, 1.5))], 6, 1.0)
    parts = submerged(bodies, pool(*ELL_BOXES))
    assert np.count_nonzero(parts[:, 0]) > 3
    assert submerged(bodies, pool(ELL)) == pytest.approx(parts, abs=1e-12)


def test_boxes_whose_faces_lie_in_those_of_the_fluid():
    """The whole scene is turned, so that the faces coincide only to rounding."""
    random = np.random.default_rng(1)
    for _ in range(3):
        frame = aero.Pose(random.normal(size=3), random_turn(random))
        corners = random.integers(-2, 2, (25, 3)) / 2
        poses = [frame * aero.Pose(corner) for corner in corners]
        bodies = [
            [
                probe(f"{i}", *shapes, position=p.position, orientation=p.orientation)
                for i, p in enumerate(poses)
            ]
            for shapes in ([ELL], ELL_BOXES)
        ]
        expected = 0.0
        for box in ELL_BOXES:
            centre, half = corners + box.pose.position, np.divide(box.geometry.size, 2)
            expected += (np.clip(centre + half, -1, 1) - np.clip(centre - half, -1, 1)).prod(axis=1)
        water = pool(aero.Box((2, 2, 2)), position=frame.position, orientation=frame.orientation)
        for version in bodies:
            assert submerged(version, water)[:, 0] == pytest.approx(expected, abs=1e-12)


def test_a_hull_in_a_hull_agrees_with_qhull():
    spatial = pytest.importorskip("scipy.spatial")
    random = np.random.default_rng(2)
    own, fluid = (points - points.mean(axis=0) for points in random.normal(size=(2, 20, 3)))
    bodies = scattered([aero.ConvexHull(own)], 40, 0.2)
    for body, found in zip(bodies, submerged(bodies, pool(aero.ConvexHull(fluid))), strict=True):
        hulls = [spatial.ConvexHull(p) for p in (fluid, [body.pose.apply(point) for point in own])]
        planes = np.vstack([hull.equations for hull in hulls])
        common = spatial.ConvexHull(
            spatial.HalfspaceIntersection(planes, np.zeros(3)).intersections
        )
        corners = common.points[common.simplices]
        centre = np.abs(np.linalg.det(corners)) @ corners.sum(axis=1) / 24 / common.volume
        lever = centre - body.position
        assert found == pytest.approx(common.volume * np.array([1, *lever[:2]]), abs=1e-10)


def test_a_sphere_at_the_edges_of_a_fluid():
    ball, places = (
        aero.Sphere(0.3),
        [(0, 0, 1.1), (1, 0, 1), (1, 1, 1), (1, 0, 1.1), (1.25, 1.25, 0)],
    )
    bodies = [probe(f"{p}", ball, position=p, orientation=about((1, 2, 3), 1)) for p in places]
    found = submerged(bodies, pool(aero.Box((2, 2, 2))))[:, 0]
    assert found[0] == pytest.approx(cap(0.3, 0.2), abs=1e-14)
    expected = [ball.volume / 4, ball.volume / 8, cap(0.3, 0.2) / 2, 0]
    assert found[1:] == pytest.approx(expected, abs=1e-3 * ball.volume)


@compiled_only
def test_a_round_fluid():
    drop, block = aero.Sphere(0.5), aero.Box((2, 2, 2))
    found = submerged([probe("block", block, position=(1.2, 0, 0))], pool(drop))
    assert found[0, 0] == pytest.approx(cap(0.5, 0.3), abs=1e-3 * drop.volume)


def test_a_fluid_plane_fills_the_space_below_it():
    block = aero.Box((2, 2, 2))
    found = submerged([probe("block", block)], pool(aero.Plane(), position=(9, 9, 0.5)))
    assert found[0] == pytest.approx((6, 0, 0))
