"""The points of one pair, and how they are thinned to a few."""

from __future__ import annotations

from aero_core.kernels import (
    ZERO,
    Floats,
    Ints,
    Table,
    Vec3,
    Vec3s,
    cross,
    dot,
    kernel,
    norm,
    perpendicular,
    slot,
    unit,
)
from aero_plugins.collision.boxes import HUGE

_WAITING, _CANDIDATE, _KEPT, _DROPPED = range(4)
_SAME_NORMAL = 0.9999
# A point that stands higher than the lowest counts as if it were this many times nearer in.
_HEIGHT_PENALTY = 200.0
# A later point must be this much better to win, so that rounding decides no tie.
_PREFERENCE = 1.001
_MOST_POINTS = 8


class Patch(Table):
    """Contact points, measured from the first shape's position to keep rounding small."""

    point: Vec3s
    normal: Vec3s
    gap: Floats
    state: Ints

    @kernel
    def add(self, point: Vec3, normal: Vec3, gap: float) -> None:
        row = self.count
        self.reserve(row + 1)
        self.point[row] = point
        self.normal[row] = normal
        self.gap[row] = gap
        self.count = row + 1

    @kernel
    def move(self, row: int, to: int) -> None:
        self.point[to] = self.point[row]
        self.normal[to] = self.normal[row]
        self.gap[to] = self.gap[row]

    @kernel
    def lowest_gap(self, start: int) -> float:
        gap = HUGE
        for row in range(start, self.count):
            gap = min(gap, self.gap[row])
        return gap

    @slot
    @kernel
    def thin(self, limit: float, size: float) -> None:
        """Of the points within `limit`, keep for each normal the few that span the rest.

        `size` is that of the smaller shape. The points keep their order.
        """
        for row in range(self.count):
            self.state[row] = _WAITING if self.gap[row] <= limit else _DROPPED
        kept = 0
        for row in range(self.count):
            if self.state[row] == _WAITING:
                self._choose(row, self._gather(row), size)
            if self.state[row] == _KEPT:
                self.move(row, kept)
                kept += 1
        self.count = kept

    @kernel
    def _gather(self, start: int) -> int:
        """Make candidates of the points with the normal of `start`, and return the deepest."""
        deepest, normal = start, self.normal[start]
        for row in range(start, self.count):
            if self.state[row] == _WAITING and dot(self.normal[row], normal) > _SAME_NORMAL:
                self.state[row] = _CANDIDATE
                if self.gap[row] < self.gap[deepest]:
                    deepest = row
        self.state[start] = _CANDIDATE
        return deepest

    @kernel
    def _choose(self, start: int, deepest: int, size: float) -> None:
        normal, floor, spacing = self.normal[start], self.gap[deepest], 3e-4 * size
        a = self._outermost(start, floor, spacing)
        b = self._widen(start, 1, self.point[a], ZERO, ZERO, floor, spacing)
        self.state[a if b >= 0 else deepest] = _KEPT
        if b >= 0:
            p, q = self.point[a], self.point[b]
            c = self._widen(start, 2, p, q, ZERO, floor, spacing)
            if c >= 0:
                r = self.point[c]
                if dot(cross(q - p, r - p), normal) < 0.0:
                    p, q = q, p
                self._widen(start, 3, p, q, r, floor, spacing)
                self._keep_off_plane(start, p, unit(cross(q - p, r - p)), 0.1 * spacing)
        lowest = HUGE
        for row in range(start, self.count):
            if self.state[row] == _CANDIDATE:
                self.state[row] = _DROPPED
            elif self.state[row] == _KEPT and dot(self.normal[row], normal) > _SAME_NORMAL:
                lowest = min(lowest, self.gap[row])
        if floor < lowest - 1e-6 * size:
            self.state[deepest] = _KEPT

    @kernel
    def _outermost(self, start: int, floor: float, spacing: float) -> int:
        """A corner of the low points, along a direction that is askew to regular shapes."""
        across = perpendicular(self.normal[start])
        direction = across * 0.96 + cross(self.normal[start], across) * 0.28
        best, score = start, -HUGE
        for row in range(start, self.count):
            if self.state[row] == _CANDIDATE:
                along = dot(self.point[row], direction) - _HEIGHT_PENALTY * (self.gap[row] - floor)
                if along > score + spacing:
                    best, score = row, along
        return best

    @kernel
    def _widen(
        self, start: int, corners: int, p: Vec3, q: Vec3, r: Vec3, floor: float, spacing: float
    ) -> int:
        """Keep the candidate farthest outside the point p, line pq or triangle pqr; else -1."""
        normal = self.normal[start]
        past_pq, past_qr, past_rp = unit(cross(q - p, normal)), ZERO, ZERO
        if corners == 3:
            past_qr, past_rp = unit(cross(r - q, normal)), unit(cross(p - r, normal))
        best, score = -1, 0.0
        for row in range(start, self.count):
            if self.state[row] == _CANDIDATE:
                x = self.point[row] - p
                if corners == 1:
                    gain = norm(cross(x, normal))
                elif corners == 2:
                    gain = abs(dot(x, past_pq))
                else:
                    gain = max(dot(x, past_pq), max(dot(x + p - q, past_qr), dot(x, past_rp)))
                if gain > spacing:
                    worth = gain * gain / (gain + _HEIGHT_PENALTY * (self.gap[row] - floor))
                    if worth > score * _PREFERENCE:
                        best, score = row, worth
        if best >= 0:
            self.state[best] = _KEPT
        return best

    @kernel
    def _keep_off_plane(self, start: int, point: Vec3, normal: Vec3, tolerance: float) -> None:
        """Also keep the lowest points of other faces, which may be the next to land."""
        for _ in range(_MOST_POINTS - 5):
            best, gap = -1, HUGE
            for row in range(start, self.count):
                lower = self.state[row] == _CANDIDATE and self.gap[row] < gap - tolerance
                if lower and abs(dot(self.point[row] - point, normal)) > tolerance:
                    best, gap = row, self.gap[row]
            if best < 0:
                return
            self.state[best] = _KEPT
            for row in range(start, self.count):
                twin = norm(self.point[row] - self.point[best]) <= tolerance
                if twin and self.state[row] == _CANDIDATE:
                    self.state[row] = _DROPPED
