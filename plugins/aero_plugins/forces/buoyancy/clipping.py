"""The volume and the first moment of the part of a mesh that lies behind some planes.

That part is bounded by what is left of the faces, and by a lid in each plane. A lid is a fan of
signed triangles, one for each face that the plane cuts, so the mesh may be concave. Each triangle
is trimmed by the planes, and adds the cone that joins it to the origin.
"""

from __future__ import annotations

import math

import numpy as np

from aero_core.kernels import (
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Floats,
    Ints,
    Record,
    Vec3,
    Vec3s,
    cross,
    dot,
    each,
    kernel,
    largest,
    maximum,
    minimum,
    total,
    where,
)
from aero_plugins.forces.buoyancy.solids import Meshes


class Polygon(Record):
    """What is left of a triangle, in barycentric coordinates.

    Heights over a plane are interpolated from those of the triangle's corners. So a face that
    lies in a plane, to rounding, is cut just where that plane's lid takes over.
    """

    count: int
    first: int
    """The corners start here in `corners`; `trim` writes to its other half."""
    corners: Vec3s

    def __init__(self, planes: int) -> None:
        self.count = self.first = 0
        self.corners = Vec3s.zeros(2 * (8 + 2 * planes))

    @kernel
    def reset(self) -> None:
        self.count = 3
        self.first = 0
        self.corners[0] = UNIT_X
        self.corners[1] = UNIT_Y
        self.corners[2] = UNIT_Z

    @kernel
    def trim(self, heights: Vec3) -> None:
        """Keep the part whose height is at most 0."""
        if self.count == 0 or max(heights.x, max(heights.y, heights.z)) <= 0:
            return
        half = len(self.corners) // 2
        target, kept = half - self.first, 0
        # Each height is worked out once: compiled code may round the same formula in two ways, and
        # where four planes meet in a corner, its two edges would then disagree about its side.
        last = self.corners[self.first + self.count - 1]
        at_last = dot(last, heights)
        p, at_p = last, at_last
        for k in range(self.count):
            q = self.corners[self.first + k]
            at_q = at_last if k == self.count - 1 else dot(q, heights)
            if (at_p > 0) != (at_q > 0) and kept < half:
                self.corners[target + kept] = p + (q - p) * (at_p / (at_p - at_q))
                kept += 1
            if at_q <= 0 and kept < half:
                self.corners[target + kept] = q
                kept += 1
            p, at_p = q, at_q
        self.first = target
        self.count = kept

    @kernel
    def moments(self) -> tuple[float, Vec3]:
        """Its share of the triangle's area, and that times its centre."""
        area, moment, p = 0.0, ZERO, self.corners[self.first]
        for k in range(self.first + 2, self.first + self.count):
            q, r = self.corners[k - 1], self.corners[k]
            share = dot(p, cross(q, r))
            area += share
            moment += (p + q + r) * (share / 3)
        return area, moment


