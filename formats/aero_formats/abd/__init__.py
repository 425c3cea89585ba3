"""Abdula scripts, in a grammar that is our reconstruction.

`grammar` lists the nodes and their fields. `parser` and `printer` go between text and nodes, and
`reading` and `writing` between nodes and a scene. `motion` places a solid through its joint.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import BinaryIO

from aero_core import FileError, Scene
from aero_core.files import read_text
from aero_core.formats import FEATURES, Format, Report
from aero_core.hooks import hookimpl
from aero_formats.abd.nodes import Flaw
from aero_formats.abd.parser import parse
from aero_formats.abd.printer import printed
from aero_formats.abd.reading import scene_of
from aero_formats.abd.writing import group_of

_OPENING = re.compile(r"\s*#\s*(?i:abdula)\s+[vV]|(\s|#.*)*+(DEF\s+\S+\s+)?ArticulatedGroup\b")


class Abdula(Format):
    """Abdula's `.abd` scripts."""

    holds = tuple(FEATURES)

    def recognises(self, head: str) -> bool:
        return bool(_OPENING.match(head))

    def read(self, path: Path, report: Report) -> Scene:
        try:
            return scene_of(parse(read_text(path)), report)
        except Flaw as flaw:
            raise FileError(path, flaw.cause, flaw.line) from None

    def write(self, scene: Scene, stream: BinaryIO, path: Path, report: Report) -> None:
        lines = printed(group_of(scene, report))
        # A lone surrogate in a name becomes its escape.
        stream.writelines(f"{line}\n".encode(errors="backslashreplace") for line in lines)


@hookimpl
def aero_formats() -> dict[str, type[Format]]:
    return {"abd": Abdula}
