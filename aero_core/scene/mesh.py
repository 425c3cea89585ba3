"""Triangle meshes, concave or not, and what the geometries with flat faces share."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from aero_core.errors import InputError
from aero_core.kernels import Floats
from aero_core.scene import checks
from aero_core.scene.checks import Vector
from aero_core.scene.geometry import Integrated
from aero_core.scene.triangles import (
    Moments,
    Triangles,
    as_triangles,
    fans,
    is_closed,
    moments,
)

MAX_COORDINATE = 1e50
"""Above this, the fifth powers in an inertia come near to overflow."""


def rows_of(value: Any, width: int, name: str) -> Floats:
    """`value` as an array of finite numbers with `width` columns."""
    try:
        rows = np.asarray(value)
    except ValueError:
        rows = np.array(None)
    if rows.shape == (0,):
        rows = rows.reshape(0, width)
    if rows.dtype.kind not in "iuf" or rows.ndim != 2 or rows.shape[1] != width:
        raise InputError(f"{name} must be rows of {width} numbers")
    rows = rows.astype(np.float64)
    if not (np.abs(rows) <= MAX_COORDINATE).all():
        raise InputError(f"{name} must be finite numbers, at most {MAX_COORDINATE:g} in size")
    return rows


def points(value: Any, field: Any = None) -> tuple[Vector, ...]:
    return tuple(map(tuple, rows_of(value, 3, field.name).tolist()))


def _index_triples(value: Any, field: Any = None) -> tuple[tuple[int, int, int], ...]:
    rows = rows_of(value, 3, field.name)
    if (rows != np.round(rows)).any() or (np.abs(rows) > 2**53).any():
        raise InputError(f"{field.name} must be whole numbers, the indices of vertices")
    return tuple(map(tuple, rows.astype(np.int64).tolist()))


def check_indices(faces: Sequence[Sequence[int]], count: int) -> None:
    if not faces:
        raise InputError("faces must not be empty")
    for index in min(map(min, faces)), max(map(max, faces)):
        if not 0 <= index < count:
            raise InputError(f"faces name the vertex {index}, but there are {count}, from 0")


@attrs.frozen
class Faceted(Integrated):
    """A geometry that its triangles describe exactly."""

    def _integrate(self) -> Moments:
        return moments(self.triangles(), solid=self.closed)

    @functools.cached_property
    def _farthest(self) -> float:
        vertices, faces = self.triangles()
        return float(np.linalg.norm(vertices, axis=1)[faces].max(initial=0.0))

    @property
    def closed(self) -> bool:
        return True

    @property
    def bounding_radius(self) -> float:
        return self._farthest


@attrs.frozen(field_transformer=checks.naming_fields, cache_hash=True, repr=False)
class Mesh(Faceted):
    """Triangles, which may form a concave surface. Each face is three indices of `vertices`.

    A closed mesh bounds a solid, and its faces run anticlockwise seen from outside. An open one
    has no volume; given a mass, it is a thin shell.
    """

    vertices: Sequence[Vector] = attrs.field(converter=points)
    faces: Sequence[tuple[int, int, int]] = attrs.field(converter=_index_triples)

    def __attrs_post_init__(self) -> None:
        check_indices(self.faces, len(self.vertices))

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices)} vertices, {len(self.faces)} faces)"

    @classmethod
    def from_polygons(cls, polygons: Iterable[ArrayLike]) -> Mesh:
        """From convex polygons, each the list of its corners. Equal corners are joined."""
        corners: list[list[float]] = []
        faces = []
        for polygon in polygons:
            rows = rows_of(polygon, 3, "a polygon").tolist()
            if len(rows) < 3:
                raise InputError(f"a polygon needs at least 3 corners, but has {len(rows)}")
            faces.append(range(len(corners), len(corners) + len(rows)))
            corners += rows
        vertices, triangles = as_triangles(corners, fans(faces)).welded()
        return cls(vertices, list(dict.fromkeys(map(tuple, triangles.tolist()))))

    @classmethod
    def from_bsp(cls, leaves: Iterable[Iterable[ArrayLike]]) -> Mesh:
        """A level, from the faces in the leaves of its BSP tree. The tree's planes are not needed.

        Each face is the list of its corners, clockwise seen from the open side. Several leaves
        may hold the same face.
        """
        return cls.from_polygons(
            rows_of(face, 3, "a face")[::-1] for leaf in leaves for face in leaf
        )

    @functools.cached_property
    def _closed(self) -> bool:
        return is_closed(self.triangles().welded().faces)

    @property
    def closed(self) -> bool:
        """Whether it is watertight and all its faces run the same way round."""
        return self._closed

    def triangles(self, segments: int = 32) -> Triangles:
        return as_triangles(self.vertices, self.faces)
