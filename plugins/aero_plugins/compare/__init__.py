"""Runs integrators over step sizes or tolerances, against a tight reference run."""

from aero_plugins.compare.results import Comparison, Trial
from aero_plugins.compare.study import compare

__all__ = ["Comparison", "Trial", "compare"]
