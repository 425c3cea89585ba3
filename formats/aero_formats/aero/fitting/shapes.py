"""Fits a shape to AERO's spheres, boxes, cylinders and planes."""

from __future__ import annotations

import math

import attrs
import numpy as np

from aero_core import (
    Box,
    Capsule,
    Cylinder,
    Geometry,
    HollowSphere,
    Plane,
    Pose,
    Shape,
    Sphere,
)
from aero_formats.aero.fitting.ledger import Ledger


def primitives_of(owner: str, shape: Shape, ledger: Ledger) -> list[Shape]:
    """What stands in for a shape that is not a group. The body's mass is seen to later."""
    geometry, what = shape.geometry, type(shape.geometry).__name__
    if shape.role not in ("solid", "visual"):
        ledger.lose(owner, f"a {shape.role} shape", "dropped")
        return []
    ledger.unheld(owner, shape, "geometry material pose mass appearance role", "a shape's ")
    if isinstance(geometry, Sphere | Box | Cylinder | Plane):
        return [shape]
    parts = _stand_ins(geometry)
    if not parts:
        ledger.lose(owner, f"a {what} shape", "dropped")
    elif isinstance(geometry, Capsule):
        ledger.lose(owner, "a Capsule shape", "written as a cylinder and two spheres")
    else:
        bound = type(parts[0][0]).__name__.lower()
        ledger.lose(owner, f"a {what} shape", f"written as its bounding {bound}")
    return [attrs.evolve(shape, geometry=part, pose=shape.pose * pose) for part, pose in parts]


def _stand_ins(geometry: Geometry) -> list[tuple[Geometry, Pose]]:
    if isinstance(geometry, Capsule):
        ends = [Pose((0, 0, sign * geometry.height / 2)) for sign in (1, -1)]
        tube = Cylinder(geometry.radius, geometry.height)
        return [(tube, Pose()), *[(Sphere(geometry.radius), end) for end in ends]]
    if isinstance(geometry, HollowSphere) or not math.isfinite(geometry.bounding_radius):
        return []
    vertices = geometry.triangles().vertices
    if not len(vertices):
        return []
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    middle = (low + high) / 2
    bounds: list[Geometry] = [
        Box(high - low),
        Cylinder(np.linalg.norm((vertices - middle)[:, :2], axis=1).max(), (high - low)[2]),
        Sphere(np.linalg.norm(vertices - middle, axis=1).max()),
    ]
    return [(min(bounds, key=lambda bound: bound.volume), Pose(middle))]
