"""One run of a sweep, as a worker does it. Only plain data and arrays go in and come out."""

from __future__ import annotations

import contextlib
import functools
import logging
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

import aero_core as aero
from aero_plugins.packing import unpacked
from aero_plugins.sweep.plan import is_argument, varied

RESULTS = (
    *("status", "error", "time", "steps", "force_evaluations", "energy", "energy_change"),
    *("worst_gap", "wall_time", "backend"),
)
_STATE = "x", "y", "z", "qw", "qx", "qy", "qz", "vx", "vy", "vz", "wx", "wy", "wz"
_ONE_AT_A_TIME = threading.Lock()
"""A run holds Python's lock anyway, and the compiler and the logger belong to the process."""

_scene_of = functools.lru_cache(maxsize=1)(unpacked)


def state_columns(body: str) -> list[str]:
    return [f"end.{body}.{name}" for name in _STATE]


def run_trial(
    scene: bytes, values: dict[str, Any], bodies: Sequence[str], keep: str | None
) -> dict[str, Any]:
    """The run's `row`, its `notices`, and the `arrays` of its trajectory or None.

    Args:
        keep: None, or what the trajectory holds: `states` or also `accelerations`.
    """
    outcome: dict[str, Any] = {"arrays": None}
    with _ONE_AT_A_TIME, contextlib.redirect_stdout(sys.stderr), _notices() as outcome["notices"]:
        try:
            outcome |= _run(varied(_scene_of(scene), values), values, bodies, keep)
        except Exception as error:  # A plugin may raise anything, and the other runs go on.
            kind = "" if isinstance(error, aero.AeroError) else f"{type(error).__name__}: "
            outcome["row"] = {"status": "failed", "error": f"{kind}{error}"}
    return outcome


def _run(
    scene: aero.Scene, values: dict[str, Any], bodies: Sequence[str], keep: str | None
) -> dict[str, Any]:
    choices = {key: value for key, value in values.items() if is_argument(key)}
    duration, interval = choices.pop("duration", 1.0), choices.pop("sample", None)
    simulation, samples, error = aero.Simulation(scene, **choices), [], None
    try:
        for sample in simulation.samples(duration, interval, accelerations=keep == "accelerations"):
            if keep:
                samples.append(sample)
    except aero.SimulationError as stop:
        error = str(stop)
    arrays = None
    if samples:
        arrays = attrs.asdict(aero.Trajectory.of(scene, samples), recurse=False)
        del arrays["scene"]
    return {"row": _row(scene, simulation, error, bodies), "arrays": arrays}


def _row(
    scene: aero.Scene, simulation: aero.Simulation, error: str | None, bodies: Sequence[str]
) -> dict[str, Any]:
    summary, state = simulation.summary, simulation.state
    row = {name: value for name, value in attrs.asdict(summary).items() if name in RESULTS}
    row["status"], row["error"] = "finished" if error is None else "diverged", error
    row["time"], row["energy_change"] = float(state.time), summary.energy - summary.initial_energy
    places = {body.name: place for place, body in enumerate(scene.bodies)}
    arrays = state.position, state.orientation, state.velocity, state.angular_velocity
    for body in bodies:
        numbers = [number for array in arrays for number in array[places[body]].tolist()]
        row.update(zip(state_columns(body), numbers, strict=True))
    return row


@contextlib.contextmanager
def _notices() -> Iterator[list[str]]:
    """Hold back the notices, which the sweep passes on once each."""
    held: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record.getMessage())
        return False

    logger = logging.getLogger("aero")
    logger.addFilter(hold)
    try:
        yield held
    finally:
        logger.removeFilter(hold)
