"""Rows that measure where one anchor lies from the other.

Symbols: r is the lever from a body's centre of mass to its anchor, d the vector from a's anchor
to b's, and c = ω_b×(ω_b×r_b) - ω_a×(ω_a×r_a) the part of d'' that spin alone gives.
"""

from __future__ import annotations

from aero_core.kernels import (
    TINY,
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    Vec3,
    cross,
    dot,
    each,
    in_lanes,
    kernel,
    norm,
    unit,
    where,
)
from aero_core.plugin import Bodies, Rows, RowType


@kernel
def _anchors(rows: Rows, bodies: Bodies, row: int) -> tuple[Vec3, Vec3, Vec3]:
    """r_a, r_b and d."""
    a, b = rows.body_a[row], rows.body_b[row]
    lever_a, lever_b = bodies.lever(a, rows.point_a[row]), bodies.lever(b, rows.point_b[row])
    return lever_a, lever_b, (bodies.position[b] - bodies.position[a]) + (lever_b - lever_a)


@kernel
def _motion(rows: Rows, bodies: Bodies, row: int) -> tuple[Vec3, Vec3, Vec3]:
    """d, d' and c."""
    a, b = rows.body_a[row], rows.body_b[row]
    lever_a, lever_b, offset = _anchors(rows, bodies, row)
    spin_a, spin_b = bodies.spin[a], bodies.spin[b]
    swirl_a, swirl_b = cross(spin_a, lever_a), cross(spin_b, lever_b)
    rate = bodies.velocity[b] + swirl_b - bodies.velocity[a] - swirl_a
    return offset, rate, cross(spin_b, swirl_b) - cross(spin_a, swirl_a)


@kernel
def _along(rows: Rows, row: int, direction: Vec3, lever_a: Vec3, lever_b: Vec3) -> None:
    rows.linear[row] = direction
    rows.angular_a[row] = cross(direction, lever_a)
    rows.angular_b[row] = cross(lever_b, direction)


class Point(RowType):
    """x = d, three rows in world axes. x'' = c."""

    width = 3

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        in_lanes(self._measure, 0, (self.stop - self.start) // 3, rows, bodies)

    @kernel
    def _measure(self, k: int, rows: Rows, bodies: Bodies) -> None:
        row = self.start + 3 * k
        _, _, offset = _anchors(rows, bodies, row)
        rows.value[row], rows.value[row + 1], rows.value[row + 2] = offset.x, offset.y, offset.z

    @kernel
    def linearise(self, rows: Rows, bodies: Bodies) -> None:
        for k in each(0, (self.stop - self.start) // 3):
            row = self.start + 3 * k
            lever_a, lever_b, _ = _anchors(rows, bodies, row)
            _along(rows, row, UNIT_X, lever_a, lever_b)
            _along(rows, row + 1, UNIT_Y, lever_a, lever_b)
            _along(rows, row + 2, UNIT_Z, lever_a, lever_b)

    @kernel
    def curve(self, rows: Rows, bodies: Bodies) -> None:
        for k in each(0, (self.stop - self.start) // 3):
            row = self.start + 3 * k
            _, _, c = _motion(rows, bodies, row)
            rows.bias[row], rows.bias[row + 1], rows.bias[row + 2] = c.x, c.y, c.z


class Slide(RowType):
    """x = n·d, with n = axis_a. x'' = n·c + 2 n'·d' + n''·d."""

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            _, _, offset = _anchors(rows, bodies, row)
            rows.value[row] = dot(bodies.lever(rows.body_a[row], rows.axis_a[row]), offset)

    @kernel
    def linearise(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            lever_a, lever_b, offset = _anchors(rows, bodies, row)
            direction = bodies.lever(rows.body_a[row], rows.axis_a[row])
            _along(rows, row, direction, lever_a + offset, lever_b)

    @kernel
    def curve(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            offset, rate, c = _motion(rows, bodies, row)
            direction, spin = rows.linear[row], bodies.spin[rows.body_a[row]]
            turning = cross(spin, direction)
            rows.bias[row] = (
                dot(direction, c) + 2.0 * dot(turning, rate) + dot(cross(spin, turning), offset)
            )


class Distance(RowType):
    """x = |d|. With n = d / x: x'' = n·c + (|d'|² - (n·d')²) / x."""

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        in_lanes(self._measure, self.start, self.stop, rows, bodies)

    @kernel
    def _measure(self, row: int, rows: Rows, bodies: Bodies) -> None:
        _, _, offset = _anchors(rows, bodies, row)
        rows.value[row] = norm(offset)

    @kernel
    def linearise(self, rows: Rows, bodies: Bodies) -> None:
        in_lanes(self._linearise, self.start, self.stop, rows, bodies)

    @kernel
    def _linearise(self, row: int, rows: Rows, bodies: Bodies) -> None:
        lever_a, lever_b, offset = _anchors(rows, bodies, row)
        length = norm(offset)
        _along(rows, row, where(length > 0.0, unit(offset), UNIT_X), lever_a, lever_b)
        rows.sway[row] = where(length > 0.0, 1.0 / (length + TINY), 0.0)

    @kernel
    def curve(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            _, rate, c = _motion(rows, bodies, row)
            sideways = cross(rows.linear[row], rate)
            rows.bias[row] = dot(rows.linear[row], c) + rows.sway[row] * dot(sideways, sideways)
