"""The stops of joints as lines: limits, dry friction, and drives that meet their target exactly."""

from __future__ import annotations

import math

import numpy as np

from aero_core.kernels import Floats, Ints, Table, kernel, slot
from aero_core.plugin import NO_SERVO, POSITION_SERVO, Axes, Rows, System
from aero_plugins.contact.lines import SINGLE, Lines

LOWER, UPPER, FRICTION, SERVO = range(4)

_LONGEST_MOVE = 0.1
"""How far a servo goes in one step, in rad or m, so that the step can follow it."""


@kernel
def closing_allowed(gap: float, h: float, overlap: float) -> float:
    """The mean speed at which a gap may close in a step. An overlap is undone gently."""
    if gap >= 0.0:
        return gap / h
    depth = max(-gap - overlap, 0.0)
    return -min(depth / h, max(0.1, 20.0 * depth))


class Stops(Table):
    system: System
    axes: Axes
    rows: Rows
    axis: Ints
    kind: Ints
    effort: Floats
    """The last step's mean, along the line."""
    gap: Floats
    """To a limit; or the distance to a servo's target."""
    speed: Floats
    """A servo's speed in this step."""
    mobility: Floats
    lead: Floats
    """The impulse of the step's first stage."""

    saved = ("effort", "mobility", "lead")

    def __init__(self, system: System) -> None:
        self.system, self.axes, self.rows = system, system.axes, system.rows
        axes = self.axes
        has = (
            np.isfinite(axes.lower),
            np.isfinite(axes.upper),
            axes.friction > 0,
            axes.servo != NO_SERVO,
        )
        axis, kind = np.nonzero(np.transpose(has))
        super().__init__(len(axis))
        self.axis[:], self.kind[:] = axis, kind

    @slot
    @kernel
    def measure(self, q: Floats) -> None:
        """Linearise the axes at q, and set the gaps."""
        self.system.linearise_axes(q)
        x = self.axes.sums.values(self.rows)
        for i in range(self.count):
            axis = self.axis[i]
            if self.kind[i] == LOWER:
                self.gap[i] = x[axis] - self.axes.lower[axis]
            else:
                end = self.axes.upper[axis] if self.kind[i] == UPPER else self.axes.target[axis]
                self.gap[i] = end - x[axis]

    @slot
    @kernel
    def aim(self, h: float) -> None:
        """Set each servo's speed. One for a position keeps half of its effort in hand to brake."""
        axes = self.axes
        for i in range(self.count):
            axis, speed = self.axis[i], 0.0
            if self.kind[i] == SERVO:
                speed, x = axes.target[axis], axes.target[axis] - self.gap[i]
                if axes.servo[axis] == POSITION_SERVO:
                    speed = min(abs(self.gap[i]), _LONGEST_MOVE) / h
                    if self.mobility[i] > 0.0 and axes.max_effort[axis] < math.inf:
                        braking = axes.max_effort[axis] * self.mobility[i]
                        speed = min(speed, math.sqrt(braking * abs(self.gap[i])))
                    speed = math.copysign(speed, self.gap[i])
                if axes.max_effort[axis] == math.inf:  # Nothing else would stop it at a limit.
                    speed = min(speed, closing_allowed(axes.upper[axis] - x, h, 0.0))
                    speed = max(speed, -closing_allowed(x - axes.lower[axis], h, 0.0))
            self.speed[i] = speed

    @kernel
    def axis_rates(self) -> Floats:
        """At the velocities in `bodies`."""
        if self.count == 0:
            return self.zeros(0)
        return self.axes.sums.rates(self.rows, self.system.bodies)

    @kernel
    def may_act(self, i: int, rates: Floats, span: float) -> bool:
        """False for an idle limit that these rates do not reach within `span`."""
        opening = rates[self.axis[i]] * (span if self.kind[i] == LOWER else -span)
        idle = self.kind[i] <= UPPER and self.effort[i] == 0.0
        acts: bool = not idle or self.gap[i] + min(opening, 0.0) <= 0.0
        return acts

    @kernel
    def any_overlooked(self, expected: Floats, found: Floats, h: float) -> bool:
        for i in range(self.count):
            if self.may_act(i, found, h) and not self.may_act(i, expected, 2.0 * h):
                return True
        return False

    @slot
    @kernel
    def add_line(self, lines: Lines, i: int, allowed: float, span: float) -> None:
        """A limit may close at the speed `allowed`. Efforts act for the time `span`."""
        axis, kind, sums, rows = self.axis[i], self.kind[i], self.axes.sums, self.rows
        if kind <= UPPER:
            line = lines.add(-1 - i, SINGLE, -1, math.inf, allowed)
        else:
            most = self.axes.friction[axis] if kind == FRICTION else self.axes.max_effort[axis]
            most = most * span if most < math.inf else most
            line = lines.add(-1 - i, SINGLE, -1, most, -self.speed[i])
            lines.lower[line] = -most
        lines.impulse[line] = self.effort[i] * span
        for term in range(sums.first_term[axis], sums.first_term[axis + 1]):
            row, factor = sums.row[term], sums.factor[term] * (-1.0 if kind == UPPER else 1.0)
            angular_a, angular_b = factor * rows.angular_a[row], factor * rows.angular_b[row]
            linear = factor * rows.linear[row]
            lines.add_term(
                rows.body_a[row], rows.body_b[row], linear, angular_a, angular_b, 1.0, 1.0
            )

    @slot
    @kernel
    def publish(self) -> None:
        """Sum the efforts by axis."""
        efforts = self.axes.stop_effort
        efforts[0 : len(efforts)] = 0.0
        for i in range(self.count):
            efforts[self.axis[i]] += -self.effort[i] if self.kind[i] == UPPER else self.effort[i]
