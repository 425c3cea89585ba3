"""Simulate a scene, and write the run to files."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import attrs

import aero_core as aero
from aero_core.files import uninterrupted, write_run
from aero_core.formats import RunWriter
from aero_core.hooks import hookimpl
from aero_plugins.commands import arguments
from aero_plugins.commands.arguments import option
from aero_plugins.commands.output import keeping_stdout_clean, print_json, print_table
from aero_plugins.commands.progress import progress


def run(
    path: arguments.SceneFile,
    tables: arguments.Tables = None,
    outputs: Annotated[
        list[Path] | None,
        option("-o", "--output", value="FILE", help="Write the run, by suffix. May be repeated."),
    ] = None,
    duration: Annotated[float, option(value="S", help="Simulated time. Default: 1.")] = 1.0,
    dt: Annotated[
        float | None, option(value="S", help="The step; a first guess if it is adaptive.")
    ] = None,
    sample: Annotated[
        float | None, option(value="S", help="Time between samples. Default: about 0.01.")
    ] = None,
    integrator: Annotated[
        str | None, option(value="NAME", help="Default: the scene's, else verlet.")
    ] = None,
    tolerance: Annotated[
        float | None, option(value="T", help="The error allowed in an adaptive step.")
    ] = None,
    backend: Annotated[
        str, option(value="NAME", help="Default: auto, the fastest installed.")
    ] = "auto",
    collision: Annotated[str | None, option(value="NAME", help="The collision detector.")] = None,
    contact: Annotated[
        str | None, option(value="NAME", help="The contact model, such as rigid or compliant.")
    ] = None,
    coordinates: Annotated[str | None, option(value="NAME", help="maximal or joint.")] = None,
    others: Annotated[
        list[str] | None, option("--set", value="KEY=VALUE", help="Any other setting.")
    ] = None,
    format: arguments.From = None,
    materials: arguments.Materials = None,
    config: arguments.Config = None,
    state: arguments.StateIndex = None,
    options: arguments.ReaderOptions = None,
    write_options: Annotated[
        list[str] | None,
        option("--write-option", value="SUFFIX.KEY=VALUE", help="Such as png.coordinates=K1.x."),
    ] = None,
    as_json: arguments.AsJson = False,
) -> None:
    """Simulate a scene and print a summary. Options override what the scene states.

    After Ctrl-C or a divergence, the files hold the samples so far.
    """
    settings = arguments.read_settings(
        others,
        integrator=integrator,
        dt=dt,
        tolerance=tolerance,
        contact=contact,
        coordinates=coordinates,
    )
    _refuse_overwriting([path, *(tables or ()), materials, config], outputs or ())
    with keeping_stdout_clean():
        scene = arguments.read_scene(
            path, format, options, tables=tables, materials=materials, config=config, state=state
        )
        recording = _Recording(scene, _with_options(outputs or (), write_options))
        recording.run(duration, sample, backend=backend, collision=collision, **settings)
    (print_json if as_json else _print_text)(recording.result())
    if recording.stop is not None:
        raise recording.stop


def _with_options(
    outputs: Sequence[Path], pairs: Sequence[str] | None
) -> dict[Path, dict[str, Any]]:
    """Each output with its writer's options. One that names no suffix is for all outputs."""
    found: dict[Path, dict[str, Any]] = {path: {} for path in outputs}
    for name, value in arguments.format_options("--write-option", pairs).items():
        suffix, _, key = name.rpartition(".")
        paths = [path for path in outputs if suffix.lower() in ("", path.suffix[1:].lower())]
        if not paths or key in ("scene", "path", "format", "report", "registry"):
            raise aero.InputError(f"no output takes the option {name!r}")
        for path in paths:
            found[path][key] = value
    return found


def _refuse_overwriting(inputs: Sequence[Path | None], outputs: Sequence[Path]) -> None:
    taken = {os.path.realpath(path): "is also an input" for path in inputs if path}
    for path in outputs:
        real = os.path.realpath(path)
        if real in taken:
            raise aero.FileError(path, f"this output {taken[real]}; choose another name")
        taken[real] = "is given twice"


@attrs.define
class _Recording:
    """A run on its way into files. `stop` is what ended it early."""

    scene: aero.Scene
    outputs: dict[Path, dict[str, Any]]
    simulation: aero.Simulation = attrs.field(init=False)
    samples: int = 0
    stop: KeyboardInterrupt | aero.SimulationError | None = None

    def run(self, duration: float, interval: float | None, **choices: Any) -> None:
        try:
            with contextlib.ExitStack() as files:
                # The files come first, since setting up can mean a minute of compiling.
                writers = [
                    files.enter_context(write_run(self.scene, path, **options))
                    for path, options in self.outputs.items()
                ]
                self.simulation = aero.Simulation(self.scene, **choices)
                self._stream(writers, duration, interval)
        except (KeyboardInterrupt, aero.SimulationError) as stop:
            if not self.samples:
                raise
            self.stop = stop
            if isinstance(stop, KeyboardInterrupt):
                logging.getLogger("aero").warning("interrupted at t = %g s", self.simulation.time)

    def _stream(self, writers: list[RunWriter], duration: float, interval: float | None) -> None:
        accelerations = any(writer.needs_accelerations for writer in writers)
        samples = self.simulation.samples(duration, interval, accelerations=accelerations)
        with progress(duration) as show:
            for sample in samples:
                with uninterrupted():  # So that all files end on the same sample.
                    for writer in writers:
                        writer.write(sample)
                    self.samples += 1
                show(sample.time - self.scene.time)

    def result(self) -> dict[str, Any]:
        summary = self.simulation.summary
        failed = isinstance(self.stop, aero.SimulationError)
        return {
            "status": "failed" if failed else "interrupted" if self.stop else "finished",
            "error": str(self.stop) if failed else None,
            "time": self.simulation.time,
            "dt": self.simulation.dt,
            **attrs.asdict(summary),
            "energy_change": summary.energy - summary.initial_energy,
            "samples": self.samples,
            "outputs": [str(path) for path in self.outputs],
        }


def _print_text(result: dict[str, Any]) -> None:
    """Rows whose value is false are left out."""
    compiling, status, files = result["compile_time"], result["status"], result["outputs"]
    change, initial = result["energy_change"], result["initial_energy"]
    rows = {
        "backend": result["backend"] + (" (compiled)" if result["compiled"] else ""),
        "in Python": ", ".join(result["python_parts"]),
        "integrator": result["integrator"],
        "contact": result["contact"],
        "collision": result["collision"],
        "end time": f"{result['time']:g} s" + ("" if status == "finished" else f" ({status})"),
        "steps": str(result["steps"]),
        "subdivided steps": result["subdivided_steps"],
        "rejected steps": result["rejected_steps"],
        "steps over tolerance": result["forced_steps"],
        "early bounces": result["early_bounces"],
        "wall time": f"{result['wall_time']:.3g} s",
        "compile time": compiling >= 0.05 and f"{compiling:.3g} s",
        "energy change": f"{change:+z.3g} J, from {initial:z.6g} J",
        "worst joint gap": f"{result['worst_gap']:.3g} m",
        "wrote": files and f"{', '.join(files)} ({result['samples']} samples)",
    }
    print_table([(name, str(value)) for name, value in rows.items() if value])


@hookimpl
def aero_commands() -> dict[str, Callable[..., object]]:
    return {"run": run}
