"""The error of a run that cannot go on."""

from __future__ import annotations

import numpy as np

from aero_core.engine.driver import DIVERGED
from aero_core.engine.engine import Engine
from aero_core.errors import SimulationError


def _culprit(engine: Engine) -> str | None:
    """The body that the refused step made fastest."""
    driver, model, system = engine.driver, engine.model, engine.system
    speeds = np.nan_to_num(np.abs(driver.refused), nan=np.inf, posinf=np.inf)
    if np.isinf(speeds).any():  # Joints spread what is not finite, so look at the state before.
        speeds = np.where(np.isinf(speeds), 1.0 + np.abs(driver.v), 0.0)
    rows = system.body_of[np.argsort(-speeds, kind="stable")]
    named = rows[rows < len(model.scene.bodies)]
    return model.members[named[0]].name if len(named) else None


def failure(engine: Engine, outcome: int) -> SimulationError:
    time, body = engine.driver.t, _culprit(engine)
    what = "diverged" if outcome == DIVERGED else "found no step that is short enough"
    return SimulationError(
        f"the run {what} at t = {time:.9g} s, at body {body!r}; "
        "try a shorter step or an implicit integrator",
        time,
        body,
    )
