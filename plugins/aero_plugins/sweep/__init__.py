"""Runs a scene over a grid of parameters, seeds, integrators and steps, on Dask distributed."""

from aero_plugins.sweep.study import sweep
from aero_plugins.sweep.table import Sweep

__all__ = ["Sweep", "sweep"]
