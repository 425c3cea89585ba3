"""JBSim's collision models, robots and boards.

Its files are in millimetres, with y to the robot's right. The scene is in metres, with y negated
and z up. `properties` reads the lines of `models` and `robots`; `regions` has the plane geometry.
Writing: `footprint` flattens a body, and `writer` prints that.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import attrs

from aero_core import InputError, Scene
from aero_core.files import read_text
from aero_core.formats import Format, Report
from aero_core.hooks import hookimpl
from aero_formats.jbsim.board import JOINERS, PIPES, read_board
from aero_formats.jbsim.models import read_model
from aero_formats.jbsim.options import HEIGHT, SEGMENTS, Extrusion, numbers_of, placed
from aero_formats.jbsim.robots import driven, read_robot
from aero_formats.jbsim.writer import write_model

_SIGNS = {
    "model": r"base(\.[0-9]+)?[ \t=:]",
    "robots": r"enable[ \t]*[=:]|[\w-]+\.(type|icon|model|map|radius|factor)[ \t=:]",
    "board": rf"(?i:{'|'.join([*PIPES, *JOINERS])})[ \t]*,[^,\n]*,[ \t]*[-+.0-9]",
}
_SIGN = re.compile(
    r"^[ \t]*+(?:" + "|".join(f"(?P<{kind}>{sign})" for kind, sign in _SIGNS.items()) + ")",
    re.MULTILINE,
)
_SHAPE = re.compile(r"^[ \t]*+[\w.-]++[ \t=:]++(rect|ellipse|poly)[ \t]*,", re.MULTILINE)


def _kind_of(path: Path) -> str:
    """By content, or else by name. A model may have any key, so its sign counts first."""
    found = {sign.lastgroup for sign in _SIGN.finditer(read_text(path))} or {path.stem.lower()}
    return next((kind for kind in _SIGNS if kind in found), "model")


class JBSim(Format):
    """A model, `robots.txt` or `board.txt`, told apart by their content."""

    holds = ("prisms",)

    def recognises(self, head: str) -> bool:
        return bool(_SIGN.search(head) or _SHAPE.search(head)) and head.lstrip()[0] not in "<{"

    def read(
        self,
        path: Path,
        report: Report,
        *,
        model: str | None = None,
        robot: str | None = None,
        speeds: Sequence[float] | None = None,
        start: Sequence[float] | None = None,
        board: str | Path | None = None,
        height: float = HEIGHT,
        segments: int = SEGMENTS,
    ) -> Scene:
        """Read a model or a robot as one body, or a board as fixed ones.

        Args:
            model: Which model of a model file; by default `base`.
            robot: Which robot of `robots.txt`; by default the first that is enabled.
            speeds: Drive the robot, with its left and right wheels at these speeds in its units.
            start: x and y in mm and a heading in degrees from x towards y, in the board's axes.
            board: A board to put around the model or the robot.
            height: Of all bodies, m.
            segments: The edges of an ellipse.
        """
        kind, extrusion = _kind_of(path), Extrusion(height, segments)
        given = {"model": model, "robot": robot, "speeds": speeds, "start": start, "board": board}
        own = {"model": "model start board", "robots": "robot speeds start board", "board": ""}
        for option, value in given.items():
            if value is not None and option not in own[kind].split():
                raise InputError(f"the option {option!r} is not for a {kind} file such as {path}")
        if kind == "board":
            return Scene(read_board(path, extrusion, report))
        if kind == "model":
            body = read_model(path, "base" if model is None else str(model), extrusion, report)
        else:
            body = read_robot(path, None if robot is None else str(robot), extrusion, report)
        if start is not None:
            body = placed(body, *numbers_of("start", start, 3))
        scene = Scene([body]) if speeds is None else driven(body, *numbers_of("speeds", speeds, 2))
        walls = [] if board is None else read_board(Path(str(board)), extrusion, report)
        return attrs.evolve(scene, bodies=[*scene.bodies, *walls])

    def write(
        self, scene: Scene, stream: BinaryIO, path: Path, report: Report, *, body: str | None = None
    ) -> None:
        """Write the footprint of `body` as a model; by default of the first that moves."""
        write_model(scene, None if body is None else str(body), stream, path.stem, report)


@hookimpl
def aero_formats() -> dict[str, type[Format]]:
    return {"jbsim": JBSim}
