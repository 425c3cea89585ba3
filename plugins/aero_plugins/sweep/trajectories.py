"""Writes the trajectories that come back from the workers."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import attrs

import aero_core as aero
from aero_core.files import write_run, writing


class _OnlyLooking(Exception):
    """Leaves `write_run` with nothing written."""


@attrs.frozen
class Folder:
    """A file for each of `size` runs, named so that they sort in order."""

    path: Path
    suffix: str
    size: int

    def file(self, run: int) -> Path:
        return self.path / f"run-{run:0{len(str(self.size - 1))}}.{self.suffix}"

    def prepare(self, scene: aero.Scene) -> str:
        """Check that a run can be written, and say what it must hold, as `run_trial` takes it."""
        if not self.suffix.isalnum():
            raise aero.InputError(f"expected a suffix such as npz or csv, not {self.suffix!r}")
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(_OnlyLooking), write_run(scene, self.file(0)) as writer:
            keep = "accelerations" if writer.needs_accelerations else "states"
            raise _OnlyLooking
        return keep

    def save(self, run: int, scene: aero.Scene, arrays: dict[str, Any]) -> str:
        aero.save(aero.Trajectory(scene, **arrays), self.file(run))
        return str(self.file(run))
