"""Run a scene over a grid of parameters, seeds, integrators and steps."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from aero_core import AeroError, FileError, InputError
from aero_core.hooks import hookimpl
from aero_plugins.commands import arguments
from aero_plugins.commands.arguments import option
from aero_plugins.commands.output import keeping_stdout_clean, print_json, print_table
from aero_plugins.commands.progress import SECONDS_BETWEEN_LINES
from aero_plugins.sweep.study import sweep
from aero_plugins.sweep.table import Sweep
from aero_plugins.sweep.values import read_values

_PRINTED_RESULTS = "status", "time", "steps", "energy_change", "worst_gap", "wall_time"
_Texts = list[str] | None


def command(
    path: arguments.SceneFile,
    tables: arguments.Tables = None,
    vary: Annotated[
        _Texts,
        option(value="KEY=VALUES", help="Such as K1.mass=1,2,5 or steel.friction=0:1:11."),
    ] = None,
    integrator: Annotated[
        _Texts, option("-i", "--integrator", value="NAMES", help="Integrators to try.")
    ] = None,
    dt: Annotated[_Texts, option(value="S,...", help="Steps to try.")] = None,
    tolerance: Annotated[_Texts, option(value="T,...", help="Tolerances to try.")] = None,
    seed: Annotated[_Texts, option(value="N,...", help="For random forces, such as 0..9.")] = None,
    duration: Annotated[float | None, option(value="S", help="Simulated time. Default: 1.")] = None,
    sample: Annotated[
        float | None, option(value="S", help="Time between samples. Default: about 0.01.")
    ] = None,
    output: Annotated[
        Path | None, option("-o", "--output", value="FILE", help="The table, as .csv.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the runs that were done for this table.")
    ] = False,
    bodies: Annotated[
        _Texts, option("--body", value="NAME", help="Put its last state in the table.")
    ] = None,
    trajectories: Annotated[
        Path | None, option(value="FOLDER", help="Write a file for each run here.")
    ] = None,
    trajectory_suffix: Annotated[str, option(value="SUFFIX", help="Default: npz.")] = "npz",
    workers: Annotated[
        int | None, option(value="N", help="Local processes. Default: one a core. 0: no Dask.")
    ] = None,
    scheduler: Annotated[
        str | None, option(value="ADDRESS", help="A Dask scheduler, in place of local workers.")
    ] = None,
    backend: Annotated[
        str | None, option(value="NAME", help="Default: the fastest installed.")
    ] = None,
    collision: Annotated[str | None, option(value="NAME", help="The collision detector.")] = None,
    contact: Annotated[str | None, option(value="NAME", help="The contact model.")] = None,
    coordinates: Annotated[str | None, option(value="NAME", help="maximal or joint.")] = None,
    others: Annotated[
        _Texts, option("--set", value="KEY=VALUE", help="Any other setting, for all runs.")
    ] = None,
    format: arguments.From = None,
    materials: arguments.Materials = None,
    config: arguments.Config = None,
    state: arguments.StateIndex = None,
    options: arguments.ReaderOptions = None,
    as_json: arguments.AsJson = False,
) -> None:
    """Run a scene for every combination of some values, in parallel, and print a row for each.

    Values go between commas; 0..9 is ten whole numbers, and 0:1:5 is five from 0 to 1.
    """
    grid = _grid(vary or (), integrator=integrator, dt=dt, tolerance=tolerance, seed=seed)
    fixed = arguments.read_settings(others, contact=contact, coordinates=coordinates)
    fixed |= {"duration": duration, "sample": sample, "backend": backend, "collision": collision}
    files = {"tables": tables, "materials": materials, "config": config}
    _refuse_overwriting([path, *(tables or ()), materials, config], output)
    watch = _Watch()
    try:
        with keeping_stdout_clean(), contextlib.closing(watch):
            sweep(
                arguments.read_scene(path, format, options, state=state, **files),
                grid,
                bodies=bodies or None,
                output=output,
                resume=resume,
                trajectories=trajectories,
                trajectory_suffix=trajectory_suffix,
                workers=workers,
                scheduler=scheduler,
                progress=watch.show,
                **fixed,
            )
    finally:
        if watch.found:
            _report(watch.found, list(grid), output, as_json)
    if watch.found and any(row["status"] == "failed" for row in watch.found.rows()):
        raise AeroError("not every run could be made")


def _grid(pairs: Sequence[str], **flags: _Texts) -> dict[str, list[Any]]:
    """A key that is given again gets more values."""
    grid: dict[str, list[Any]] = {}
    for pair in [
        *pairs,
        *(f"{key}={text}" for key, texts in flags.items() for text in texts or ()),
    ]:
        key, _, text = pair.rpartition("=")
        if not key.strip():
            raise InputError(f"--vary expects KEY=VALUES, not {pair!r}")
        grid.setdefault(key.strip(), []).extend(read_values(key, text))
    if not grid:
        raise InputError("nothing varies: give --vary, --integrator, --dt, --tolerance or --seed")
    return grid


def _refuse_overwriting(inputs: Sequence[Path | None], output: Path | None) -> None:
    if output and os.path.realpath(output) in {os.path.realpath(path) for path in inputs if path}:
        raise FileError(output, "this output is also an input; choose another name")


class _Watch:
    """Keeps the sweep so far, and shows a bar on a terminal, or else a line now and then."""

    def __init__(self) -> None:
        self.found: Sweep | None = None
        self._said = time.monotonic()
        self._bar: Any = None

    def show(self, found: Sweep) -> None:
        if self.found is None and sys.stderr.isatty():
            self._start_bar(found)
        self.found = found
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=len(found))
        elif time.monotonic() - self._said >= SECONDS_BETWEEN_LINES:
            self._said = time.monotonic()
            print(f"{len(found)} of {found.size} runs are done", file=sys.stderr)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _start_bar(self, found: Sweep) -> None:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        console = Console(file=sys.stderr, markup=False, soft_wrap=True)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._bar = Progress(*columns, console=console, transient=True)
        self._bar.add_task("runs", total=found.size, completed=len(found))
        self._bar.start()


def _report(found: Sweep, keys: Sequence[str], output: Path | None, as_json: bool) -> None:
    rows, logger = found.rows(), logging.getLogger("aero")
    if as_json:
        status = "finished" if len(rows) == found.size else "interrupted"
        print_json({"status": status, "size": found.size, "columns": found.columns, "rows": rows})
    else:
        columns = ["run", *keys, *_PRINTED_RESULTS]
        print_table([columns, *([_text(row[name]) for name in columns] for row in rows)])
    first_runs = {row["error"]: row["run"] for row in reversed(rows) if row["error"]}
    for error, run in sorted(first_runs.items(), key=lambda item: item[1]):
        logger.warning("run %d: %s", run, error)
    if len(rows) < found.size:
        advice = "; add --resume to go on" if output else ""
        logger.warning("stopped after %d of %d runs%s", len(rows), found.size, advice)


def _text(value: object) -> str:
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


@hookimpl
def aero_commands() -> dict[str, Callable[..., object]]:
    return {"sweep": command}
