"""BSDE's solids as shapes, and the turns that place them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs
import numpy as np

import aero_core as aero
from aero_core import InputError, Pose, Shape
from aero_core.kernels import UNIT_X, UNIT_Y, UNIT_Z, Quat, Vec3, cross, dot, norm, normalised
from aero_core.kernels import perpendicular as any_perpendicular
from aero_plugins.bsde import constants as c
from aero_plugins.bsde.arguments import Quaternion, Values, Vector, direction

MATERIAL = aero.Material("bsde", density=1.0, friction=0.5, restitution=0.1, mixing="product")
AXES: tuple[Vector, ...] = UNIT_X.parts(), UNIT_Y.parts(), UNIT_Z.parts()

_TYPES: dict[type, int] = {
    aero.Box: c.BSDE_SOLID_OBB,
    aero.Sphere: c.BSDE_SOLID_SPHERE,
    aero.Cylinder: c.BSDE_SOLID_CYLINDER,
    aero.Capsule: c.BSDE_SOLID_CAPSULE,
    aero.Plane: c.BSDE_SOLID_PLANE,
    aero.Mesh: c.BSDE_SOLID_TRIMESH,
    aero.ConvexHull: c.BSDE_SOLID_HULL,
}


def shortest_turn(start: Vector, end: Vector) -> Quaternion:
    """The least rotation that takes one unit vector to another."""
    halfway = Vec3(*start) + Vec3(*end)
    if norm(halfway) < 1e-12:
        return Quat(0.0, *any_perpendicular(Vec3(*start))).parts()
    return normalised(Quat(0.5 * dot(halfway, halfway), *cross(Vec3(*start), halfway))).parts()


def turn_onto(x: Vector, y: Vector) -> Quaternion:
    """The rotation whose x axis is the unit vector `x`, and whose y axis leans towards `y`."""
    tilt = Pose(orientation=shortest_turn(AXES[0], x))
    _, along, across = tilt.inverse().turn(y)
    half = 0.5 * math.atan2(across, along)
    return (Quat(*tilt.orientation) * Quat(math.cos(half), math.sin(half), 0.0, 0.0)).parts()


def solid_type(body: aero.Body) -> int:
    """What BSDE would call a body of a loaded scene."""
    if len(body.shapes) != 1:
        return c.BSDE_SOLID_OTHER
    shape = body.shapes[0]
    found = _TYPES.get(type(shape.geometry), c.BSDE_SOLID_OTHER)
    # BSDE's boxes lie along the body's axes, and its round solids about its origin too.
    if found == c.BSDE_SOLID_OBB and shape.pose.orientation != Pose().orientation:
        return c.BSDE_SOLID_OTHER
    is_round = found in (c.BSDE_SOLID_SPHERE, c.BSDE_SOLID_CYLINDER, c.BSDE_SOLID_CAPSULE)
    return c.BSDE_SOLID_OTHER if is_round and shape.pose != Pose() else found


def box(mins: Values, maxs: Values) -> Shape:
    if any(low >= high for low, high in zip(mins, maxs, strict=True)):
        raise InputError(f"a box's minima {tuple(mins)} must lie below its maxima {tuple(maxs)}")
    low, high = Vec3(*mins), Vec3(*maxs)
    return Shape(aero.Box((high - low).parts()), MATERIAL, pose=Pose((0.5 * (low + high)).parts()))


def plane_pose(equation: Values) -> Pose:
    """The frame whose z < 0 is n·p < d. The normal is scaled to length 1, and d is not."""
    normal = direction(equation)
    return Pose((Vec3(*normal) * equation[3]).parts(), shortest_turn(AXES[2], normal))


def plane_equation(pose: Pose) -> tuple[float, ...]:
    normal = pose.turn(AXES[2])
    return *normal, dot(Vec3(*normal), Vec3(*pose.position))


def hull(planes: Values) -> Shape:
    rows = [(*direction(planes[i : i + 3]), planes[i + 3]) for i in range(0, len(planes), 4)]
    return Shape(aero.ConvexHull.from_planes(rows), MATERIAL)


def mesh(vertices: Values, triangles: Values) -> Shape:
    """BSDE's faces run clockwise seen from outside, and aero's the other way."""
    faces = np.reshape(triangles, (-1, 3))[:, ::-1]
    return Shape(aero.Mesh(np.reshape(vertices, (-1, 3)), faces), MATERIAL)


def faceted(shape: Shape) -> aero.Mesh | aero.ConvexHull:
    if not isinstance(shape.geometry, aero.Mesh | aero.ConvexHull):
        raise InputError("only a hull, a triangle mesh or a BSP has it")
    return shape.geometry


def clockwise_faces(shape: Shape) -> Sequence[Sequence[int]]:
    return [face[::-1] for face in faceted(shape).faces]


def extents(shapes: Sequence[Shape]) -> tuple[Vector, Vector]:
    """The least and the greatest coordinates of the shapes, in their body's frame."""
    corners = [
        shape.pose.apply(corner) for shape in shapes for corner in _outermost(shape.geometry)
    ]
    if not corners:
        raise InputError("it has no shape")
    return tuple(np.min(corners, axis=0).tolist()), tuple(np.max(corners, axis=0).tolist())


def _outermost(geometry: aero.Geometry) -> Sequence[Vector]:
    if isinstance(geometry, aero.Mesh | aero.ConvexHull):
        return geometry.vertices
    corners: list[Vector] = geometry.triangles().vertices.tolist()
    return corners


def resized(shape: Shape, name: str, value: float) -> Shape:
    """The shape with another `radius` or `height`."""
    dimension(shape, name)
    return attrs.evolve(shape, geometry=attrs.evolve(shape.geometry, **{name: value}))


def dimension(shape: Shape, name: str) -> float:
    if not hasattr(shape.geometry, name):
        raise InputError(f"a {type(shape.geometry).__name__} has no {name}")
    return float(getattr(shape.geometry, name))
