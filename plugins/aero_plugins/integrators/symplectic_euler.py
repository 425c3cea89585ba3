"""Symplectic (semi-implicit) Euler. Order 1."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, kernel
from aero_core.plugin import Integrator, System


class SymplecticEuler(Integrator):
    """The velocity moves first, and the position moves with the new velocity."""

    order = 1
    lead = 1.0

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        v1 = v + h * system.acceleration(t, q, v)
        return system.retract(q, h * v1), v1, memory


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"symplectic-euler": SymplecticEuler}
