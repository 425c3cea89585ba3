"""The shapes that displace fluid, as closed triangle meshes."""

from __future__ import annotations

import functools
import math

import numpy as np

from aero_core import Box, Capsule, Cylinder, Ellipsoid, Geometry, Sphere, Triangles
from aero_core.kernels import Floats, Ints, Mat3s, Quat, Table, Vec3, Vec3s, matrix_of
from aero_core.plugin import Model

_SEGMENTS = 32
_WIDENING = math.sqrt((math.tau / _SEGMENTS) / math.sin(math.tau / _SEGMENTS))
"""Gives a regular polygon the area of its circle."""
_UNIT_SPHERE = Sphere(1.0)


def as_scaled(geometry: Geometry) -> tuple[Geometry, Vec3]:
    """A geometry that many shapes can share, and the stretch along each axis that gives this."""
    if isinstance(geometry, Sphere):
        return _UNIT_SPHERE, Vec3(geometry.radius, geometry.radius, geometry.radius)
    if isinstance(geometry, Ellipsoid):
        return _UNIT_SPHERE, Vec3(*geometry.radii)
    if isinstance(geometry, Box):
        return Box((1.0, 1.0, 1.0)), Vec3(*geometry.size)
    if isinstance(geometry, Cylinder):
        return Cylinder(1.0, 1.0), Vec3(geometry.radius, geometry.radius, geometry.height)
    return geometry, Vec3(1.0, 1.0, 1.0)


def _swell_caps(mesh: Triangles, geometry: Sphere | Capsule) -> None:
    """Move the vertices of the two half spheres outward, until the mesh has the true volume."""
    half = geometry.height / 2 if isinstance(geometry, Capsule) else 0.0
    on_cap = np.abs(mesh.vertices[:, 2]) > half
    centres = np.outer(np.sign(mesh.vertices[on_cap, 2]), (0.0, 0.0, half))
    for _ in range(16):  # Each round gains a digit.
        missing = (geometry.volume - mesh.signed_volume()) / Sphere(geometry.radius).volume
        mesh.vertices[on_cap] += (mesh.vertices[on_cap] - centres) * (missing / 3)


@functools.lru_cache(maxsize=64)
def surface_of(geometry: Geometry) -> Triangles:
    """Faces outward, and has the true volume even of a curved geometry. Callers share it."""
    vertices, faces = mesh = geometry.triangles(_SEGMENTS).welded()
    if isinstance(geometry, Sphere | Cylinder | Capsule):
        vertices[:, :2] *= _WIDENING
    if isinstance(geometry, Sphere | Capsule):
        _swell_caps(mesh, geometry)
    return mesh if mesh.signed_volume() > 0 else Triangles(vertices, faces[:, ::-1])


class Meshes(Table):
    """Each about its centroid. Mesh m has the vertices from `first_vertex[m]` to that of m + 1.

    Its faces are found likewise; `a`, `b` and `c` count from its first vertex.
    """

    volume: Floats
    radius: Floats
    is_ball: Ints
    first_vertex: Ints
    first_face: Ints
    vertex: Vec3s
    a: Ints
    b: Ints
    c: Ints

    def __init__(self, geometries: list[Geometry]) -> None:
        super().__init__(len(geometries))
        surfaces = [surface_of(geometry) for geometry in geometries]
        vertices = [s.vertices - g.centroid for s, g in zip(surfaces, geometries, strict=True)]
        self.volume[:] = [geometry.volume for geometry in geometries]
        self.is_ball[:] = [geometry == _UNIT_SPHERE for geometry in geometries]
        self.radius[:] = [np.linalg.norm(points, axis=1).max() for points in vertices]
        self.first_vertex = np.cumsum([0, *map(len, vertices)])
        self.first_face = np.cumsum([0, *(len(surface.faces) for surface in surfaces)])
        self.vertex = Vec3s(np.vstack([np.zeros((0, 3)), *vertices]))
        faces = np.vstack([np.zeros((0, 3), np.int64), *(surface.faces for surface in surfaces)])
        self.a, self.b, self.c = (column.copy() for column in faces.T)


class Solids(Table):
    """A row for each solid shape of a dynamic body, placed in the frames of `Bodies`."""

    meshes: Meshes
    body: Ints
    mesh: Ints
    centre: Vec3s
    axes: Mat3s
    scale: Vec3s
    radius: Floats

    def __init__(self, model: Model) -> None:
        shapes = [
            (row, shape)
            for row, body in enumerate(model.members)
            if body.motion == "dynamic"
            for shape in body.placed_shapes()
            if shape.role == "solid" and shape.geometry.volume > 0
        ]
        super().__init__(len(shapes))
        shared: dict[Geometry, int] = {}
        for i, (row, shape) in enumerate(shapes):
            pose = model.frames[row] * shape.pose
            geometry, self.scale[i] = as_scaled(shape.geometry)
            self.body[i], self.mesh[i] = row, shared.setdefault(geometry, len(shared))
            self.centre[i] = Vec3(*pose.apply(shape.geometry.centroid))
            self.axes[i] = matrix_of(Quat(*pose.orientation))
        self.meshes = Meshes(list(shared))
        self.radius[:] = self.meshes.radius[self.mesh] * self.scale.array.max(axis=1)
