"""From pairs that may touch to their contact points."""

from __future__ import annotations

import math

import numpy as np

from aero_core.kernels import UNIT_Z, Floats, Ints, Record, Table, Vec3, dot, kernel, slot
from aero_core.plugin import ContactPoints
from aero_plugins.collision.colliders import (
    BOX,
    CAPSULE,
    CONCAVE,
    CYLINDER,
    HOLLOW,
    PLANE,
    SPHERE,
    Colliders,
)
from aero_plugins.collision.pairs.box_pair import BoxPair
from aero_plugins.collision.pairs.concave import ConcavePair
from aero_plugins.collision.pairs.convex_pair import ConvexPair
from aero_plugins.collision.pairs.rounded import RoundedPair
from aero_plugins.collision.pairs.unbounded import UnboundedPair
from aero_plugins.collision.patch import Patch


class Pairs(Table):
    """Pairs of colliders, with first < second."""

    first: Ints
    second: Ints
    spare_first: Ints
    spare_second: Ints

    @kernel
    def add(self, a: int, b: int) -> None:
        row = self.count
        self.reserve(row + 1)
        self.first[row] = min(a, b)
        self.second[row] = max(a, b)
        self.count = row + 1


@kernel
def _sort_by(key: Ints, rest: Ints, to_key: Ints, to_rest: Ints, count: int, starts: Ints) -> None:
    """A stable counting sort."""
    for k in range(len(starts)):
        starts[k] = 0
    for row in range(count):
        starts[key[row] + 1] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    for row in range(count):
        place = starts[key[row]]
        starts[key[row]] = place + 1
        to_key[place] = key[row]
        to_rest[place] = rest[row]


@kernel
def _report(found: ContactPoints, a: int, b: int, point: Vec3, normal: Vec3, gap: float) -> None:
    """Add a point whose normal leads from a to b. There must be room for it."""
    row = found.count
    found.first[row] = min(a, b)
    found.second[row] = max(a, b)
    found.point[row] = point
    found.normal[row] = normal if a < b else -normal
    found.gap[row] = gap
    found.count = row + 1


class NarrowPhase(Record):
    shapes: Colliders
    pairs: Pairs
    starts: Ints
    patch: Patch
    rounded: RoundedPair
    boxes: BoxPair
    convex: ConvexPair
    concave: ConcavePair
    unbounded: UnboundedPair

    def __init__(self, shapes: Colliders) -> None:
        self.shapes = shapes
        self.pairs = Pairs(capacity=64 + 4 * shapes.count)
        self.starts = np.zeros(shapes.count + 1, dtype=np.int64)
        self.patch = Patch(capacity=64)
        self.rounded, self.boxes, self.convex = RoundedPair(), BoxPair(), ConvexPair(shapes)
        self.concave, self.unbounded = ConcavePair(self.convex), UnboundedPair(shapes)

    @kernel
    def sort_pairs(self) -> None:
        p = self.pairs
        _sort_by(p.second, p.first, p.spare_second, p.spare_first, p.count, self.starts)
        _sort_by(p.spare_first, p.spare_second, p.first, p.second, p.count, self.starts)

    @slot
    @kernel
    def collide(self, margin: Floats, found: ContactPoints) -> None:
        """Fill `found` from the sorted pairs. Pairs that are too far apart change nothing."""
        shapes, first, second = self.shapes, self.pairs.first, self.pairs.second
        kind, position, radius = shapes.kind, shapes.position, shapes.radius
        found.count = 0
        for row in range(self.pairs.count):
            a, b = first[row], second[row]
            if kind[a] > kind[b]:
                a, b = b, a
            limit = margin[a] + margin[b]
            if kind[b] == SPHERE:
                apart = position[b] - position[a]
                distance = math.sqrt(dot(apart, apart))
                gap = distance - (radius[a] + radius[b])
                normal = apart / distance if distance > 1e-100 else UNIT_Z
            elif kind[a] == SPHERE and kind[b] == PLANE:
                normal = -shapes.rotation[b].z
                gap = dot(position[b] - position[a], normal) - radius[a]
            else:
                if shapes.bounds_meet(a, b, limit):
                    self._collide_pair(a, b, limit, found)
                continue
            if gap <= limit:
                found.reserve(found.count + 1)
                _report(found, a, b, position[a] + normal * (radius[a] + 0.5 * gap), normal, gap)

    @kernel
    def _collide_pair(self, a: int, b: int, limit: float, found: ContactPoints) -> None:
        shapes, patch = self.shapes, self.patch
        low, high = shapes.kind[a], shapes.kind[b]
        patch.count = 0
        if high == HOLLOW:
            self.unbounded.in_hollow(shapes, a, b, limit, patch)
        elif high == PLANE:
            self.unbounded.on_plane(shapes, a, b, limit, patch)
        elif high == CONCAVE:
            if low == CONCAVE and shapes.reach[a] > shapes.reach[b]:
                a, b = b, a
            self.concave.collide(shapes, a, b, limit, patch)
        elif high == CAPSULE:
            self.rounded.capsules(shapes, a, b, patch)
        elif low == SPHERE and CYLINDER <= high <= BOX:
            self.rounded.sphere_on_solid(shapes, a, b, patch)
        elif low != BOX or high != BOX or not self.boxes.collide(shapes, a, b, limit, patch):
            self.convex.collide(shapes, a, b, limit, patch)
        found.reserve(found.count + patch.count)
        origin = shapes.position[a]
        for k in range(patch.count):
            if patch.gap[k] <= limit:
                _report(found, a, b, origin + patch.point[k], patch.normal[k], patch.gap[k])
