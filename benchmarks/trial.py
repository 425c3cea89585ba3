"""One timed run of one scene on one engine."""

import importlib
import importlib.metadata
import importlib.util
import logging
from pathlib import Path

import attrs
import cases
import numpy as np
from engines import Unsupported
from processes import peak_megabytes

import aero_core as aero

ENGINES = {
    # name: module in `engines`, the package that it needs, further arguments of its runner
    "aero": ("with_aero", "numba", ("numba",)),
    "aero-scipy": ("with_aero", "scipy", ("scipy",)),
    "aero-numpy": ("with_aero", "numpy", ("numpy",)),
    "mujoco": ("with_mujoco", "mujoco", ()),
    "rapier": ("with_rapier", "rapier3d", ()),
    "pybullet": ("with_pybullet", "pybullet", ()),
    "exudyn": ("with_exudyn", "exudyn", ()),
}
_PATIENCE = 300.0
"""Seconds of stepping after which a run is given up at its next sample."""
_FASTEST = 1e4
"""m/s. No body of these scenes comes near it unless the run has blown up."""


def version(engine):
    """Of the package that the engine needs, or None if that is not installed."""
    package = ENGINES[engine][1]
    return importlib.util.find_spec(package) and f"{package} {importlib.metadata.version(package)}"


def _scene(case):
    if isinstance(case.source, Path) and not case.source.exists():
        raise Unsupported(f"{case.source} is missing")
    try:
        logging.disable(logging.WARNING)  # Of the lights and cameras that the reader drops.
        return case.scene()
    except aero.AeroError as error:
        raise Unsupported(f"aero cannot read the scene: {error}") from error
    finally:
        logging.disable(logging.NOTSET)


def timed(case, engine, scene):
    module, _, arguments = ENGINES[engine]
    before = peak_megabytes()
    runner = importlib.import_module(f"engines.{module}").Runner(case, scene, *arguments)
    states, seconds = [runner.state()], 0.0
    steps = max(1, round(case.duration / case.dt))
    for step in np.unique(np.linspace(0, steps, case.samples + 1).round())[1:]:
        seconds += runner.advance(step * case.dt)
        states.append(runner.state())
        if not np.abs(states[-1].velocity).max() < _FASTEST:
            raise FloatingPointError("diverges")
        if seconds > _PATIENCE and step < steps:
            raise TimeoutError(f"given up at t = {step * case.dt:g} s, after {seconds:.0f} s")
    peak = peak_megabytes()
    return {
        "seconds": seconds,
        "step_seconds": seconds / steps,
        "internal_steps": int(runner.internal_steps),
        "peak_megabytes": peak,
        "added_megabytes": peak - before,
        "accuracy": {name: float(take(scene, states)) for name, take in case.measures.items()},
    }


def trial(name, engine, fraction=1.0, settings=()):
    """The figures of a run, or why it was `skipped`, or how it `failed`."""
    case = cases.find(name)
    case = attrs.evolve(
        case, duration=fraction * case.duration, settings={**case.settings, **dict(settings)}
    )
    if version(engine) is None:
        return {"skipped": f"{ENGINES[engine][1]} is not installed"}
    try:
        return timed(case, engine, _scene(case))
    except Unsupported as reason:
        return {"skipped": str(reason)}
    except (FloatingPointError, TimeoutError, aero.AeroError) as error:
        return {"failed": str(error)}
