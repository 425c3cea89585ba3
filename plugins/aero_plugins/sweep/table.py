"""The table of a sweep."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from aero_core import FileError
from aero_core.files import Draft, writing
from aero_plugins.spreadsheets import inert

_CSV_VERSION = 1


@attrs.frozen(eq=False)
class Sweep:
    """The runs of `sweep` that have ended.

    Attributes:
        columns: `run`, the keys that were varied, and the results.
        size: The number of runs in the grid.
    """

    columns: Sequence[str]
    size: int
    _rows: dict[int, dict[str, Any]] = attrs.field(factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self) -> list[dict[str, Any]]:
        """In the grid's order, as `pandas.DataFrame` takes them. What a run lacks is None."""
        ordered = (self._rows[run] for run in sorted(self._rows))
        return [{name: row.get(name) for name in self.columns} for row in ordered]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as `.csv`, whole or not at all."""
        path = table_path(path)
        with Draft(path) as draft, writing(path):
            text = io.TextIOWrapper(draft.stream, "utf-8", "backslashreplace", newline="")
            writer = csv.writer(text)
            writer.writerow([*map(inert, self.columns), "version"])
            writer.writerows([*map(_cell, row.values()), _CSV_VERSION] for row in self.rows())
            text.detach()
            draft.commit()


def table_path(path: str | os.PathLike[str]) -> Path:
    if Path(path).suffix.lower() != ".csv":
        raise FileError(path, "expected a name that ends in .csv")
    return Path(path)


def _cell(value: Any) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else inert(value)
