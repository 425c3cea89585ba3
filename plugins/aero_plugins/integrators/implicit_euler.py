"""The implicit (backward) Euler method. Order 1; it damps every fast mode."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, kernel
from aero_core.plugin import System
from aero_plugins.integrators.newton import Implicit, reached


class ImplicitEuler(Implicit):
    """v₁ = v + h v'(t + h, q₁, v₁) and q₁ = retract(q, h v₁)."""

    order = 1
    lead = 1.0

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        v1 = self.stage.solve(system, t + h, q, v, self.zeros(len(v)), h, v, h)
        q1 = reached(system, q, h * v1)
        return q1, system.hold(q1, v1), memory


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"implicit-euler": ImplicitEuler}
