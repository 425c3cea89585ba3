"""Runs as CSV, with a row for each sample and body."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import BinaryIO

import numpy as np

from aero_core import Sample, Scene
from aero_core.formats import Format, Report, RunWriter
from aero_core.hooks import hookimpl
from aero_formats.common.numbers import spelled

HEADER = "t,body,x,y,z,qw,qx,qy,qz,vx,vy,vz,wx,wy,wz"
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_PLAIN = re.compile(r"[\w.'/-]+")


def _labels(scene: Scene, report: Report) -> list[str]:
    """The bodies' names, with an apostrophe before any that a spreadsheet would evaluate."""
    labels = [body.name for body in scene.bodies]
    taken = set(labels)
    for row, name in enumerate(labels):
        if _FORMULA.match(unicodedata.normalize("NFKC", name)):
            while labels[row] in taken:
                labels[row] = "'" + labels[row]
            taken.add(labels[row])
            report.lose(name, "a name that reads as a formula", f"renamed {labels[row]}")
    return labels


def _cell(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else '"' + text.replace('"', '""') + '"'


class _Rows(RunWriter):
    def __init__(self, labels: list[str], stream: BinaryIO) -> None:
        self._cells = [_cell(label) for label in labels]
        self._stream = stream
        stream.write(f"{HEADER}\n".encode())

    def write(self, sample: Sample) -> None:
        time = spelled([sample.time])
        columns = sample.position, sample.orientation, sample.velocity, sample.angular_velocity
        rows = [
            f"{time},{cell},{spelled(numbers).replace(' ', ',')}\n"
            for cell, numbers in zip(self._cells, np.hstack(columns).tolist(), strict=True)
        ]
        self._stream.write("".join(rows).encode(errors="backslashreplace"))


class Csv(Format):
    """A run as a table: time, body, position, orientation, velocity and angular velocity."""

    def start_run(self, scene: Scene, stream: BinaryIO, path: Path, report: Report) -> RunWriter:
        return _Rows(_labels(scene, report), stream)


@hookimpl
def aero_formats() -> dict[str, type[Format]]:
    return {"csv": Csv}
