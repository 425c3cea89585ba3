"""Finds places in JSON text, since the parser keeps none."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_BRACKET = re.compile(rf"{_STRING}|[][{{}}]")
_DIGITS = re.compile(rf"{_STRING}|(?<![0-9.])[0-9]{{640}}")
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _skip(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset


def _members(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    """Each key or index of the object or list at `start`, with the offset of its value."""
    offset, index = _skip(text, start + 1), 0
    while text[offset] not in "]}":
        key = index
        if text[start] == "{":
            key, end = _decode(text, offset)
            offset = _skip(text, end)
        yield key, offset
        offset, index = _skip(text, _decode(text, offset)[1]), index + 1


def line_of(text: str, steps: Iterable[str | int]) -> int:
    """The line of the value that the keys and indices lead to, in well-formed JSON."""
    offset = _skip(text, 0)
    for step in steps:
        offset = dict(_members(text, offset))[step]
    return _line(text, offset)


def line_deeper_than(text: str, limit: int) -> int:
    depth = 0
    for token in _BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > limit:
            return _line(text, token.start())
    return 1


def line_of_long_number(text: str) -> int:
    starts = (token.start() for token in _DIGITS.finditer(text) if token[0][0] != '"')
    return _line(text, next(starts, 0))
