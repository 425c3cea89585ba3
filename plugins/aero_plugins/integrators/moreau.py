"""Moreau's midpoint time-stepper (1988). Order 1."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, kernel
from aero_core.plugin import Integrator, System


class Moreau(Integrator):
    """Half a step at the old velocity, all of the step's impulses there, and the other half.

    It locates no impact: one that is due within a step is among that step's impulses.
    """

    order = 1
    handles_contact = True
    lead = 0.5

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        # Redundant rows are redundant only where the joints are shut.
        middle = system.project(system.retract(q, 0.5 * h * v))
        free = v + h * system.solve_mass(middle, system.force(t + 0.5 * h, middle, v))
        v1 = system.constrain(middle, v, free, h)
        return system.retract(middle, 0.5 * h * v1), v1, memory


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"moreau": Moreau}
