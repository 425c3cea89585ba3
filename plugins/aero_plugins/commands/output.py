"""Prints results. They are plain text, so no name can be taken for markup."""

from __future__ import annotations

import contextlib
import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from aero_core.cli import printable

JSON_VERSION = 1


def keeping_stdout_clean() -> contextlib.AbstractContextManager[object]:
    """Send whatever plugins print to standard error."""
    return contextlib.redirect_stdout(sys.stderr)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps({"version": JSON_VERSION, **_finite(result)}, indent=2))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Align columns, and never cut or wrap a cell. An overlong cell shifts only its own row."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 48) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity; they become null."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
