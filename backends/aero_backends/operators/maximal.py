"""Maximal coordinates: every body has six of its own, and every joint is a constraint.

q holds all centres of mass and then all quaternions. v holds their velocities, then the angular
velocities in principal axes, which makes M diagonal and constant, then the force laws' state.
"""

from __future__ import annotations

import numpy as np

from aero_backends.operators.algebra import REGULARISATION, Dense, MaximalMultipliers
from aero_backends.operators.implicit import Solving
from aero_backends.operators.jacobian import Jacobian
from aero_backends.operators.turning import turn_between, turn_rate, turned
from aero_core.kernels import (
    Floats,
    Quat,
    Vec3s,
    as_quats,
    as_vec3s,
    conjugate,
    cross,
    each,
    kernel,
    matrix_of,
    rotate,
    times,
    transposed_times,
)
from aero_core.plugin import Model


class MaximalSystem(Solving):
    direct: MaximalMultipliers
    jacobian: Jacobian

    def __init__(self, model: Model, dense: type[Dense], direct: type[MaximalMultipliers]) -> None:
        bodies = model.bodies
        super().__init__(model, 7 * bodies.count, 6 * bodies.count, dense())
        inverse_mass = np.ones(self.size)
        inverse_mass[: self.first_state] = np.append(
            np.repeat(bodies.inverse_mass, 3), bodies.inverse_inertia.array
        )
        self.body_of[: self.first_state] = np.tile(np.repeat(np.arange(bodies.count), 3), 2)
        turning = bodies.inertia.array[bodies.inverse_inertia.array.any(axis=1)]
        self.uses_velocity |= bool(np.ptp(turning, axis=1).any())
        self.jacobian = direct.jacobian_type(self.constraints, self.rows, bodies, inverse_mass)
        closes = self.in_loop > 0
        mechanism = self.jacobian.mechanisms()
        chosen = ~closes if self.iterative else np.ones_like(closes)
        share = np.where(np.isin(mechanism, mechanism[closes & chosen]), REGULARISATION, 0.0)
        self.direct = direct(self.jacobian, chosen, share)

    def coordinates_of_bodies(self) -> tuple[Floats, Floats]:
        bodies = self.bodies
        spin = Vec3s.zeros(bodies.count)
        for i in each(0, bodies.count):
            spin[i] = rotate(conjugate(bodies.orientation[i]), bodies.spin[i])
        v = np.zeros(self.size)
        v[: self.first_state] = np.append(bodies.velocity.array, spin.array)
        q = np.append(bodies.position.array, bodies.orientation.array)
        self.placed[:] = np.nan
        return q, v

    @kernel
    def set_poses(self, q: Floats) -> None:
        bodies, n = self.bodies, self.bodies.count
        positions, orientations = as_vec3s(q[0 : 3 * n]), as_quats(q[3 * n : 7 * n])
        for i in each(0, n):
            orientation: Quat = orientations[i]
            bodies.position[i] = positions[i]
            bodies.orientation[i] = orientation
            bodies.rotation[i] = matrix_of(orientation)

    @kernel
    def set_twists(self, v: Floats) -> None:
        bodies, n = self.bodies, self.bodies.count
        parts = as_vec3s(v[0 : 6 * n])
        for i in each(0, n):
            bodies.velocity[i] = parts[i]
            bodies.spin[i] = bodies.rotation[i] @ parts[n + i]

    @kernel
    def gather(self) -> Floats:
        bodies, n = self.bodies, self.bodies.count
        f = self.zeros(self.size)
        parts = as_vec3s(f[0 : 6 * n])
        for i in each(0, n):
            parts[i] = bodies.force[i]
            parts[n + i] = transposed_times(bodies.rotation[i], bodies.torque[i])
        return f

    @kernel
    def gather_with_inertia(self, v: Floats) -> Floats:
        """Euler's equations: I ω' = τ - ω × I ω."""
        f, n = self.gather(), self.bodies.count
        if self.uses_velocity:
            torques, spins = as_vec3s(f[3 * n : 6 * n]), as_vec3s(v[3 * n : 6 * n])
            for i in each(0, n):
                spin = spins[i]
                torques[i] = torques[i] - cross(spin, times(self.bodies.inertia[i], spin))
        return f

    @kernel
    def solve_mass(self, q: Floats, f: Floats) -> Floats:
        return self.jacobian.inverse_mass * f

    @kernel
    def retract(self, q: Floats, step: Floats) -> Floats:
        n = self.bodies.count
        moved = self.zeros(7 * n)
        moved[0 : 3 * n] = q[0 : 3 * n] + step[0 : 3 * n]
        before, after = as_quats(q[3 * n : 7 * n]), as_quats(moved[3 * n : 7 * n])
        turns = as_vec3s(step[3 * n : 6 * n])
        for i in each(0, n):
            after[i] = turned(before[i], turns[i])
        return moved

    @kernel
    def difference(self, q: Floats, q1: Floats) -> Floats:
        n = self.bodies.count
        step = self.zeros(self.size)
        step[0 : 3 * n] = q1[0 : 3 * n] - q[0 : 3 * n]
        before, after = as_quats(q[3 * n : 7 * n]), as_quats(q1[3 * n : 7 * n])
        turns = as_vec3s(step[3 * n : 6 * n])
        for i in each(0, n):
            turns[i] = turn_between(before[i], after[i])
        return step

    @kernel
    def dexpinv(self, step: Floats, v: Floats) -> Floats:
        n = self.bodies.count
        rate = v.copy()
        turns, spins = as_vec3s(step[3 * n : 6 * n]), as_vec3s(rate[3 * n : 6 * n])
        for i in each(0, n):
            spins[i] = turn_rate(turns[i], spins[i])
        return rate

    @kernel
    def bias(self, q: Floats, v: Floats) -> Floats:
        return self.curvature(q, v)

    @kernel
    def factor(self, q: Floats) -> None:
        self.linearise(q)
        self.jacobian.update(self.rows, self.bodies)
        self.direct.factor()

    @kernel
    def times(self, q: Floats, v: Floats) -> Floats:
        return self.jacobian.times(v)

    @kernel
    def yielding(self, q: Floats, multipliers: Floats) -> Floats:
        change = self.jacobian.transposed(multipliers)
        change *= self.jacobian.inverse_mass
        return change

    @kernel
    def add_tension(self, t: float, q: Floats, v: Floats) -> None:
        if self.knows_tension:
            self.linearise(q)
            self.tautness.add_efforts(self.constraints, self.tension)
        elif self.constraints.size > 0:
            self.loaded_acceleration(t, q, v, False)
            self.tautness.add_efforts(self.constraints, self.multipliers)

    @kernel
    def accelerate(self, t: float, q: Floats, v: Floats) -> None:
        self.move(q, self.loaded_acceleration(t, q, v, self.has_contact))
