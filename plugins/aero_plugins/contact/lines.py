"""Lines: the directions along which contacts and stops give bounded impulses.

A line with the impulse p has the rate u = base + softness p + J Δv. It is solved when
p = project(p - r u), for any r > 0: then u = 0, or p is at the bound that opposes u.
"""

from __future__ import annotations

import math

from aero_core.kernels import (
    TINY,
    ZERO,
    Floats,
    Ints,
    Table,
    Vec3,
    Vec3s,
    add_at,
    dot,
    each,
    kernel,
    slot,
    times,
    transposed_times,
)
from aero_core.plugin import Bodies, Wrenches

SINGLE, DISC, DISC_SECOND = range(3)
"""A line's kind. The two lines of a disc are consecutive, and share one bound."""


class Bounds(Table):
    kind: Ints
    normal: Ints
    """The line whose impulse, times `upper`, bounds this one's size; or -1."""
    lower: Floats
    upper: Floats
    step: Floats
    """r: about the impulse that changes the line's rate by 1."""

    @kernel
    def bound(self, i: int, p: Floats) -> float:
        upper: float = self.upper[i]
        return upper if self.normal[i] < 0 else upper * max(p[self.normal[i]], 0.0)

    @kernel
    def floor(self, i: int, p: Floats) -> float:
        lower: float = self.lower[i] if self.normal[i] < 0 else -self.bound(i, p)
        return lower

    @kernel
    def projected(self, i: int, p: Floats, rate: float, second_rate: float) -> tuple[float, float]:
        """project(p - r u) for line i, and for the next if the two are a disc."""
        x = p[i] - self.step[i] * rate
        if self.kind[i] == SINGLE:
            return min(max(x, self.floor(i, p)), self.bound(i, p)), 0.0
        y = p[i + 1] - self.step[i] * second_rate
        scale = min(1.0, self.bound(i, p) / (math.sqrt(x * x + y * y) + TINY))
        return scale * x, scale * y

    @slot
    @kernel
    def error(self, start: int, stop: int, p: Floats, rates: Floats) -> float:
        """How far those lines are from solved, as a speed."""
        squares = 0.0
        for i in range(start, stop):
            if self.kind[i] != DISC_SECOND:
                last = i + 1 if self.kind[i] == DISC else i
                x, y = self.projected(i, p, rates[i], rates[last])
                miss = (x - p[i]) ** 2 + ((y - p[last]) ** 2 if last > i else 0.0)
                squares += miss / (self.step[i] * self.step[i])
        return math.sqrt(squares)


class Terms(Wrenches):
    """A line has one term, unless it is a stop of a coupling."""

    on_a: Floats
    on_b: Floats
    """0 for a body that the other does not push, else 1."""

    @kernel
    def rate(self, bodies: Bodies, term: int) -> float:
        a, b = self.body_a[term], self.body_b[term]
        rate = dot(self.linear[term], bodies.velocity[b] - bodies.velocity[a])
        return (
            rate
            + dot(self.angular_a[term], bodies.spin[a])
            + dot(self.angular_b[term], bodies.spin[b])
        )

    @kernel
    def push(self, bodies: Bodies, term: int, impulse: float) -> None:
        a, b = self.body_a[term], self.body_b[term]
        on_a, on_b = self.on_a[term] * impulse, self.on_b[term] * impulse
        add_at(bodies.force, a, self.linear[term] * -on_a)
        add_at(bodies.force, b, self.linear[term] * on_b)
        add_at(bodies.torque, a, self.angular_a[term] * on_a)
        add_at(bodies.torque, b, self.angular_b[term] * on_b)


class Mobility(Table):
    """An upper bound on how each body yields: as if it had no joints."""

    linear: Floats
    angular: Vec3s

    def __init__(self, bodies: Bodies) -> None:
        super().__init__(bodies.count)
        self.linear[:], self.angular.array[:] = bodies.inverse_mass, bodies.inverse_inertia.array
        # A link without mass or inertia yields no more than the bodies that it is tied to allow.
        jointed = bodies.jointed > 0
        self.linear[jointed & (bodies.mass == 0)] = 10 * self.linear.max()
        self.angular.array[jointed[:, None] & (bodies.inertia.array == 0)] = (
            10 * self.angular.array.max()
        )

    @kernel
    def along(self, bodies: Bodies, body: int, linear: Vec3, angular: Vec3) -> float:
        turned = transposed_times(bodies.rotation[body], angular)
        mobility: float = self.linear[body] * dot(linear, linear)
        return mobility + dot(turned, times(self.angular[body], turned))


