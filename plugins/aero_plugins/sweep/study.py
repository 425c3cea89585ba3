"""Runs a sweep."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from aero_core import InputError, Scene
from aero_core.files import Draft
from aero_core.hooks import require
from aero_plugins.packing import packed
from aero_plugins.sweep.cluster import outcomes
from aero_plugins.sweep.journal import Journal, Rows
from aero_plugins.sweep.plan import Plan, planned, varied
from aero_plugins.sweep.table import Sweep, table_path
from aero_plugins.sweep.trajectories import Folder
from aero_plugins.sweep.trial import RESULTS, state_columns


def sweep(
    scene: Scene,
    vary: Mapping[str, Iterable[Any]],
    *,
    bodies: Sequence[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    trajectories: str | os.PathLike[str] | None = None,
    trajectory_suffix: str = "npz",
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[Sweep], object] | None = None,
    **fixed: Any,
) -> Sweep:
    """Run the scene once for every combination of the values in `vary`.

    Args:
        vary: Values by key: a setting, `seed`, `gravity.z`, `ball.mass`, `steel.friction`, ...
        bodies: Those whose last state is in the table; by default the dynamic ones, if at most 10.
        output: A `.csv` for the table, written also if the sweep is cut short.
        resume: Skip the runs that an earlier sweep into `output` has done.
        trajectories: A folder for a file of each run, in the format of `trajectory_suffix`.
        workers: Processes on this machine; by default one a core. 0 runs here, without Dask.
        scheduler: In place of those, the address of a Dask scheduler, or a `Client`.
        progress: Called with the sweep so far, at the start and after each run.
        fixed: `duration` (1 s), `sample`, `backend`, `collision` and settings, for all runs.
    """
    if not isinstance(scene, Scene):
        raise InputError(f"a sweep needs a Scene, such as `load` returns, not {scene!r}")
    plan, data = planned(scene, vary, fixed, bodies), packed(scene)
    _check_workers(workers, scheduler)
    journal = _journal(output, plan, data, resume)
    rows = journal.earlier_rows(resume=resume) if journal else {}
    folder = keep = None
    if trajectories is not None:
        folder = Folder(Path(trajectories), trajectory_suffix.removeprefix("."), plan.size)
        keep = folder.prepare(scene)
    rows = _still_good(rows, folder)
    if journal:
        journal.begin(rows.values())

    found, said = Sweep(_columns(plan, folder), plan.size, rows), set[str]()
    left = [run for run in range(plan.size) if run not in rows]
    tasks = ((run, (plan.fixed | plan.values(run), plan.bodies, keep)) for run in left)
    show = progress or (lambda _: None)
    try:
        show(found)
        with contextlib.closing(outcomes(data, tasks, len(left), workers, scheduler)) as ended:
            for run, outcome in ended:
                row = {"run": run, **outcome["row"], **plan.values(run)}
                if folder and outcome["arrays"]:
                    ran = varied(scene, plan.values(run))
                    row["trajectory"] = folder.save(run, ran, outcome["arrays"])
                if journal:
                    journal.append(row)
                rows[run] = row
                _pass_on(outcome["notices"], run, said)
                show(found)
    finally:
        if output is not None and rows:
            found.save(output)
    return found


def _check_workers(workers: int | None, scheduler: Any) -> None:
    if workers is not None and scheduler is not None:
        raise InputError("give workers or a scheduler, not both: a scheduler has its own workers")
    if workers is not None and not (isinstance(workers, int) and workers >= 0):
        raise InputError(f"workers must be a whole number from 0, not {workers!r}")
    if workers != 0:
        require("distributed", "cluster", load=False)


def _journal(
    output: str | os.PathLike[str] | None, plan: Plan, scene: bytes, resume: bool
) -> Journal | None:
    if output is None:
        if resume:
            raise InputError("to resume a sweep, name the table that it was writing")
        return None
    with Draft(table_path(output)):  # Before the runs, which may take long.
        return Journal(Path(output), plan.digest(scene), plan.size)


def _still_good(rows: Rows, folder: Folder | None) -> Rows:
    """A run is done again if it failed, which may be a worker's fault, or lacks its file."""
    good = {run: row for run, row in rows.items() if row["status"] != "failed"}
    if folder is None:
        return good
    return {
        run: row | {"trajectory": str(folder.file(run))}
        for run, row in good.items()
        if Path(str(row.get("trajectory"))).name == folder.file(run).name
        and folder.file(run).is_file()
    }


def _columns(plan: Plan, folder: Folder | None) -> list[str]:
    states = [column for body in plan.bodies for column in state_columns(body)]
    files = ["trajectory"] if folder else []
    return [*dict.fromkeys(["run", *plan.grid, *RESULTS, *states, *files])]


def _pass_on(notices: Iterable[str], run: int, said: set[str]) -> None:
    for notice in notices:
        if notice not in said:
            said.add(notice)
            logging.getLogger("aero").warning("run %d: %s", run, notice)
