"""Störmer-Verlet with constraints: RATTLE (Andersen, 1983). Order 2, symmetric."""

from __future__ import annotations

import math
from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, kernel, max_abs
from aero_core.plugin import Integrator, System

_FORCE_UPDATES = 3
"""Each update of u inside a gains a factor of about ω h, so three leave no drift worth having."""
_MOST_UPDATES = 16


class Verlet(Integrator):
    """With a = M⁻¹ f and the velocity u at the half step:

        u  = v + h/2 a(t, q, u) + M⁻¹ Jᵀ λ       so that gaps(q₁) = 0
        q₁ = retract(q, h u)
        v₁ = u + h/2 a(t + h, q₁, u) + M⁻¹ J₁ᵀ μ   so that J₁ v₁ = 0

    One iteration finds both λ and the u inside a, which keeps the method symmetric when forces
    depend on velocity, as the gyroscopic term does.
    """

    order = 2
    holds_joints = True
    last_impulse = 0.5

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        kick = 0.5 * h * system.solve_mass(q, system.force(t, q, v))
        half, change = v + kick, system.zeros(len(v))
        updates = _FORCE_UPDATES + int(system.constraints.size > 0) if system.uses_velocity else 0
        shut = 10.0 * system.gap_tolerance
        q1, kept, first, gap = q, half, 0.0, math.inf
        for iteration in range(_MOST_UPDATES + system.max_iterations):
            if iteration < updates:
                change = 0.5 * h * system.solve_mass(q, system.force(t, q, half)) - kick
                kick += change
                left, speed = max_abs(change), max_abs(half)
                updates = updates if left > 1e-14 * speed else iteration
                if iteration + 1 == updates < _MOST_UPDATES and left > 1e-5 * speed + 1e-12:
                    updates += 1  # A stiff damper converges slowly.
            if iteration < updates and system.constraints.size == 0:
                half += change
                continue
            trial = system.retract(q, h * half)
            gaps = system.gaps(trial)
            size = max_abs(gaps)
            stalled = size >= gap or iteration > updates + system.max_iterations
            if (iteration > updates and stalled) or size > max(2.0 * gap, first, shut):
                half = kept
                break
            q1, kept, gap, first = trial, half, size, max(first, size)
            if gap <= shut and iteration >= updates:
                break
            free = change if iteration < updates else 0.0 * change
            if iteration == 0:
                half = half + system.solve(q, free, gaps / -h)
            else:  # What is left is small already.
                half = half + system.solve_roughly(q, free, gaps / -h)
        if shut < gap < math.inf:
            # From a singular pose, J(q) cannot shut all gaps; the Jacobian at the end may.
            system.failed = system.exact and gap > max(1e-3 * first, 1e4 * system.gap_tolerance)
            q1 = system.project(q1)
        v1 = half + 0.5 * h * system.solve_mass(q1, system.force(t + h, q1, half))
        return q1, system.hold(q1, v1), memory


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"verlet": Verlet}
