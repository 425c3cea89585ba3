"""Java properties with their lines, and the numbers in them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import attrs
import javaproperties

from aero_core import FileError
from aero_core.files import read_text

MAX_NUMBER = 10**9
_LEAST = Fraction(1, 2**150)
"""Java reads a smaller float as zero."""

# As Java reads a float. The bounds on the digits keep the exact fraction small.
_NUMBER = re.compile(
    r"([-+]?(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][-+]?[0-9]{1,3})?)[fFdD]?"
)


@attrs.frozen
class Entry:
    """A value, and where it starts."""

    path: Path
    line: int
    text: str

    def error(self, cause: str) -> FileError:
        return FileError(self.path, cause, self.line)

    def words(self) -> list[str]:
        """Between its commas. A comma at the end adds none."""
        return [word.strip() for word in self.text.rstrip(", \t").split(",")]

    def number(self, word: str) -> Fraction:
        """Exact, so that edges which meet in the file meet in the scene."""
        match = _NUMBER.fullmatch(word.strip())
        if not match or abs(value := Fraction(match[1])) > MAX_NUMBER:
            raise self.error(f"expected a number of size up to 1e9, found {word[:60]!r}")
        return value if abs(value) >= _LEAST else Fraction(0)

    def metres(self, word: str) -> Fraction:
        return self.number(word) / 1000


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """The library would join continued lines too, but in quadratic time and without numbers."""
    pieces: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = line.lstrip(" \t\f")
        if not pieces and line.startswith(("#", "!")):
            continue
        goes_on = (len(line) - len(line.rstrip("\\"))) % 2
        pieces.append(line[:-1] if goes_on else line)
        if not goes_on:
            yield number + 1 - len(pieces), "".join(pieces)
            pieces = []


def read_properties(path: Path) -> dict[str, Entry]:
    """Of two entries with one key, the last counts."""
    entries = {}
    for line, text in _logical_lines(read_text(path)):
        try:
            for key, value in javaproperties.loads(text).items():
                entries[key] = Entry(path, line, value.strip())
        except javaproperties.InvalidUEscapeError as error:
            cause = f"expected 4 hexadecimal digits after \\u, found {error.escape!r}"
            raise FileError(path, cause, line) from None
    return entries
