"""Meshes and prisms, piece by piece.

A piece alone would catch a sliding body on an edge or a face that its neighbour covers. So a
piece's contact counts only if its normal is one of the whole surface. Otherwise the piece offers
the points over one of its outer faces, as a plane would. Those are offers and no more: the body
may lie far behind such a face and yet outside the solid.
"""

from __future__ import annotations

from aero_core.kernels import (
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Floats,
    Ints,
    Record,
    Table,
    Vec3,
    cross,
    dot,
    kernel,
    norm,
    perpendicular,
    slot,
    transposed_times,
)
from aero_plugins.collision.boxes import HUGE, ONES
from aero_plugins.collision.colliders import CONCAVE, Colliders
from aero_plugins.collision.convex import Convex, sign
from aero_plugins.collision.pairs.convex_pair import ConvexPair
from aero_plugins.collision.patch import Patch


class Offers(Table):
    """Rows `start` to `stop` of the patch, their lowest gap, and the piece's true distance."""

    start: Ints
    stop: Ints
    gap: Floats
    distance: Floats


class ConcavePair(Record):
    pair: ConvexPair
    offers: Offers
    both: bool
    """Whether the first shape is concave too."""
    size: float
    rounding: float
    nearest: float
    """The least distance of any piece."""
    nearest_valid: float

    def __init__(self, pair: ConvexPair) -> None:
        self.pair, self.offers = pair, Offers(capacity=16)

    @slot
    @kernel
    def collide(self, shapes: Colliders, a: int, b: int, limit: float, patch: Patch) -> None:
        first, second = self.pair.a, self.pair.b
        first.load(shapes, a, shapes.position[a])
        second.load(shapes, b, shapes.position[a])
        self.both = shapes.kind[a] == CONCAVE
        self.size = min(shapes.reach[a], shapes.reach[b])
        self.rounding = 1e-13 * (shapes.reach[a] + shapes.reach[b])
        self.nearest = HUGE
        self.nearest_valid = HUGE
        self.offers.count = 0
        if self.both:
            centre = first.local(second.position)
            reach = ONES * (second.reach + limit)
            piece = first.pieces().tree.next_in_box(-1, centre - reach, centre + reach)
            while 0 <= piece < len(first.pieces().reach):
                first.select(piece)
                self._against_pieces(limit, patch)
                piece = first.pieces().tree.next_in_box(piece, centre - reach, centre + reach)
        else:
            self._against_pieces(limit, patch)
        self._judge_offers(patch)
        patch.thin(limit, self.size)

    @kernel
    def _against_pieces(self, limit: float, patch: Patch) -> None:
        first, second = self.pair.a, self.pair.b
        low, high = ZERO, ZERO
        for k in range(3):
            axis, along = second.rotation[k], UNIT_X if k == 0 else UNIT_Y if k == 1 else UNIT_Z
            origin = dot(second.position, axis)
            low = low + along * (-first.height(-axis) - origin - limit)
            high = high + along * (first.height(axis) - origin + limit)
        piece = second.pieces().tree.next_in_box(-1, low, high)
        while 0 <= piece < len(second.pieces().reach):
            second.select(piece)
            self._against_piece(limit, patch)
            piece = second.pieces().tree.next_in_box(piece, low, high)

    @kernel
    def _against_piece(self, limit: float, patch: Patch) -> None:
        pair, start = self.pair, patch.count
        pair.touch(limit, patch)
        distance = patch.lowest_gap(start)
        if distance > limit:
            patch.count = start
            return
        self.nearest = min(self.nearest, distance)
        hider = self._hider(start, distance + 1e-9 * self.size + self.rounding, patch)
        if hider == 0.0:
            self.nearest_valid = min(self.nearest_valid, distance)
            return
        patch.count = start
        normal = self._outer_normal(pair.a if hider > 0.0 else pair.b, hider)
        pair.normal = normal
        pair.blur = 1e-6
        pair.manifold.clip(normal, limit, patch)
        if patch.count == start or self._hider(start, HUGE, patch) != 0.0:
            patch.count = start
            return
        for row in range(start, patch.count):
            if patch.gap[row] <= limit:
                self.turn_corner(row, hider, limit + 0.01 * self.size, patch)
        offers, row = self.offers, self.offers.count
        offers.reserve(row + 1)
        offers.start[row] = start
        offers.stop[row] = patch.count
        offers.gap[row] = patch.lowest_gap(start)
        offers.distance[row] = distance
        offers.count = row + 1

    @slot
    @kernel
    def turn_corner(self, row: int, side: float, radius: float, patch: Patch) -> None:
        """Where an offered point is a real corner over the other's face, use that face's normal.

        `side` is 1 if the offer is a's and -1 if it is b's. `radius` covers a step's motion.
        """
        pair, outward = self.pair, patch.normal[row] * side
        owner, other = pair.a if side > 0.0 else pair.b, pair.b if side > 0.0 else pair.a
        facing = other.feature.normal
        if not 0.05 < -dot(facing, outward) < 1.0 - 5e-9:
            return
        corner = patch.point[row] - outward * (0.5 * patch.gap[row])
        gap = dot(corner - other.feature.corner[0], facing)
        if not pair.manifold.is_over(corner, other.feature, facing):
            return
        if not self._is_level(other, self.both, corner - facing * gap, facing, radius, 1.0):
            return
        if not self._is_level(owner, True, corner, outward, radius, 1e-4):
            patch.point[row] = corner - facing * (0.5 * gap)
            patch.normal[row] = facing * -side
            patch.gap[row] = gap

    @kernel
    def _is_level(
        self, shape: Convex, concave: bool, point: Vec3, normal: Vec3, radius: float, slope: float
    ) -> bool:
        """Whether the surface goes on for `radius` around `point`, no steeper than `slope`."""
        spoke, rise = perpendicular(normal) * radius, radius * slope
        for _ in range(4):
            if concave:
                above = shape.local(point + spoke + normal * rise)
                down = transposed_times(shape.rotation, -normal)
                distance, _normal = shape.pieces().cast(above, down, 2.0 * rise)
                if distance < 0.0:
                    return False
            elif not self.pair.manifold.is_over(point + spoke, shape.feature, normal):
                return False
            spoke = cross(normal, spoke)
        return True

    @kernel
    def _hider(self, start: int, ceiling: float, patch: Patch) -> float:
        """Which shape hides the middle of the points up to `ceiling`: 1 a, -1 b, 0 neither."""
        pair, middle, half_gap, count = self.pair, ZERO, ZERO, 0.0
        for row in range(start, patch.count):
            if patch.gap[row] <= ceiling:
                middle, count = middle + patch.point[row], count + 1.0
                half_gap = half_gap + patch.normal[row] * (0.5 * patch.gap[row])
        if count == 0.0:
            return -1.0
        if self.hides(pair.b, (middle + half_gap) / count, -pair.normal, self._inside(pair.a)):
            return -1.0
        if not self.both:
            return 0.0
        on_a = (middle - half_gap) / count
        return 1.0 if self.hides(pair.a, on_a, pair.normal, self._inside(pair.b)) else 0.0

    @kernel
    def _inside(self, shape: Convex) -> Vec3:
        """A point inside a shape. For a closed mesh it lies a little behind the triangle."""
        if shape.is_triangle() and not shape.pieces().two_sided:
            outward = shape.rotation @ shape.pieces().normal[shape.piece]
            return shape.centre - outward * (0.02 * self.size)
        return shape.centre

    @slot
    @kernel
    def hides(self, shape: Convex, point: Vec3, outward: Vec3, viewer: Vec3) -> bool:
        """Whether `outward` is no normal of the whole surface at `point`, seen from `viewer`."""
        pieces, blur = shape.pieces(), self.pair.blur
        p, direction = shape.local(point), transposed_times(shape.rotation, outward)
        one_sided = pieces.thin and not pieces.two_sided
        if one_sided and dot(pieces.normal[shape.piece], direction) < -blur:
            return True
        crack = 1e-3 * self.size + self.rounding
        if pieces.goes_on(shape.piece, p, direction, blur, crack):
            return True
        eye = shape.local(viewer)
        length = norm(p - eye)
        if not pieces.two_sided or length <= crack:
            return False
        blocked_at, _ = pieces.cast(eye, (p - eye) / length, length * (1.0 - 1e-9) - self.rounding)
        return blocked_at >= 0.0

    @kernel
    def _outer_normal(self, shape: Convex, side: float) -> Vec3:
        """From a to b, across the outer face of this piece that separates them best."""
        pair, pieces = self.pair, shape.pieces()
        best, gap = UNIT_Z, -HUGE
        for face in range(pieces.first_face[shape.piece], pieces.first_face[shape.piece + 1]):
            normal = shape.rotation @ pieces.normal[face] * side
            if pieces.two_sided:
                other = self._inside(pair.b if side > 0.0 else pair.a)
                normal = normal * sign(side * dot(other - shape.centre, normal))
            if not pieces.inner[face]:
                along = 0.0 if pieces.thin else pair.separation(normal)
                if along > gap:
                    best, gap = normal, along
        return best

    @kernel
    def _judge_offers(self, patch: Patch) -> None:
        """Drop the offers that claim much more overlap than there is."""
        offers, tolerance = self.offers, 1e-6 * self.size + self.rounding
        floor = min(self.nearest, 0.0)
        if self.nearest_valid > max(self.nearest, 0.0) + tolerance:
            # No true contact explains the nearest piece: the body is sunk. Take the short way out.
            way_out = -HUGE
            for row in range(offers.count):
                if offers.distance[row] <= max(self.nearest, 0.0) + tolerance:
                    way_out = max(way_out, offers.gap[row])
            floor = min(floor, way_out) if way_out > -HUGE else floor
        for row in range(offers.count):
            if offers.gap[row] < 2.0 * floor - tolerance:
                for k in range(offers.start[row], offers.stop[row]):
                    patch.gap[k] = HUGE
