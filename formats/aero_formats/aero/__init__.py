"""AERO worlds and sequences, with their material tables and configurations.

Reading: `sections` splits a file, `records` splits its lines, and `materials`, `configuration`,
`bodies` and `state` make the scene's objects. Writing: `fitting` turns any scene into one that
AERO holds, and `writer` prints that.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from aero_core import Scene
from aero_core.formats import Format, Report, RunWriter
from aero_core.hooks import hookimpl
from aero_formats.aero.bodies import Conventions
from aero_formats.aero.reader import read_scene
from aero_formats.aero.writer import LastState, SequenceWriter, write_world

_OPENING = re.compile(r"([WXZP]|M(\s+[0-9]+)?)")


class Aero(Format):
    """AERO's text files: `.world` for a scene and `.seq` for a run."""

    holds = (
        *("primitives", "planes", "colours", "inertia", "velocities", "joints", "loops"),
        *("springs", "forces", "materials", "gravity", "settings"),
    )

    def recognises(self, head: str) -> bool:
        lines = (line.partition("#")[0].strip() for line in head.split("\n"))
        return bool(_OPENING.fullmatch(next(filter(None, lines), "")))

    def read(
        self,
        path: Path,
        report: Report,
        *,
        materials: str | Path | None = None,
        config: str | Path | None = None,
        tables: str | Path | Sequence[str | Path] = (),
        state: int | str = -1,
        cylinder_axis: str = "z",
        plane_normal: str = "y",
    ) -> Scene:
        """Read a world, a bare state, or one state of a sequence.

        Args:
            materials, config: Files whose material table or configuration overrides this one's.
            tables: More such files, each told by its content.
            state: Which state of a sequence, from 0; a negative one counts from the end.
            cylinder_axis, plane_normal: In the body's axes: x, y, z, -x, -y or -z.
        """
        paths = [tables] if isinstance(tables, str | Path) else tables
        others = [(table, "MP") for table in paths] + [(materials, "M"), (config, "P")]
        return read_scene(
            path,
            report,
            [(Path(other), letters) for other, letters in others if other is not None],
            state,
            Conventions.of(cylinder_axis, plane_normal),
        )

    def write(self, scene: Scene, stream: BinaryIO, path: Path, report: Report) -> None:
        if path.suffix.lower() == ".seq":
            SequenceWriter(scene, stream, report).finish()
        else:
            write_world(scene, stream, report)

    def start_run(self, scene: Scene, stream: BinaryIO, path: Path, report: Report) -> RunWriter:
        writer = LastState if path.suffix.lower() == ".world" else SequenceWriter
        return writer(scene, stream, report)


@hookimpl
def aero_formats() -> dict[str, type[Format]]:
    return {"aero": Aero}
