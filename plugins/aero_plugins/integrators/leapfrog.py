"""The leapfrog method as a time-stepper, implicit in the joints' dampers and springs. Order 2."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, each, kernel, maximum, minimum
from aero_core.plugin import Integrator, System


class Leapfrog(Integrator):
    """Half a step at the old velocity, all of the step's impulses there, and the other half:

        x = retract(q, h v / 2)
        (M + θ h D + h² K / 4) (v₁ - v) = h f(t + h/2, x, w) + h D (w - v) + impulses of contact
        q₁ = retract(x, h v₁ / 2)

    D and K are those of `System.lump`. The velocity w at the half step is foreseen from the two
    steps before, whose mean accelerations are the memory. So a step evaluates the forces once.
    """

    order = 2
    handles_contact = True
    lumps = True
    stability = 1.0

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        n, middle = len(v), system.retract(q, 0.5 * h * v)
        # Redundant rows are redundant only where the joints are shut.
        x = system.project(middle) if system.constraints.size > 0 else middle
        rate = system.zeros(n)
        for i in each(0, len(memory) // 2):
            # The lesser of the two, or 0 if their signs differ, so that no impact is repeated.
            last, before = memory[i], memory[n + i]
            rate[i] = maximum(minimum(last, before), 0.0) + minimum(maximum(last, before), 0.0)
        for _ in range(1 if len(memory) > 0 else 2):
            lead = 0.5 * h * rate
            if system.lumps:
                force = system.force(t + 0.5 * h, x, v + lead)
                rate = system.solve_mass(x, force + system.lump(h) * lead)
            else:
                rate = system.acceleration(t + 0.5 * h, x, v + lead)
        v1 = v + h * rate
        if system.has_contact:  # v₁ meets the joints at q₁, not at x.
            v1 += system.constrain(x, v, v1, h) - system.hold(x, v1)
        if system.lumps:
            system.lump(0.0)
        kept = system.blank(2 * n)
        kept[0:n] = (v1 - v) / h
        kept[n : 2 * n] = memory[0:n] if len(memory) > 0 else kept[0:n]
        return system.retract(middle, 0.5 * h * v1), v1, kept


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"leapfrog": Leapfrog}
