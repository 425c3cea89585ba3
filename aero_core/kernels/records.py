"""Records: objects whose annotated fields are visible to compiled code."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from aero_core.kernels.arrays import Floats, Ints, Packed
from aero_core.kernels.marks import kernel, primitive, slot


class Record:
    """An object that kernels can use.

    Kernels see the fields annotated as `int`, `float`, `bool`, `Floats`, `Ints`, `Vec3s`,
    `Quats`, `Mat3s`, `Vec3`, a record class or a `list` of one. They may assign to all but the
    arrays and the lists. Any other attribute is Python's alone.
    """

    saved: ClassVar[tuple[str, ...]] = ()
    """The fields that carry over from step to step, which a snapshot therefore holds."""

    @primitive
    def zeros(self, count: int) -> Floats:
        """A temporary array. Compiled, it lasts until the step ends or `release` frees it."""
        return np.zeros(count)

    @primitive
    def mark(self) -> int:
        """A mark for `release`."""
        return 0

    @primitive
    def release(self, mark: int) -> None:
        """Free the temporary arrays made since `mark`, to keep a long loop's memory flat."""


@functools.cache
def fields_of(record: type[Record]) -> dict[str, Any]:
    """The annotations of a record class by name, those of its bases first."""
    hints = typing.get_type_hints(record)
    return {name: hint for name, hint in hints.items() if typing.get_origin(hint) is not ClassVar}


def blank_array(hint: Any, count: int) -> Any:
    """Zeros of the array type `hint`, or None if it is no array type."""
    if hint == Floats:
        return np.zeros(count)
    if hint == Ints:
        return np.zeros(count, dtype=np.int64)
    if isinstance(hint, type) and issubclass(hint, Packed):
        return hint.zeros(count)
    return None


def storage_of(array: Any) -> np.ndarray[Any, Any]:
    """The numpy array behind any kernel array."""
    storage: np.ndarray[Any, Any] = array.array if isinstance(array, Packed) else array
    return storage


class Table(Record):
    """A record whose arrays are columns of one length, with room to spare."""

    count: int
    capacity: int

    def __init__(self, count: int = 0, capacity: int = 0) -> None:
        self.count = count
        self.capacity = max(count, capacity)
        for name, hint in fields_of(type(self)).items():
            column = blank_array(hint, self.capacity)
            if column is not None:
                setattr(self, name, column)

    def columns(self) -> Iterator[tuple[str, Any]]:
        for name, hint in fields_of(type(self)).items():
            if blank_array(hint, 0) is not None:
                yield name, getattr(self, name)

    @kernel
    def reserve(self, rows: int) -> None:
        """Make room for `rows` in all. A column read before this call is stale after it."""
        if rows > self.capacity:
            self.grow(rows)

    @slot
    def grow(self, rows: int) -> None:
        self.capacity = 2 * rows
        for name, old in list(self.columns()):
            new = blank_array(fields_of(type(self))[name], self.capacity)
            storage_of(new)[: len(old)] = storage_of(old)
            setattr(self, name, new)


class Numbers(Table):
    """A growable array of floats."""

    values: Floats

    @kernel
    def view(self) -> Floats:
        return self.values[0 : self.count]

    @kernel
    def assign(self, values: Floats) -> None:
        self.reserve(len(values))
        self.count = len(values)
        self.values[0 : self.count] = values
