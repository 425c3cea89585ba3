"""The matrices of implicit methods and of Abdula's loop solver, as products with a vector."""

from __future__ import annotations

import numpy as np

from aero_backends.operators.algebra import Dense
from aero_backends.operators.krylov import Operator
from aero_backends.operators.mechanics import Mechanics
from aero_core.kernels import TINY, Floats, each, kernel, max_abs, slot
from aero_core.plugin import Change, Model

_PROBE = 1e-7
"""The size of a finite difference, relative to 1 m or to the largest speed."""


class LoopMatrix(Operator):
    """J M⁻¹ Jᵀ of the loops' rows, with the tree's joints held: a Schur complement."""

    system: Mechanics

    def __init__(self, system: Mechanics) -> None:
        self.system = system

    @kernel
    def apply(self, x: Floats) -> Floats:
        q = self.system.factored
        return self.system.past_tree(q, self.system.times(q, self.system.yielding(q, x)))


class ImplicitMatrix(Operator):
    """1 + P M⁻¹ (c D + k K), where P holds the joints.

    Only the stiff forces move its eigenvalues from 1, so GMRES needs about as many products as
    there are stiff modes, and no matrix is ever formed.
    """

    system: Mechanics
    change: Change
    any_derivative: bool
    t: float
    q: Floats
    v: Floats
    c: float
    k: float
    base: Floats
    """The force at (t, q, v), of the laws that give no derivative."""

    def __init__(self, system: Mechanics) -> None:
        self.system = system
        self.change = Change(system.bodies.count)
        self.any_derivative = any(law.gives_derivative for law in system.laws)
        self.q = np.zeros(len(system.placed))
        self.v, self.base = np.zeros(system.size), np.zeros(system.size)

    @kernel
    def underived_force(self, q: Floats, v: Floats) -> Floats:
        self.system.skips_derivable = True
        f = self.system.force(self.t, q, v)
        self.system.skips_derivable = False
        return f

    @slot
    @kernel
    def solve(self, t: float, q: Floats, v: Floats, c: float, k: float, free: Floats) -> Floats:
        self.t, self.c, self.k = t, c, k
        self.q[0 : len(q)] = q
        self.v[0 : len(v)] = v
        self.base[0 : len(v)] = self.underived_force(q, v)
        return self.gmres(self.system.hold(q, free), 1e-6, min(len(v), 60))

    @kernel
    def apply(self, x: Floats) -> Floats:
        system, q, v = self.system, self.q, self.v
        probe = _PROBE / (max(self.k, self.c / (1.0 + max_abs(v))) * max_abs(x) + TINY)
        probed = self.underived_force(system.retract(q, probe * self.k * x), v + probe * self.c * x)
        change = (probed - self.base) / probe
        if self.any_derivative:
            change += self.given_change(x)
        return x - system.hold(q, system.solve_mass(q, change))

    @slot
    @kernel
    def given_change(self, x: Floats) -> Floats:
        system, bodies = self.system, self.system.bodies
        system.move(self.q, x)
        for i in each(0, bodies.count):
            self.change.shift[i] = self.k * bodies.velocity[i]
            self.change.turn[i] = self.k * bodies.spin[i]
            self.change.velocity[i] = self.c * bodies.velocity[i]
            self.change.spin[i] = self.c * bodies.spin[i]
        system.set_twists(self.v)
        system.clear_loads()
        for k in range(len(system.laws)):
            if system.laws[k].gives_derivative and system.acts(system.laws[k]):
                system.laws[k].derivative(bodies, self.t, self.change)
        return system.gather()


class Solving(Mechanics):
    """`Mechanics` with the two matrices above, which refer back to it."""

    implicit: ImplicitMatrix

    def __init__(self, model: Model, q_size: int, v_size: int, dense: Dense) -> None:
        super().__init__(model, q_size, v_size, dense)
        self.loops = LoopMatrix(self)
        self.implicit = ImplicitMatrix(self)

    @kernel
    def solve_implicit(
        self, t: float, q: Floats, v: Floats, c: float, k: float, free: Floats
    ) -> Floats:
        return self.implicit.solve(t, q, v, c, k, free)
