"""The records of an AERO file, and the values in them."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from aero_core.errors import FileError, InputError, choices

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

KEY = "aero"
"""The key of this format's extras."""
ORIGIN: Vector = (0.0, 0.0, 0.0)
NO_TURN: Quaternion = (1.0, 0.0, 0.0, 0.0)
FULL_COLOUR = 65535
LARGEST_LONG = 2**31
FOR_EVER = 1e30
"""As a force's time, with either sign, this stands for no bound."""

_NUMBER_START = frozenset("0123456789+-.")
_WHOLE = re.compile(r"[+-]?[0-9]{1,20}")
_NUMBERED = re.compile(r"([A-Za-z])([0-9]{1,10})")


def inverse(turn: Quaternion) -> Quaternion:
    """AERO's quaternions turn world into body, and ours body into world."""
    w, x, y, z = turn
    return w, 0.0 - x, 0.0 - y, 0.0 - z


def quoted(word: str) -> str:
    return repr(word if len(word) <= 40 else word[:40] + "...")


class Record:
    """A key and the words after it, which are taken from left to right.

    Each method's `what` names the expected value in an error.
    """

    __slots__ = ("_breaks", "_next", "comment", "key", "line", "path", "words")

    def __init__(self, path: Path, line: int, words: list[str], comment: str = "") -> None:
        self.path = path
        self.line = line
        self.words = words
        self.key = words[0]
        self.comment = comment
        self._next = 1
        self._breaks: list[tuple[int, int]] = []  # The first word and number of each later line.

    def continue_with(self, line: int, words: list[str]) -> None:
        self._breaks.append((len(self.words), line))
        self.words += words

    def error(self, cause: str) -> FileError:
        """An error at the line of the word that was taken last."""
        later = [line for first, line in self._breaks if first < self._next]
        return FileError(self.path, cause, later[-1] if later else self.line)

    def expected(self, what: str, word: str, hint: str = "") -> FileError:
        return self.error(f"expected {what}, found {quoted(word)}" + (hint and f"; {hint}"))

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this record's place to what the scene model refuses."""
        try:
            yield
        except FileError:
            raise
        except InputError as error:
            raise FileError(self.path, f"{self.key}: {error}", self.line) from None

    @property
    def has_more(self) -> bool:
        return self._next < len(self.words)

    @property
    def has_number(self) -> bool:
        return self.has_more and self.words[self._next][0] in _NUMBER_START

    def end(self) -> None:
        if self.has_more:
            raise self.expected(f"the end of the {quoted(self.key)} record", self.word(""))

    def word(self, what: str) -> str:
        if not self.has_more:
            raise self.error(f"expected {what}, found the end of the line")
        self._next += 1
        return self.words[self._next - 1]

    def keyword(self, what: str, known: Collection[str]) -> str:
        word = self.word(what)
        if word.lower() not in known:
            raise self.expected(what, word, choices(word[:40].lower(), known))
        return word.lower()

    def switch(self, what: str) -> bool:
        word = self.word(f"Y or N for {what}")
        if word.lower() not in ("y", "n", "yes", "no"):
            raise self.expected(f"Y or N for {what}", word)
        return word[0] in "Yy"

    def number(self, what: str) -> float:
        word = self.word(f"a number for {what}")
        try:
            value = float(word.replace("_", "?"))  # Python alone reads 1_0 as ten.
        except ValueError:
            raise self.expected(f"a number for {what}", word, _comma_hint(word)) from None
        if not math.isfinite(value):
            raise self.expected(f"a finite number for {what}", word)
        return value

    def size(self, what: str) -> float:
        value = self.number(what)
        if value < 0:
            raise self.error(f"{what} must not be negative, but is {value!r}")
        return value

    def whole(self, what: str, highest: int, lowest: int = 0) -> int:
        wanted = f"a whole number from {lowest} to {highest} for {what}"
        word = self.word(wanted)
        if not (_WHOLE.fullmatch(word) and lowest <= int(word) <= highest):
            raise self.expected(wanted, word)
        return int(word)

    def vector(self, what: str) -> Vector:
        return self.number(what), self.number(what), self.number(what)

    def optional_point(self, what: str) -> Vector:
        return self.vector(what) if self.has_number else ORIGIN

    def orientation(self) -> Quaternion:
        """The file's quaternion, in our convention."""
        turn = (self.number("the quaternion"), *self.vector("the quaternion"))
        if not 0 < math.hypot(*turn) < math.inf:
            raise self.error("expected a quaternion that can be scaled to length 1")
        return inverse(turn)

    def colour(self) -> Vector:
        r, g, b = (self.whole(part, FULL_COLOUR) / FULL_COLOUR for part in ("red", "green", "blue"))
        return r, g, b

    def surface(self) -> Vector:
        return self.number("transparency"), self.number("reflection"), self.number("roughness")

    def name(self, letter: str, word: str) -> str:
        """`word` as the name of a numbered body or link, without leading zeros."""
        found = _NUMBERED.fullmatch(word)
        if not found or found[1].upper() != letter:
            raise self.expected(f"{letter} with its number, such as {letter}1", word)
        return f"{letter}{int(found[2])}"


def _comma_hint(word: str) -> str:
    if re.search(r"[0-9],[0-9]", word):
        return "a decimal comma must be a point, and spaces part the numbers"
    return "spaces, not commas, part the numbers" if "," in word else ""


def records(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    """The records of numbered lines. A line that starts with a number goes on with the last."""
    record = None
    for number, line in lines:
        text, _, comment = line.partition("#")
        words = text.split()
        if not words:
            continue
        if record and words[0][0] in _NUMBER_START:
            record.continue_with(number, words)
            continue
        if record:
            yield record
        record = Record(path, number, words, comment)
    if record:
        yield record
