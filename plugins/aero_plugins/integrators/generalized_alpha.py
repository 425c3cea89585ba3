"""The generalized-α method (Chung and Hulbert, 1993), as Arnold and Brüls (2007) state it.

Order 2. It damps modes that are too fast for the step, and hardly touches the others.
"""

from __future__ import annotations

import numbers
from collections.abc import Mapping

from aero_core import InputError
from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, kernel
from aero_core.plugin import System
from aero_plugins.integrators.newton import Implicit, reached

_MOST_GROWTH = 4.0
"""After a step that was shorter by more than this factor, its memory is mostly noise."""


class GeneralizedAlpha(Implicit):
    """Newmark's formulas on a filtered acceleration a, with the joints held at both levels:

        (1 - αm) a₁ + αm a = (1 - αf) v₁' + αf v'
        q₁ = retract(q, h v + h² (1/2 - β) a + h² β a₁)
        v₁ = v + h (1 - γ) a + h γ a₁

    The memory is v', a and h.

    Args:
        spectral_radius: The share of a very fast mode that each step leaves, from 0 to 1.
    """

    order = 2
    lead = 0.5
    spectral_radius: float

    def __init__(self, spectral_radius: float = 0.8) -> None:
        super().__init__()
        self.spectral_radius = spectral_radius
        self._check_radius()

    def check(self, system: System) -> None:
        self._check_radius()  # It may have been set since.

    def _check_radius(self) -> None:
        radius = self.spectral_radius
        if not (isinstance(radius, numbers.Real) and 0 <= radius <= 1):
            raise InputError(f"the spectral radius must be from 0 to 1, not {radius!r}")
        self.spectral_radius = float(radius)

    @kernel
    def recalled(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats, lag: float
    ) -> tuple[Floats, Floats, float]:
        """v', and a as `past` + `lean` v₁'. It stands for v' at t + `lag` h."""
        n = len(v)
        if len(memory) > 0 and h <= _MOST_GROWTH * memory[2 * n]:
            rate = memory[0:n]
            return rate, rate + h / memory[2 * n] * (memory[n : 2 * n] - rate), 0.0
        # A start from a = v' damps, but costs an order if it recurs, as samples can make it do.
        lean = lag if len(memory) > 0 else 0.0
        rate = system.acceleration(t, q, v)
        return rate, (1.0 - lean) * rate, lean

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        n, radius = len(v), self.spectral_radius
        alpha_m, alpha_f = (2.0 * radius - 1.0) / (radius + 1.0), radius / (radius + 1.0)
        gamma = 0.5 + alpha_f - alpha_m
        beta = 0.25 * (gamma + 0.5) * (gamma + 0.5)
        rate, past, lean = self.recalled(system, t, q, v, h, memory, alpha_m - alpha_f)
        # a₁ = known + share v₁', so that v₁ = start + kick v₁' and the step is moved + span v₁.
        known = (alpha_f * rate - alpha_m * past) / (1.0 - alpha_m)
        share = (1.0 - alpha_f - alpha_m * lean) / (1.0 - alpha_m)
        start = v + h * ((1.0 - gamma) * past + gamma * known)
        kick = h * ((1.0 - gamma) * lean + gamma * share)
        span = h * h * ((0.5 - beta) * lean + beta * share) / kick
        moved = h * v + h * h * ((0.5 - beta) * past + beta * known) - span * start
        w = self.stage.solve(system, t + h, q, v, moved, span, start, kick)
        q1 = reached(system, q, moved + span * w)
        v1 = system.hold(q1, w)
        kept = self.zeros(2 * n + 1)
        kept[0:n] = (v1 - start) / kick
        kept[n : 2 * n] = known + share * kept[0:n]
        kept[2 * n] = h
        return q1, v1, kept


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"generalized-alpha": GeneralizedAlpha}