class Lines(Bounds):
    bodies: Bodies
    mobility: Mobility
    terms: Terms
    first_term: Ints
    last_term: Ints
    source: Ints
    """The row of its contact, or -1 - the row of its stop."""
    base: Floats
    softness: Floats
    impulse: Floats
    applied: Floats
    """The part of `impulse` that `base` already includes."""
    rate: Floats
    diagonal: Floats
    """The rate that a unit impulse gives the line itself, where a solver has measured it."""

    def __init__(self, bodies: Bodies, mobility: Mobility) -> None:
        super().__init__(capacity=256 + 8 * bodies.count)
        self.bodies, self.mobility, self.terms = bodies, mobility, Terms(capacity=self.capacity)

    @kernel
    def clear(self) -> None:
        self.count = 0
        self.terms.count = 0

    @slot
    @kernel
    def add(self, source: int, kind: int, normal: int, upper: float, base: float) -> int:
        """Append a line with no terms yet. Its impulse is at least 0, unless `normal` bounds it."""
        i = self.count
        self.reserve(i + 1)
        self.count += 1
        self.source[i], self.kind[i], self.normal[i] = source, kind, normal
        self.lower[i], self.upper[i], self.base[i] = 0.0, upper, base
        self.first_term[i], self.last_term[i] = self.terms.count, self.terms.count
        self.softness[i], self.impulse[i], self.applied[i], self.diagonal[i] = 0.0, 0.0, 0.0, 0.0
        return i

    @slot
    @kernel
    def add_term(
        self,
        a: int,
        b: int,
        linear: Vec3,
        angular_a: Vec3,
        angular_b: Vec3,
        on_a: float,
        on_b: float,
    ) -> None:
        """Extend the last line."""
        terms, k = self.terms, self.terms.count
        terms.reserve(k + 1)
        terms.count += 1
        self.last_term[self.count - 1] = k + 1
        terms.line[k], terms.body_a[k], terms.body_b[k] = self.count - 1, a, b
        terms.linear[k], terms.angular_a[k], terms.angular_b[k] = linear, angular_a, angular_b
        terms.on_a[k], terms.on_b[k] = on_a, on_b

    @kernel
    def rate_of(self, i: int) -> float:
        """J v of one line, at the velocities in `bodies`."""
        rate = 0.0
        for term in range(self.first_term[i], self.last_term[i]):
            rate += self.terms.rate(self.bodies, term)
        return rate

    @slot
    @kernel
    def rates(self) -> Floats:
        """J v of all lines."""
        rates = self.zeros(self.count)
        for term in each(0, self.terms.count):
            add_at(rates, self.terms.line[term], self.terms.rate(self.bodies, term))
        return rates

    @slot
    @kernel
    def load(self, impulses: Floats) -> None:
        """Put the impulses of all lines, and nothing else, in `bodies`."""
        for body in each(0, self.bodies.count):
            self.bodies.force[body] = ZERO
            self.bodies.torque[body] = ZERO
        for term in each(0, self.terms.count):
            self.terms.push(self.bodies, term, impulses[self.terms.line[term]])

    @slot
    @kernel
    def estimate_steps(self) -> None:
        terms, bodies = self.terms, self.bodies
        yields = self.softness[0 : self.count] + 1e-30
        for k in each(0, terms.count):
            linear = terms.linear[k]
            at_a = self.mobility.along(bodies, terms.body_a[k], linear, terms.angular_a[k])
            at_b = self.mobility.along(bodies, terms.body_b[k], linear, terms.angular_b[k])
            shared = self.last_term[terms.line[k]] - self.first_term[terms.line[k]]
            add_at(yields, terms.line[k], shared * (terms.on_a[k] * at_a + terms.on_b[k] * at_b))
        for i in range(self.count):
            self.step[i] = 1.0 / (
                max(yields[i], yields[i + 1]) if self.kind[i] == DISC else yields[i]
            )
