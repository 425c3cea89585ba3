"""Reads the values of a key as they are typed on the command line."""

from __future__ import annotations

import json
import math
import re
from typing import Any

import numpy as np

from aero_core import InputError
from aero_plugins.sweep.plan import MAX_RUNS

_WHOLE_RANGE = re.compile(r"([+-]?\d{1,18})\.\.([+-]?\d{1,18})")
_TRUTH = {"true": True, "false": False}


def read_values(key: str, text: str) -> list[Any]:
    """Between commas: numbers, words, JSON, `FIRST..LAST` and `FIRST:LAST:COUNT`."""
    try:
        values: list[Any] = json.loads(f"[{text}]")
    except (ValueError, RecursionError):
        values = [value for item in text.split(",") for value in _item(key, item.strip())]
    return values


def _item(key: str, text: str) -> list[Any]:
    if not text or any(mark in text for mark in '[]{}"'):
        raise InputError(f"{key}: expected a number, a word or a whole JSON value, not {text!r}")
    if whole := _WHOLE_RANGE.fullmatch(text):
        first, last = int(whole[1]), int(whole[2])
        return list(range(first, first + _count(key, text, last - first + 1)))
    if ":" in text or ".." in text:
        return _spaced(key, text)
    for kind in (int, float):
        try:
            return [kind(text)]
        except ValueError:
            continue
    return [_TRUTH.get(text.lower(), text)]


def _spaced(key: str, text: str) -> list[float]:
    try:
        start, stop, number = text.split(":")
        first, last, count = float(start), float(stop), int(number)
    except ValueError:
        expected = "FIRST:LAST:COUNT, or FIRST..LAST of whole numbers"
        raise InputError(f"{key}: expected {expected}, not {text!r}") from None
    if not math.isfinite(last - first):
        raise InputError(f"{key}: the ends of {text!r} must be finite")
    # To 15 digits, so that 0.1:0.5:5 has 0.3 and not 0.30000000000000004.
    return [float(f"{x:.15g}") for x in np.linspace(first, last, _count(key, text, count))]


def _count(key: str, text: str, count: int) -> int:
    if not 1 <= count <= MAX_RUNS:
        raise InputError(f"{key}: {text} must give from 1 to {MAX_RUNS} values")
    return count
