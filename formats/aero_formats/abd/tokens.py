"""Reads the words of a script, and the values that they spell."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from aero_formats.abd.grammar import DIRECTIONS, Value
from aero_formats.abd.motion import quaternion_about
from aero_formats.abd.nodes import Flaw

MAX_DATA_DEPTH = 64

_TOKEN = re.compile(r'[^\s,"#[\]{}]+|[][{}]|"(?:[^"\\]++|\\.)*+"?|#.*')
_WHOLE = re.compile(r"[-+]?[0-9]{1,600}")
_NUMBER_STARTS = tuple("0123456789+-.")
_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}


def _split(text: str) -> Iterator[tuple[str, int]]:
    last = 1
    for number, line in enumerate(text.split("\n"), 1):
        for word in _TOKEN.findall(line):
            if word[0] != "#":
                last = number
                yield word, number
    while True:
        yield "", last


class Tokens:
    """`word` is the next token, on `line`. It is empty at the end."""

    def __init__(self, text: str) -> None:
        self._words = _split(text)
        self.word, self.line = next(self._words)

    def take(self) -> str:
        word = self.word
        self.word, self.line = next(self._words)
        return word

    def accept(self, word: str) -> bool:
        return self.word == word and bool(self.take())

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.unexpected(repr(word))

    def unexpected(self, expected: str, advice: str = "") -> Flaw:
        found = repr(self.word[:60]) if self.word else "the end of the file"
        return Flaw(self.line, f"expected {expected}, found {found}{advice and '; '}{advice}")

    def at_number(self) -> bool:
        return self.word.startswith(_NUMBER_STARTS)

    def name(self) -> str:
        if not self.word or self.word[0] in '"[]{}' or self.at_number():
            raise self.unexpected("a name")
        return self.take()

    def value(self, kind: Value) -> Any:
        return _READERS[kind](self)

    def _number(self) -> float:
        try:
            number = float(self.word)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or "_" in self.word or not self.word.isascii():
            raise self.unexpected(Value.NUMBER.value)
        self.take()
        return number

    def _whole(self) -> int:
        if not _WHOLE.fullmatch(self.word):
            raise self.unexpected(Value.WHOLE.value)
        return int(self.take())

    def _truth(self) -> bool:
        if self.word not in ("TRUE", "FALSE"):
            raise self.unexpected(Value.TRUTH.value)
        return self.take() == "TRUE"

    def _text(self) -> str:
        if not self.word.startswith('"'):
            return self.name()
        try:
            text: str = json.loads(self.word, strict=False)
        except ValueError:
            raise self.unexpected("text that closes on its line, with JSON's escapes") from None
        self.take()
        return text

    def _counted(self, count: int) -> tuple[float, ...]:
        return tuple([self._number() for _ in range(count)])

    def _several(self, read: Callable[[], Any], goes_on: Callable[[], bool]) -> tuple[Any, ...]:
        """Any number of values in brackets, or at least one without."""
        items = []
        if self.accept("["):
            while not self.accept("]"):
                items.append(read())
        else:
            while not items or goes_on():
                items.append(read())
        return tuple(items)

    def _rotation(self) -> tuple[float, ...]:
        line = self.line
        is_quaternion = self.accept("wxyz")
        numbers = self._counted(4)
        if is_quaternion:
            if 0 < math.hypot(*numbers) < math.inf:
                return numbers
        elif any(numbers[:3]) or numbers[3] == 0:
            return quaternion_about(numbers[:3], numbers[3])
        raise Flaw(line, "a rotation's axis or quaternion must have a length")

    def _direction(self) -> str:
        if self.word not in DIRECTIONS:
            raise self.unexpected(Value.DIRECTIONS.value)
        return DIRECTIONS[self.take()]

    def _members(self, depth: int = 0) -> dict[str, Any]:
        self.expect("{")
        members = {}
        while not self.accept("}"):
            line, key = self.line, self._text()
            if key in members:
                raise Flaw(line, f"{key!r} is stated twice")
            members[key] = self._datum(depth + 1)
        return members

    def _datum(self, depth: int) -> Any:
        if depth > MAX_DATA_DEPTH:
            raise Flaw(self.line, f"data is nested more than {MAX_DATA_DEPTH} deep")
        if self.word == "{":
            return self._members(depth)
        if self.word == "[":
            return self._several(lambda: self._datum(depth + 1), bool)
        if self.word in _CONSTANTS:
            return _CONSTANTS[self.take()]
        if self.word.startswith('"'):
            return self._text()
        return self._whole() if _WHOLE.fullmatch(self.word) else self._number()


_READERS: dict[Value, Callable[[Tokens], Any]] = {
    Value.NUMBER: Tokens._number,
    Value.NUMBER_OR_NULL: lambda t: None if t.accept("NULL") else t._number(),
    Value.WHOLE: Tokens._whole,
    Value.TRUTH: Tokens._truth,
    Value.TEXT: Tokens._text,
    Value.PAIR: lambda t: t._counted(2),
    Value.VECTOR: lambda t: t._counted(3),
    Value.ROTATION: Tokens._rotation,
    Value.NUMBERS: lambda t: t._several(t._number, t.at_number),
    Value.DIRECTION: lambda t: t._direction() if t.word in DIRECTIONS else t._text(),
    Value.DIRECTIONS: lambda t: t._several(t._direction, lambda: t.word in DIRECTIONS),
    Value.DATA: Tokens._members,
}
