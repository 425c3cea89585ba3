"""`board.txt`: pipes and their joiners, as fixed boxes."""

from __future__ import annotations

from pathlib import Path

from aero_core import Body, Box, Pose, Shape
from aero_core.errors import choices
from aero_core.files import read_text
from aero_core.formats import Report
from aero_formats.jbsim.options import Extrusion
from aero_formats.jbsim.properties import Entry

THICKNESS = 0.02578
PIPES = "pvc", "wall"
JOINERS = "corner", "right", "2way", "t", "tee", "3way", "inter", "cross", "4way"


def _piece(entry: Entry, number: int, height: float) -> Body:
    words = entry.words()
    if len(words) != 5:
        raise entry.error(f"expected `kind, direction, length, x, y`, found {entry.text[:60]!r}")
    kind, direction = words[0].lower(), words[1].lower()
    if kind not in (*PIPES, *JOINERS):
        known = choices(kind, (*PIPES, *JOINERS))
        raise entry.error(f"expected a pipe or a joiner, found {words[0][:60]!r}; {known}")
    length, x, y = (entry.metres(word) for word in words[2:])
    if kind in PIPES and length <= 0:
        raise entry.error(f"expected a pipe's length above 0, found {words[2]}")
    along = float(length) if kind in PIPES else THICKNESS
    is_vertical = direction == "ttb" or direction.startswith("vert")
    box = Box((THICKNESS, along, height) if is_vertical else (along, THICKNESS, height))
    shapes = [Shape(box, pose=Pose((0, 0, height / 2)))]
    return Body(f"{kind} {number}", shapes, position=(float(x), float(-y), 0), motion="fixed")


def read_board(path: Path, extrusion: Extrusion, report: Report) -> list[Body]:
    lines = enumerate((line.partition("#")[0].strip() for line in read_text(path).split("\n")), 1)
    entries = [Entry(path, line, text) for line, text in lines if text]
    if not entries:
        report.notice(f"{path}: the board is empty")
    return [_piece(entry, number, extrusion.height) for number, entry in enumerate(entries, 1)]
