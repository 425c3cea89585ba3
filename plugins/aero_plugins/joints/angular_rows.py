"""Rows that measure how one frame is turned from the other.

Symbols: u is `axis_a` and w is `axis_b`, in world axes. Each row's rate is n·(ω_b - ω_a).
"""

from __future__ import annotations

import math

from aero_core.kernels import (
    Vec3,
    atan2,
    conjugate,
    cross,
    dot,
    each,
    floor,
    kernel,
    norm,
    quat_log,
    rotate,
    unit,
)
from aero_core.plugin import Bodies, Rows, RowType


@kernel
def _directions(rows: Rows, bodies: Bodies, row: int) -> tuple[Vec3, Vec3]:
    """u and w."""
    u = bodies.lever(rows.body_a[row], rows.axis_a[row])
    return u, bodies.lever(rows.body_b[row], rows.axis_b[row])


@kernel
def _about(rows: Rows, row: int, n: Vec3) -> None:
    rows.angular_a[row] = -n
    rows.angular_b[row] = n


@kernel
def _relative_turn(rows: Rows, bodies: Bodies, row: int) -> Vec3:
    """The rotation vector from a's joint frame to b's, in world axes."""
    frame_a = bodies.orientation[rows.body_a[row]] * rows.frame_a[row]
    frame_b = bodies.orientation[rows.body_b[row]] * rows.frame_b[row]
    return rotate(frame_a, quat_log(conjugate(frame_a) * frame_b))


class Perpendicular(RowType):
    """x = u·w, so n = w×u. x'' = u''·w + 2 u'·w' + u·w''."""

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            u, w = _directions(rows, bodies, row)
            rows.value[row] = dot(u, w)

    @kernel
    def linearise(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            u, w = _directions(rows, bodies, row)
            _about(rows, row, cross(w, u))

    @kernel
    def curve(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            u, w = _directions(rows, bodies, row)
            spin_a, spin_b = bodies.spin[rows.body_a[row]], bodies.spin[rows.body_b[row]]
            du, dw = cross(spin_a, u), cross(spin_b, w)
            rows.bias[row] = (
                dot(cross(spin_a, du), w) + 2.0 * dot(du, dw) + dot(u, cross(spin_b, dw))
            )


class _AboutAxis(RowType):
    """Rows with n = u, for which x'' = (ω_a×u)·ω_b."""

    @kernel
    def linearise(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            _about(rows, row, bodies.lever(rows.body_a[row], rows.axis_a[row]))

    @kernel
    def curve(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            spin_a, spin_b = bodies.spin[rows.body_a[row]], bodies.spin[rows.body_b[row]]
            rows.bias[row] = dot(cross(spin_a, rows.angular_b[row]), spin_b)


class Angle(_AboutAxis):
    """The angle about u from `across_a` to w, counted through whole turns. Needs u ⟂ w."""

    winds = True

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            u, w = _directions(rows, bodies, row)
            zero = bodies.lever(rows.body_a[row], rows.across_a[row])
            angle = atan2(dot(cross(u, zero), w), dot(zero, w))
            rows.value[row] = angle + math.tau * floor((rows.last[row] - angle) / math.tau + 0.5)


class Turn(_AboutAxis):
    """The part along u of the rotation vector between the frames.

    Its rate is exact where that vector is zero. Elsewhere it is the relative angular velocity
    along u, which is what a damper, or a spring that is equal on all three axes, acts on.
    """

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            u = bodies.lever(rows.body_a[row], rows.axis_a[row])
            rows.value[row] = dot(u, _relative_turn(rows, bodies, row))


class WholeAngle(RowType):
    """The length of the rotation vector between the frames, with n along it. Only for stops."""

    @kernel
    def measure(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            rows.value[row] = norm(_relative_turn(rows, bodies, row))

    @kernel
    def linearise(self, rows: Rows, bodies: Bodies) -> None:
        for row in each(self.start, self.stop):
            _about(rows, row, unit(_relative_turn(rows, bodies, row)))
