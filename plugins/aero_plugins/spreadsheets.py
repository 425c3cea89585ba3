"""Keeps users' text from being taken for a formula."""

from __future__ import annotations

import re
import unicodedata

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")


def inert(value: object) -> object:
    """An apostrophe goes before text that a spreadsheet would evaluate."""
    evaluated = isinstance(value, str) and _FORMULA.match(unicodedata.normalize("NFKC", value))
    return f"'{value}" if evaluated else value