class Clipper(Record):
    """Call `clear`, `add_plane` for each plane, then `clip`, which sets `volume` and `moment`."""

    meshes: Meshes
    polygon: Polygon
    planes: int
    normal: Vec3s
    offset: Floats
    stride: int
    height: Floats
    """Of vertex v over plane j, at j * stride + v."""
    is_cut: Ints
    volume: float
    moment: Vec3

    def __init__(self, meshes: Meshes, most_planes: int) -> None:
        self.meshes, self.polygon = meshes, Polygon(most_planes)
        self.normal, self.offset = Vec3s.zeros(most_planes), np.zeros(most_planes)
        self.stride = int(np.diff(meshes.first_vertex).max(initial=0))
        self.height = np.zeros(most_planes * self.stride)
        self.is_cut = np.zeros(len(meshes.a), dtype=np.int64)
        self.clear()

    @kernel
    def clear(self) -> None:
        self.planes = 0
        self.volume = 0.0
        self.moment = ZERO

    @kernel
    def add_plane(self, normal: Vec3, offset: float) -> None:
        """Keep what has normal·x <= offset. The normal is a unit vector."""
        self.normal[self.planes] = normal
        self.offset[self.planes] = offset
        self.planes += 1

    @kernel
    def clip_ball(self) -> None:
        """The unit ball behind one plane: a cap of height h, with the rim's radius² h (2 - h)."""
        h = min(max(1.0 + self.offset[0], 0.0), 2.0)
        self.volume = math.pi * h * h * (1.0 - h / 3)
        self.moment = self.normal[0] * (-math.pi / 4 * (h * (2.0 - h)) ** 2)

    @kernel
    def clip(self, mesh: int) -> None:
        if not self._measure_heights(mesh):
            return
        if self.planes == 0:
            self.volume = self.meshes.volume[mesh]
            return
        self._add_whole_faces(mesh)
        for face in range(self.meshes.first_face[mesh], self.meshes.first_face[mesh + 1]):
            if self.is_cut[face] != 0:
                self._add_cut_face(self.meshes.first_vertex[mesh], face)

    @kernel
    def _measure_heights(self, mesh: int) -> bool:
        """Drops the planes that cut nothing off. False if one cuts off all."""
        start, stop = self.meshes.first_vertex[mesh], self.meshes.first_vertex[mesh + 1]
        given = self.planes
        self.planes = 0
        for j in range(given):
            normal, offset = self.normal[j], self.offset[j]
            highest, deepest = 0.0, 0.0
            for v in each(start, stop):
                height = dot(normal, self.meshes.vertex[v]) - offset
                self.height[self.planes * self.stride + v - start] = height
                highest, deepest = max(highest, largest(height)), max(deepest, largest(-height))
            if deepest == 0:
                return False
            if highest > 0:
                self.add_plane(normal, offset)
        return True

    @kernel
    def _heights(self, plane: int, face: int) -> Vec3:
        meshes, row = self.meshes, plane * self.stride
        return Vec3(
            self.height[row + meshes.a[face]],
            self.height[row + meshes.b[face]],
            self.height[row + meshes.c[face]],
        )

    @kernel
    def _corners(self, first_vertex: int, face: int) -> tuple[Vec3, Vec3, Vec3]:
        meshes = self.meshes
        return (
            meshes.vertex[first_vertex + meshes.a[face]],
            meshes.vertex[first_vertex + meshes.b[face]],
            meshes.vertex[first_vertex + meshes.c[face]],
        )

    @kernel
    def _add_whole_faces(self, mesh: int) -> None:
        """Also marks the faces that some plane cuts."""
        for face in each(self.meshes.first_face[mesh], self.meshes.first_face[mesh + 1]):
            highest, cuts = 0.0, 0
            for j in range(self.planes):
                h = self._heights(j, face)
                top = maximum(h.x, maximum(h.y, h.z))
                highest = maximum(highest, top)
                cuts += where((top > 0) & (minimum(h.x, minimum(h.y, h.z)) <= 0), 1, 0)
            self.is_cut[face] = cuts
            a, b, c = self._corners(self.meshes.first_vertex[mesh], face)
            volume = where(highest > 0, 0.0, dot(a, cross(b, c)) / 6)
            moment = (a + b + c) * (volume / 4)
            self.volume += total(volume)
            self.moment += Vec3(total(moment.x), total(moment.y), total(moment.z))

    @kernel
    def _add_cut_face(self, first_vertex: int, face: int) -> None:
        a, b, c = self._corners(first_vertex, face)
        self.polygon.reset()
        for j in range(self.planes):
            self.polygon.trim(self._heights(j, face))
        self._add_cone(a, b, c)
        for j in range(self.planes):
            h = self._heights(j, face)
            if (h.x > 0) == (h.y > 0) and (h.x > 0) == (h.z > 0):
                continue
            if (h.y > 0) == (h.z > 0):
                self._add_lid(j, a, b, c, h)
            elif (h.z > 0) == (h.x > 0):
                self._add_lid(j, b, c, a, Vec3(h.y, h.z, h.x))
            else:
                self._add_lid(j, c, a, b, Vec3(h.z, h.x, h.y))

    @kernel
    def _add_lid(self, plane: int, lone: Vec3, b: Vec3, c: Vec3, h: Vec3) -> None:
        """The lid's triangle on a face whose corner `lone` is alone on its side of the plane."""
        p, q = lone + (b - lone) * (h.x / (h.x - h.y)), lone + (c - lone) * (h.x / (h.x - h.z))
        if h.x <= 0:
            p, q = q, p
        hub = self.normal[plane] * self.offset[plane]
        self.polygon.reset()
        for j in range(self.planes):
            if j != plane:
                n, d = self.normal[j], self.offset[j]
                self.polygon.trim(Vec3(dot(n, hub) - d, dot(n, p) - d, dot(n, q) - d))
        self._add_cone(hub, p, q)

    @kernel
    def _add_cone(self, a: Vec3, b: Vec3, c: Vec3) -> None:
        """Over what `polygon` holds of the triangle. A cone's centre is 3/4 of the way out."""
        share, weights = self.polygon.moments()
        volume = dot(a, cross(b, c)) / 6
        self.volume += share * volume
        self.moment += (a * weights.x + b * weights.y + c * weights.z) * (0.75 * volume)
