"""Numbers and names in POV-Ray's language."""

from __future__ import annotations

from collections.abc import Iterable

from aero_formats.common.numbers import spelled


def number(value: float) -> str:
    return spelled([value])


def vector(values: Iterable[float]) -> str:
    return f"<{spelled(values).replace(' ', ', ')}>"


def comment(name: str) -> str:
    """A user's name, with escapes for line ends and for all else that is not plain ASCII."""
    return f"// {name!a}"
