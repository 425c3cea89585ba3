"""One row of the attribute table, and the checks on reading and writing it."""

from __future__ import annotations

from typing import Any, Literal

import attrs

from aero_core import InputError
from aero_plugins.bsde import constants
from aero_plugins.bsde.arguments import Buffer, count_of, fill, read, real, whole

Call = Literal["F", "I", "FV", "IV"]
"""The suffix of a function. DV is FV."""

_SIZES = {"V3": (3,), "V4": (4,), "V3/4": (3, 4), "M33": (9,)}
_CALLS: dict[str, tuple[Call, ...]] = {"F": ("F",), "I": ("I",), "B": ("I",), "IV": ("IV", "FV")}
_BOUNDS = {
    ">= 0": lambda value: value >= 0,
    "> 0": lambda value: value > 0,
    ">= 1": lambda value: value >= 1,
}


@attrs.frozen
class Attribute:
    """An attribute of solids, joints or worlds.

    Attributes:
        type: F, I, B, V3, V4, V3/4, M33, or FV or IV for vectors of any length.
        access: R, W or R/W.
        field: The property that holds it.
        bound: What a written number must meet.
        entry: In a world's array, how many values make one entry.
    """

    name: str
    type: str
    access: str
    field: str
    meaning: str
    bound: str = ""
    entry: int = 0
    may_be_infinite: bool = False

    @property
    def number(self) -> int:
        return int(getattr(constants, self.name))

    def _check(self, call: Call, access: str) -> None:
        if access not in self.access:
            raise InputError(f"{self.name} is {'read' if access == 'W' else 'write'}-only")
        if call not in (calls := _CALLS.get(self.type, ("FV",))):
            raise InputError(
                f"{self.name} has the type {self.type}: it goes with the calls that end in "
                f"{calls[0]}, not {call}"
            )

    def _count(self, call: Call, access: str, n: int) -> int:
        sizes = _SIZES.get(self.type, ())
        if type(n) is int and n in sizes and call == "FV" and access in self.access:
            return n  # The calls of every frame end here.
        self._check(call, access)
        count = count_of(n, self.name)
        if sizes and count not in sizes:
            wanted = " or ".join(map(str, sizes))
            raise InputError(f"{self.name} has {wanted} values, but the count is {count}")
        return count

    def value_in(self, target: Any) -> Any:
        try:
            return getattr(target, self.field)
        except InputError as error:
            raise InputError(f"cannot read {self.name}: {error}") from None

    def put(self, target: Any, value: Any) -> None:
        try:
            setattr(target, self.field, value)
        except InputError as error:
            raise InputError(f"cannot write {self.name}: {error}") from None

    def get_number(self, target: Any, call: Call) -> float:
        if self.entry and call == "I":
            return len(self.value_in(target)) // self.entry
        self._check(call, "R")
        value: float = self.value_in(target)
        return value

    def get_vector(self, target: Any, call: Call, buffer: Buffer, n: int) -> list[Any]:
        count = self._count(call, "R", n)
        values = [*self.value_in(target)[:count]]
        if buffer is not None:
            fill(buffer, values, count, self.name)
        return values

    def number_from(self, call: Call, given: Any) -> float:
        self._check(call, "W")
        if call == "I":
            value: float = whole(given, self.name)
        else:
            value = real(given, self.name, may_be_infinite=self.may_be_infinite)
        if self.bound and not _BOUNDS[self.bound](value):
            raise InputError(f"{self.name} must be {self.bound}, not {given!r}")
        return bool(value) if self.type == "B" else value

    def vector_from(self, call: Call, buffer: Buffer, n: int) -> tuple[float, ...]:
        return read(buffer, self._count(call, "W", n), self.name)


class Attributes(dict[int, Attribute]):
    """The rows for one kind of owner, by number."""

    def __init__(self, owner: str, *rows: Attribute) -> None:
        super().__init__((row.number, row) for row in rows)
        self.owner = owner

    def find(self, var: Any) -> Attribute:
        try:
            return self[var]
        except (KeyError, TypeError):
            raise InputError(f"a {self.owner} has no attribute {_spelt(var)}") from None


def _spelt(var: Any) -> str:
    if not isinstance(var, int):
        return repr(var)
    names = (name for name, value in vars(constants).items() if value == var and var >= 256)
    return f"{next(names, '')} {var:#06x} ({var})".strip()
