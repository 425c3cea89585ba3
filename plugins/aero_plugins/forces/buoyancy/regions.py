"""The space that each fluid fills, as a signed sum of convex cells."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from aero_core import Geometry, Plane, Pose, Triangles
from aero_core.kernels import Floats, Ints, Quat, Record, Vec3s, matrix_of
from aero_plugins.forces.buoyancy.solids import as_scaled, surface_of

_TETRAHEDRON = np.array([(1, 2, 3), (0, 2, 1), (0, 3, 2), (0, 1, 3)])
_FLAT = 1e-9
"""Faces whose normals differ by less lie in one plane."""
_ASKEW = 1.0, math.e, math.pi
"""Sorting along a direction that no symmetry favours brings equal normals together."""


def _planes(mesh: Triangles) -> Floats:
    """Rows of (n, d) for a convex mesh, which lies where n·x <= d. No plane comes twice."""
    areas = mesh.area_vectors()
    sizes = np.linalg.norm(areas, axis=1)
    kept = sizes > _FLAT * sizes.max()
    normals, points = areas[kept] / sizes[kept, None], mesh.vertices[mesh.faces[kept, 0]]
    planes = np.column_stack([normals, (normals * points).sum(axis=1)])
    planes = planes[np.argsort(normals @ _ASKEW)]
    differs = np.abs(np.diff(planes[:, :3], axis=0, prepend=2.0)).max(axis=1) > _FLAT
    return planes[np.flatnonzero(differs)]


def _cells(mesh: Triangles) -> list[tuple[float, Floats]]:
    """A concave solid is the signed sum of the tetrahedra that join its faces to one point."""
    if mesh.is_convex(_FLAT):
        return [(1.0, _planes(mesh))]
    cells, middle, least = [], mesh.vertices.mean(axis=0), 1e-13 * mesh.signed_volume()
    for corners in mesh.vertices[mesh.faces]:
        tetrahedron = Triangles(np.vstack([middle, corners]), _TETRAHEDRON)
        if abs(volume := tetrahedron.signed_volume()) > least:
            sign = math.copysign(1.0, volume)
            cells.append((sign, sign * _planes(tetrahedron)))
    return cells


def _region(geometry: Geometry, pose: Pose) -> tuple[Floats, list[tuple[float, Floats]]]:
    """Its corners and its cells."""
    if isinstance(geometry, Plane):
        normal = pose.turn((0.0, 0.0, 1.0))
        plane = np.array([[*normal, np.dot(normal, pose.position)]])
        return np.array([pose.position]), [(1.0, plane)]
    shared, scale = as_scaled(geometry)
    vertices, faces = surface_of(shared)
    axes = np.reshape(matrix_of(Quat(*pose.orientation)).parts(), (3, 3))
    corners = (vertices * scale.parts()) @ axes + pose.position
    return corners, _cells(Triangles(corners, faces))


class Regions(Record):
    """Region r has the cells from `first_cell[r]` to that of r + 1; corners and planes likewise.

    All is in the frame of the body that carries the region.
    """

    centre: Vec3s
    radius: Floats
    first_corner: Ints
    corner: Vec3s
    first_cell: Ints
    sign: Floats
    first_plane: Ints
    normal: Vec3s
    offset: Floats

    def __init__(self, placed: Sequence[tuple[Geometry, Pose]]) -> None:
        regions = [_region(geometry, pose) for geometry, pose in placed]
        self.centre = Vec3s([pose.position for _, pose in placed])
        self.radius = np.array([1.01 * geometry.bounding_radius for geometry, _ in placed])
        self.first_corner = np.cumsum([0, *(len(corners) for corners, _ in regions)])
        self.corner = Vec3s(np.vstack([np.zeros((0, 3)), *(corners for corners, _ in regions)]))
        self.first_cell = np.cumsum([0, *(len(cells) for _, cells in regions)])
        cells = [cell for _, cells in regions for cell in cells]
        self.sign = np.array([sign for sign, _ in cells], dtype=float)
        self.first_plane = np.cumsum([0, *(len(planes) for _, planes in cells)])
        planes = np.vstack([np.zeros((0, 4)), *(planes for _, planes in cells)])
        self.normal, self.offset = Vec3s(planes[:, :3]), planes[:, 3].copy()
