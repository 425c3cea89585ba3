"""Convert a scene to another format, and list what that loses."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import attrs
import typer

import aero_core as aero
from aero_core.cli import printable
from aero_core.files import LossError
from aero_core.formats import Report
from aero_core.hooks import hookimpl
from aero_plugins.commands import arguments
from aero_plugins.commands.arguments import option
from aero_plugins.commands.output import keeping_stdout_clean, print_json


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="The scene to read.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    format: arguments.From = None,
    to: Annotated[str | None, option(value="FORMAT", help="Default: by suffix.")] = None,
    inertia: Annotated[
        str,
        option(
            value="keep|repair|refuse",
            help="For impossible inertias and massless moving bodies. Default: keep.",
        ),
    ] = "keep",
    strict: Annotated[
        bool, typer.Option("--strict", help="If anything would be lost, write nothing and fail.")
    ] = False,
    materials: arguments.Materials = None,
    config: arguments.Config = None,
    state: arguments.StateIndex = None,
    options: arguments.ReaderOptions = None,
    write_options: Annotated[
        list[str] | None,
        option("--write-option", value="KEY=VALUE", help="An option of the writer."),
    ] = None,
    as_json: arguments.AsJson = False,
) -> None:
    """Convert a scene. Each loss is printed as `object: what it had: what became of that`."""
    for path in filter(None, (source, materials, config)):
        if os.path.realpath(path) == os.path.realpath(target):
            raise aero.FileError(target, "this output is also an input; choose another name")
    reading = arguments.format_options(
        "--option", options, materials=materials, config=config, state=state, inertia=inertia
    )
    writing = arguments.format_options("--write-option", write_options, strict=strict)
    report, written = Report(), True
    try:
        with keeping_stdout_clean():
            scene = aero.load(source, format, report=report, **reading)
            aero.save(scene, target, to, report=report, **writing)
    except LossError:
        written = False
    _show(report, source, target, written, as_json)
    if not written:
        count = f"{len(report.losses)} loss" + "es" * (len(report.losses) > 1)
        raise aero.AeroError(f"{target} is not written, because of --strict and {count}")


def _show(report: Report, source: Path, target: Path, written: bool, as_json: bool) -> None:
    notices = list(dict.fromkeys(report.notices))
    for notice in notices:
        logging.getLogger("aero").warning("%s", notice)
    if as_json:
        losses = [attrs.asdict(loss) for loss in report.losses]
        files = {"input": str(source), "output": str(target), "written": written}
        print_json({**files, "losses": losses, "notices": notices})
    else:
        for loss in report.losses:
            print(printable(str(loss)))


@hookimpl
def aero_commands() -> dict[str, Callable[..., object]]:
    return {"convert": convert}
