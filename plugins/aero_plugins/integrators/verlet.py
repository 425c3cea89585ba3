"""Störmer-Verlet with constraints: RATTLE (Andersen, 1983). Order 2, symmetric."""

from __future__ import annotations

import math
from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, kernel, max_abs
from aero_core.plugin import Integrator, System

_FORCE_ITERATIONS = 10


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

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        kick = 0.5 * h * system.solve_mass(q, system.force(t, q, v))
        half, change = v + kick, system.zeros(len(v))
        q1, gap, unsettled = q, math.inf, system.uses_velocity
        for iteration in range(system.max_iterations + _FORCE_ITERATIONS):
            if unsettled:
                change = 0.5 * h * system.solve_mass(q, system.force(t, q, half)) - kick
                kick += change
                unsettled = (
                    max_abs(change) > 1e-13 * max_abs(half) and iteration < _FORCE_ITERATIONS
                )
            q1 = system.retract(q, h * half)
            gaps = system.gaps(q1)
            gap = max_abs(gaps)
            shut = gap <= system.gap_tolerance or (
                not system.exact and iteration >= system.max_iterations
            )
            if (shut and not unsettled) or gap > 1e6:
                break
            half += system.solve(q, change, gaps / -h)
            change *= 0.0
        system.failed = system.exact and 1000.0 * system.gap_tolerance < gap < math.inf
        v1 = half + 0.5 * h * system.solve_mass(q1, system.force(t + h, q1, half))
        return q1, system.hold(q1, v1), memory


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"verlet": Verlet}
