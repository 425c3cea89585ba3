"""The constraints' Jacobian in maximal coordinates."""

from __future__ import annotations

import numpy as np

from aero_core.kernels import (
    Floats,
    Ints,
    Record,
    Vec3s,
    add_at,
    as_vec3s,
    dot,
    each,
    kernel,
    slot,
    transposed_times,
)
from aero_core.plugin import Bodies, Rows, Sums


class Jacobian(Record):
    """J at one pose, term by term of the constraints, with angular parts in body axes."""

    size: int
    body_count: int
    inverse_mass: Floats
    """The diagonal of M⁻¹."""
    sums: Sums
    body_a: Ints
    body_b: Ints
    linear: Vec3s
    angular_a: Vec3s
    angular_b: Vec3s

    def __init__(self, sums: Sums, rows: Rows, bodies: Bodies, inverse_mass: Floats) -> None:
        self.size = sums.size
        self.body_count = bodies.count
        self.inverse_mass = inverse_mass
        self.mechanism_of = bodies.mechanism
        self.sums = sums
        self.body_a, self.body_b = rows.body_a[sums.row], rows.body_b[sums.row]
        self.linear, self.angular_a, self.angular_b = (Vec3s.zeros(len(sums.row)) for _ in range(3))

    def mechanisms(self) -> Ints:
        """The mechanism of each constraint; -1 if it holds nothing that can move."""
        found = np.full(self.size, -1)
        for ends in (self.body_a, self.body_b):
            np.maximum.at(found, self.sums.target, self.mechanism_of[ends])
        return found

    def pattern(self) -> tuple[Ints, Ints]:
        """The constraint and the entry of v that each of `entries` belongs to."""
        a, b = 3 * self.body_a[:, None] + np.arange(3), 3 * self.body_b[:, None] + np.arange(3)
        angular = 3 * self.body_count
        columns = np.hstack([a, b, a + angular, b + angular])
        return np.repeat(self.sums.target, 12), columns.ravel()

    def entries(self) -> Floats:
        linear = self.linear.array
        return np.hstack([-linear, linear, self.angular_a.array, self.angular_b.array]).ravel()

    @slot
    @kernel
    def update(self, rows: Rows, bodies: Bodies) -> None:
        for term in each(0, len(self.body_a)):
            row, factor = self.sums.row[term], self.sums.factor[term]
            turn_a, turn_b = bodies.rotation[self.body_a[term]], bodies.rotation[self.body_b[term]]
            self.linear[term] = factor * rows.linear[row]
            self.angular_a[term] = factor * transposed_times(turn_a, rows.angular_a[row])
            self.angular_b[term] = factor * transposed_times(turn_b, rows.angular_b[row])

    @kernel
    def times(self, v: Floats) -> Floats:
        result = self.zeros(self.size)
        parts, angular = as_vec3s(v[0 : 6 * self.body_count]), self.body_count
        for term in each(0, len(self.body_a)):
            a, b = self.body_a[term], self.body_b[term]
            rate = dot(self.linear[term], parts[b] - parts[a])
            rate += dot(self.angular_a[term], parts[angular + a])
            rate += dot(self.angular_b[term], parts[angular + b])
            add_at(result, self.sums.target[term], rate)
        return result

    @kernel
    def transposed(self, multipliers: Floats) -> Floats:
        result = self.zeros(len(self.inverse_mass))
        parts, angular = as_vec3s(result[0 : 6 * self.body_count]), self.body_count
        for term in each(0, len(self.body_a)):
            a, b = self.body_a[term], self.body_b[term]
            multiplier = multipliers[self.sums.target[term]]
            force = multiplier * self.linear[term]
            add_at(parts, a, -force)
            add_at(parts, b, force)
            add_at(parts, angular + a, multiplier * self.angular_a[term])
            add_at(parts, angular + b, multiplier * self.angular_b[term])
        return result
