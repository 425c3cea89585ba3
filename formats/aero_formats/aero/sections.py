"""Splits a file into its material table, its configuration and its states."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import attrs

from aero_core.errors import FileError
from aero_core.files import read_lines
from aero_core.formats import Report
from aero_formats.aero.records import Record, quoted, records

MAX_SECTION_LINES = 20_000_000
TITLES = {"M": "material table", "P": "configuration", "Z": "state"}
_OUTSIDE = frozenset("WMPZY")
_BOUNDARIES = _OUTSIDE | {"Q"}

Lines = Iterator[tuple[int, str]]


@attrs.frozen
class Section:
    """The lines from `M`, `P` or `Z` up to the `Q`, not yet parsed."""

    path: Path
    lines: list[tuple[int, str]]

    def records(self) -> Iterator[Record]:
        """Its records, the opening one first."""
        return records(self.path, self.lines)


class _CutShort(FileError):
    """The file ends inside a section or a sequence."""


class Contents:
    """A file's sections by letter. Of its states, only the one asked for is kept.

    Args:
        wanted: The index of that state, or -1 for the last.
    """

    def __init__(self, path: Path, wanted: int, report: Report) -> None:
        self.path = path
        self.sections: dict[str, Section] = {}
        self.state_count = 0
        self._wanted = wanted
        self._marks: dict[str, int] = {}  # The lines of W, X and Y.
        self._line = 1
        try:
            self._scan(enumerate(read_lines(path), 1))
        except _CutShort as error:
            cause = error.cause
            if "X" in self._marks and self.state_count:
                if 0 <= wanted < self.state_count:
                    report.notice(str(error))
                    return
                cause += f"; the last whole state can be read with state={self.state_count - 1}"
            raise FileError(path, cause, error.line) from None

    def _error(self, cause: str) -> FileError:
        return FileError(self.path, cause, self._line)

    def _scan(self, lines: Lines) -> None:
        for self._line, line in lines:
            words = line.partition("#")[0].split()
            if not words:
                continue
            if words[0] in TITLES:
                self._take(words[0], line, lines)
            elif words[0] in ("W", "X", "Y"):
                Record(self.path, self._line, words).end()
                self._mark(words[0])
            else:
                known = "W, M (materials), P (configuration), Z (state), X or Y"
                raise self._error(f"expected {known}, found {quoted(words[0])}")
        if "X" in self._marks and "Y" not in self._marks:
            raise self._cut_short(f"Y to end the sequence from line {self._marks['X']}")
        if not self.state_count and (self._marks or not self.sections):
            raise self._error("expected Z to start a state, found the end of the file")

    def _cut_short(self, expected: str) -> _CutShort:
        return _CutShort(self.path, f"expected {expected}, found the end of the file", self._line)

    def _mark(self, letter: str) -> None:
        if letter in self._marks:
            raise self._error(f"a second {letter}; the first is at line {self._marks[letter]}")
        if letter == "X" and self.state_count:
            raise self._error("expected X before the first state, found it after")
        if letter == "Y" and "X" not in self._marks:
            raise self._error("found Y, but no X has started a sequence")
        self._marks[letter] = self._line

    def _take(self, letter: str, opening: str, lines: Lines) -> None:
        if letter != "Z" and letter in self.sections:
            first = self.sections[letter].lines[0][0]
            raise self._error(f"a second {TITLES[letter]}; the first is at line {first}")
        if letter == "Z" and ("Y" in self._marks or (self.state_count and "X" not in self._marks)):
            raise self._error("a further state; several states must stand between X and Y")
        section = self._read_to_end(TITLES[letter], opening, lines)
        if letter != "Z" or self._wanted in (-1, self.state_count):
            self.sections[letter] = section
        self.state_count += letter == "Z"

    def _read_to_end(self, title: str, opening: str, lines: Lines) -> Section:
        expected = f"Q to end the {title} from line {self._line}"
        kept = [(self._line, opening)]
        for self._line, line in lines:
            # Most lines of a long sequence pass only here, so they are not split into words.
            if line.lstrip()[:1] in _BOUNDARIES:
                words = line.partition("#")[0].split()
                if words[0] == "Q":
                    Record(self.path, self._line, words).end()
                    return Section(self.path, kept)
                if words[0] in _OUTSIDE:
                    raise self._error(f"expected {expected}, found {words[0]!r}")
            kept.append((self._line, line))
            if len(kept) > MAX_SECTION_LINES:
                raise self._error(f"the {title} is over the limit of {MAX_SECTION_LINES:,} lines")
        raise self._cut_short(expected)
