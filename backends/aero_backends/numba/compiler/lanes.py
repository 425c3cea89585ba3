"""`in_lanes`, compiled: the loop's body is run once on symbols that stand for eight turns each."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
from llvmlite import ir
from numba.core import cgutils

from aero_backends.numba.compiler.kinds import DOUBLE, POINTER, WORD, Words, numba_type
from aero_backends.numba.compiler.tracing import Symbol, machine_value, spread
from aero_backends.numba.layout import ELEMENTS, VALUE_WIDTHS, NotCompilable, is_record, layout_of

_LANES = 8
_INDEX = ir.IntType(32)


@attrs.frozen
class Run:
    """Consecutive indices."""

    start: Any
    count: int


@attrs.frozen
class Picks:
    """Any indices, one for each lane."""

    indices: list[Any]


def _shuffled(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, len(order)), list(order)))


def _joined(builder: Any, parts: list[Any]) -> Any:
    """Vectors of one length, a power of two in number, end to end."""
    while len(parts) > 1:
        order = range(2 * parts[0].type.count)
        parts = [
            _shuffled(builder, a, b, order) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return parts[0]


def _interleaved(builder: Any, columns: list[Any]) -> Any:
    """From a vector for each component to the components of each lane in turn."""
    lanes, width = columns[0].type.count, len(columns)
    padded = columns + columns[:1] * ((1 << (width - 1).bit_length()) - width)
    whole = _joined(builder, padded)
    return _shuffled(
        builder, whole, whole, [k * lanes + lane for lane in range(lanes) for k in range(width)]
    )


class Array:
    """A record's array. Its elements are read and written for all lanes at once."""

    def __init__(self, builder: Any, data: Any, element: Any) -> None:
        self.builder, self.data, self.element = builder, data, element
        self.width = VALUE_WIDTHS.get(element, 1)

    def _words(self, index: Any, offset: int = 0) -> Words:
        start = self.builder.add(self.builder.mul(index, WORD(self.width)), WORD(offset))
        return Words(self.builder, self.data, start, "int" if self.element is int else "float")

    def _pieces(self) -> list[tuple[int, int]]:
        """An element that is picked moves in pairs of components, which halves the shuffling."""
        return [(at, min(2, self.width - at)) for at in range(0, self.width, 2)]

    def _columns(self, rows: Any, width: int) -> list[Symbol]:
        picks = (range(k, rows.type.count, width) for k in range(width))
        return [Symbol(self.builder, _shuffled(self.builder, rows, rows, pick)) for pick in picks]

    def __getitem__(self, index: Run | Picks) -> Any:
        if self.element is int and isinstance(index, Run):
            words = self._words(index.start)
            return Picks([words.load(WORD) for _ in range(index.count)])
        if isinstance(index, Run):
            rows = self._words(index.start).load(ir.VectorType(DOUBLE, index.count * self.width))
            parts = self._columns(rows, self.width)
        elif self.element is int:
            return Picks([self._words(i).load(WORD) for i in index.indices])
        else:
            parts = []
            for at, size in self._pieces():
                pieces = [
                    self._words(i, at).load(ir.VectorType(DOUBLE, size)) for i in index.indices
                ]
                parts += self._columns(_joined(self.builder, pieces), size)
        return parts[0] if self.element is float else self.element.from_parts(parts)

    def __setitem__(self, index: Run | Picks, value: Any) -> None:
        builder, lanes = self.builder, index.count if isinstance(index, Run) else len(index.indices)
        parts = [value] if self.element is float else value.parts()
        columns = [spread(builder, machine_value(part), lanes) for part in parts]
        if isinstance(index, Run):
            self._words(index.start).store(_interleaved(builder, columns))
            return
        for at, size in self._pieces():
            rows = _interleaved(builder, columns[at : at + size])
            for lane, i in enumerate(index.indices):
                piece = _shuffled(builder, rows, rows, range(lane * size, (lane + 1) * size))
                self._words(i, at).store(piece)


class Proxy:
    """A record. Its methods run in Python, on symbols."""

    def __init__(self, context: Any, builder: Any, record: type, address: Any) -> None:
        self._context, self._builder, self._record, self._address = (
            context,
            builder,
            record,
            address,
        )

    def __getattr__(self, name: str) -> Any:
        layout = layout_of(self._record)
        if name in layout.slots:
            raise NotCompilable(f"a body of in_lanes cannot call the slot {name!r}")
        if name not in layout.fields:
            return functools.partial(getattr(self._record, name), self)
        field = layout.fields[name]
        if is_record(field.hint):
            address = Words(self._builder, self._address, field.word, "field").load(POINTER)
            return Proxy(self._context, self._builder, field.hint, address)
        if field.hint in ELEMENTS:
            data = Words(self._builder, self._address, field.word, "reference").load(POINTER)
            return Array(self._builder, data, ELEMENTS[field.hint])
        words = Words(self._builder, self._address, field.word, "field")
        return Symbol(self._builder, words.read(self._context, numba_type(field.hint), None))


def emit_loop(
    context: Any, builder: Any, body: Callable[..., None], record: type, values: Sequence[Any]
) -> None:
    """Whole sets of lanes, and then what is left one by one."""
    address, start, stop, argument = values
    proxy = Proxy(context, builder, record, address)
    middle = builder.sub(stop, builder.and_(builder.sub(stop, start), WORD(_LANES - 1)))
    for first, last, lanes in ((start, middle, _LANES), (middle, stop, 1)):
        with cgutils.for_range_slice(builder, first, last, WORD(lanes)) as (index, _):
            body(proxy, Run(index, lanes), Symbol(builder, argument))
