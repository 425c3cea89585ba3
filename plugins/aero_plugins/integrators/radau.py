"""Radau IIA through scipy's `solve_ivp`. Order 5, adaptive, for stiff forces. It runs in Python."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from aero_core import SetupError
from aero_core.hooks import hookimpl, require
from aero_core.kernels import Floats, max_abs
from aero_core.plugin import Integrator, System

_TIGHTEST = 100 * float(np.finfo(float).eps)
"""The least relative tolerance that scipy takes."""


class _NotFinite(Exception):
    """Ends a try whose forces are no numbers, of which scipy would make a ValueError."""


class _Chart:
    """The motion near q as an ordinary differential equation in y = (displacement from q, v)."""

    terminal = True

    def __init__(self, system: System, q: Floats) -> None:
        self.system, self.q = system, q
        self.probe = np.cos(np.arange(system.size))

    def state(self, y: Floats) -> tuple[Floats, Floats]:
        moved, v = np.array(y).reshape(2, -1)
        return self.system.retract(self.q, moved), v

    def rate(self, t: float, y: Floats) -> Floats:
        q, v = self.state(y)
        turning = self.system.dexpinv(y[: len(v)].copy(), v)
        rate = np.concatenate([turning, self.system.acceleration(t, q, v)])
        if not np.isfinite(rate).all():
            raise _NotFinite
        return rate

    def __call__(self, t: float, y: Floats) -> float:
        """The event that ends the chart, which is singular at a whole turn: about a radian."""
        bent = self.system.dexpinv(y[: len(self.probe)].copy(), self.probe)
        return max_abs(bent - self.probe) - 0.5


class Radau(Integrator):
    """Within each of the driver's steps scipy takes its own, so no error is left to report.

    The memory is the length of scipy's next step.
    """

    order = 5
    error_order = 4
    stability = math.inf
    lead = 0.5

    def check(self, system: System) -> None:
        if not system.adaptive:
            raise SetupError("the integrator 'radau' chooses its own steps, so it must be adaptive")

    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        error, done = np.zeros(len(v)), 0.0
        inner = float(memory[0]) if len(memory) else h
        while done < h:
            chart = _Chart(system, q)
            found = _solved(chart, t, done, h, v, inner)
            if found is None:
                error += math.inf
                break
            # At an event, the last point is interpolated and less exact than the one before.
            last = -2 if found.status == 1 and len(found.t) > 2 else -1
            (q, v), done = chart.state(found.y[:, last]), found.t[last]
            inner = 2.0 * np.diff(found.t)[-2:].max()
        system.report_error(error, error)
        return q, v, np.array([inner])


def _solved(chart: _Chart, t: float, start: float, stop: float, v: Floats, first: float) -> Any:
    """scipy's solution from t + start to t + stop, in the time since t; None if it finds none."""
    tolerance = chart.system.tolerance
    try:
        found = require("scipy.integrate", "sparse").solve_ivp(
            lambda since, y: chart.rate(t + since, y),
            (start, stop),
            np.concatenate([np.zeros(len(v)), v]),
            method="Radau",
            events=chart,
            first_step=min(first, stop - start),
            rtol=max(tolerance, _TIGHTEST),
            atol=tolerance,
        )
    except _NotFinite:
        return None
    return found if found.success else None


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    require("scipy", "sparse", load=False)
    return {"radau": Radau}
