"""The rows so far, a line of JSON each, from which an interrupted sweep goes on."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from aero_core import FileError
from aero_core.files import Draft, read_lines, uninterrupted, writing

MARK = "aero-sweep"
VERSION = 1
Rows = dict[int, dict[str, Any]]


class Journal:
    """The file beside a table. Its first line says of which sweep it is."""

    def __init__(self, table: Path, digest: str, size: int) -> None:
        self.path = table.with_name(f"{table.name}.progress")
        self._header = {"format": MARK, "version": VERSION, "sweep": digest, "runs": size}

    def earlier_rows(self, *, resume: bool) -> Rows:
        """Without `resume`, only the journal of a sweep that ended may be replaced."""
        if not self.path.exists():
            return {}
        header, rows = self._read()
        if not resume:
            if 0 < len(rows) < header["runs"]:
                cause = "holds an unfinished sweep; resume it, or remove this file to start anew"
                raise FileError(self.path, cause)
            return {}
        if header != self._header:
            raise FileError(self.path, "is of a sweep with another scene, grid or arguments")
        return rows

    def begin(self, rows: Iterable[dict[str, Any]]) -> None:
        with Draft(self.path) as draft, writing(self.path):
            draft.stream.writelines(map(_line, (self._header, *rows)))
            draft.commit()

    def append(self, row: dict[str, Any]) -> None:
        with uninterrupted(), writing(self.path), self.path.open("ab") as stream:
            stream.write(_line(row))
            stream.flush()
            os.fsync(stream.fileno())

    def _read(self) -> tuple[dict[str, Any], Rows]:
        lines = (_parsed(line) for line in read_lines(self.path) if line.strip())
        header = next(lines, {})
        if header.get("format") != MARK or not isinstance(header.get("runs"), int):
            raise FileError(self.path, "expected the progress of a sweep, found another file", 1)
        if header.get("version") != VERSION:
            raise FileError(
                self.path, f"expected version {VERSION}, found {header.get('version')!r}", 1
            )
        rows: Rows = {}
        for row in lines:
            run = row.get("run")
            if isinstance(run, int) and 0 <= run < header["runs"] and "status" in row:
                rows[run] = row
            else:  # A kill or a full disk may cut the last line short.
                notice = "%s: a line is damaged, so its run does not count as done"
                logging.getLogger("aero").warning(notice, self.path)
        return header, rows


def _line(value: dict[str, Any]) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _parsed(line: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
