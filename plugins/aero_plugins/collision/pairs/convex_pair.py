"""Any two convex shapes."""

from __future__ import annotations

from aero_core.kernels import ZERO, Record, Vec3, dot, kernel, slot
from aero_plugins.collision.boxes import HUGE
from aero_plugins.collision.colliders import BOX, CAPSULE, CYLINDER, ELLIPSOID, Colliders
from aero_plugins.collision.convex import Convex, sign
from aero_plugins.collision.distance import Distance
from aero_plugins.collision.manifold import PARALLEL, Manifold
from aero_plugins.collision.patch import Patch

SHALLOW = 2e-3
"""Up to this depth, as a share of the smaller shape, any normal at which the two rest is taken.
Deeper, the shortest way out is searched for."""


class ConvexPair(Record):
    """Tries a flat face, then the side of a cylinder, and only then the general search.

    The first two are exact to rounding, which the search is not on a curved surface.
    """

    a: Convex
    b: Convex
    distance: Distance
    manifold: Manifold
    normal: Vec3
    blur: float
    """A bound on the error of `normal`, in radians."""

    def __init__(self, shapes: Colliders) -> None:
        self.a, self.b = Convex(shapes.pieces), Convex(shapes.pieces)
        self.distance, self.manifold = Distance(self.a, self.b), Manifold(self.a, self.b)

    @slot
    @kernel
    def collide(self, shapes: Colliders, a: int, b: int, limit: float, patch: Patch) -> None:
        self.a.load(shapes, a, shapes.position[a])
        self.b.load(shapes, b, shapes.position[a])
        self.touch(limit, patch)
        if patch.count > 1:
            patch.thin(limit, min(self.a.reach, self.b.reach))

    @slot
    @kernel
    def touch(self, limit: float, patch: Patch) -> None:
        """Add the points of the two loaded shapes, some of which may lie beyond `limit`."""
        start = patch.count
        self.blur = 1e-6
        if not self._on_a_face(limit, patch):
            patch.count = start
            self.search(limit, patch)

    @kernel
    def separation(self, normal: Vec3) -> float:
        return -self.a.height(normal) - self.b.height(-normal)

    @kernel
    def _face_to_try(self, k: int) -> Vec3:
        """For each shape in turn, the face under the other's centre; then the axes of a box."""
        a, b = self.a, self.b
        if k < 2:
            return a.normal_under(b.centre) if k else -b.normal_under(a.centre)
        shape = a if k < 5 else b
        axis = shape.rotation[k % 3]
        return axis * sign(dot(axis, b.centre - a.centre)) if shape.kind == BOX else ZERO

    @kernel
    def _on_a_face(self, limit: float, patch: Patch) -> bool:
        a, b, start = self.a, self.b, patch.count
        size, gap = min(a.reach, b.reach), -HUGE
        for k in range(8):
            if k == 2 and gap >= 0.0:
                break  # Only in overlap can another face be a shorter way out.
            normal = self._face_to_try(k)
            if dot(normal, normal) > 0.5:
                along = self.separation(normal)
                if along > limit:
                    return True
                if along > gap + 1e-9 * size:
                    gap = along
                    self.normal = normal
        if gap < -0.1 * (a.reach + b.reach):
            return False
        self.manifold.clip(self.normal, limit, patch)
        lowest = patch.lowest_gap(start)
        if patch.count == start or lowest < -SHALLOW * size:
            return False
        parallel = dot(a.feature.normal, b.feature.normal) < -PARALLEL
        return parallel or lowest <= gap + 1e-12 * (a.reach + b.reach)

    @slot
    @kernel
    def search(self, limit: float, patch: Patch) -> None:
        a, b, distance, start = self.a, self.b, self.distance, patch.count
        if not self._on_a_side(limit):
            if not distance.separate(limit + a.radius + b.radius):
                distance.penetrate()
            if ELLIPSOID <= a.kind <= CYLINDER or ELLIPSOID <= b.kind <= CYLINDER:
                self.blur = 1e-4
            self._take(a.radius, b.radius)
        gap, normal, size = distance.gap, distance.normal, min(a.reach, b.reach)
        if gap > limit:
            return
        self.normal = self._nearby_face(normal)
        if a.kind == ELLIPSOID or b.kind == ELLIPSOID:
            # An ellipsoid has a single point for each normal.
            half_gap = self.normal * (0.5 * gap)
            on_a = a.kind == ELLIPSOID
            point = (
                a.support(self.normal) + half_gap if on_a else b.support(-self.normal) - half_gap
            )
            patch.add(point, self.normal, gap)
            return
        self.manifold.clip(self.normal, limit, patch)
        if max(dot(a.feature.normal, normal), -dot(b.feature.normal, normal)) < 1.0 - 1e-12:
            self.manifold.add_lines(normal, gap, patch)
        if abs(patch.lowest_gap(start) - gap) > 0.01 * self.blur * size + 1e-13 * (
            a.reach + b.reach
        ):
            patch.add(distance.witness + normal * (0.5 * gap), normal, gap)

    @kernel
    def _take(self, radius_a: float, radius_b: float) -> None:
        """Turn the result for the cores into that for the surfaces."""
        self.distance.gap -= radius_a + radius_b
        self.distance.witness = self.distance.witness + self.distance.normal * radius_a

    @kernel
    def _on_a_side(self, limit: float) -> bool:
        """Search with each cylinder as the capsule around it, which is the same on its side."""
        a, b, distance = self.a, self.b, self.distance
        kind_a, kind_b, half_a, half_b = a.kind, b.kind, a.half, b.half
        if (kind_a != CYLINDER and kind_b != CYLINDER) or min(kind_a, kind_b) == ELLIPSOID:
            return False
        radius_a, radius_b = _to_capsule(a), _to_capsule(b)
        apart = distance.separate(limit + radius_a + radius_b)
        a.kind, b.kind, a.half, b.half = kind_a, kind_b, half_a, half_b
        self._take(radius_a, radius_b)
        if distance.gap > limit:
            return True
        return apart and self._is_side(a) and self._is_side(b)

    @kernel
    def _is_side(self, shape: Convex) -> bool:
        if shape.kind != CYLINDER:
            return True
        shallow = self.distance.gap >= -SHALLOW * min(shape.half.x, shape.half.z)
        return shallow and abs(dot(shape.rotation.z, self.distance.normal)) < 1e-6

    @kernel
    def _nearby_face(self, normal: Vec3) -> Vec3:
        """The normal of a flat face, if the search came within its own error of it."""
        for k in range(2):
            shape, side = self.a if k else self.b, 1.0 if k else -1.0
            shape.face(normal * side)
            exact = shape.feature.normal * side
            near = dot(exact, normal) > 1.0 - 1e-9
            if near and self.separation(exact) >= self.distance.gap - 1e-13 * shape.reach:
                return exact
        return normal


@kernel
def _to_capsule(shape: Convex) -> float:
    """Shrink a cylinder to its axis, and return the radius around the core."""
    if shape.kind != CYLINDER:
        return shape.radius
    radius = shape.half.x
    shape.kind = CAPSULE
    shape.half = Vec3(0.0, 0.0, shape.half.z)
    return radius
