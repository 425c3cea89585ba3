"""A world's array of trigger pairs."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

from aero_core import InputError
from aero_plugins.bsde.arguments import Buffer, Values, count_of, fill, writable

_LARGE_HANDLE = 2**15 - 1


class Triggers:
    """Until the caller gives an array, the pairs go into a list that grows."""

    def __init__(self) -> None:
        self._use([], None)

    def _use(self, array: Buffer, capacity: int | None) -> None:
        flat = writable(array, 2 * (capacity or 0), "the trigger array")
        if capacity:  # Find out now, and not in the middle of a step, whether handles fit.
            first = flat[0]
            fill(array, [_LARGE_HANDLE], 1, "the trigger array")
            flat[0] = first
        self._flat: Any = flat
        self.array, self._capacity = array, capacity
        self.reset()

    def use(self, array: Buffer, count: int) -> None:
        pairs = count_of(count, "the trigger array")
        if array is None:
            self._use([], None)
        else:
            self._use(array, pairs)

    def reset(self) -> None:
        self._pairs: dict[tuple[int, int], None] = {}
        self._warned = False
        if self._capacity is None:
            self.array.clear()

    def __len__(self) -> int:
        return len(self._pairs)

    def gather(self, pairs: Iterable[tuple[int, int]]) -> None:
        for pair in pairs:
            if pair in self._pairs:
                continue
            if self._capacity is None:
                self.array += pair
            elif len(self) < min(self._capacity, len(self._flat) // 2):
                fill(self._flat, pair, 2, "the trigger array", start=2 * len(self))
            else:
                self._warn()
                continue
            self._pairs[pair] = None

    def _warn(self) -> None:
        if not self._warned:
            self._warned = True
            logging.getLogger("aero").warning(
                "the trigger array is full at %d pairs; more are left out until it is reset",
                len(self),
            )

    @property
    def values(self) -> Values:
        return [handle for pair in self._pairs for handle in pair]

    def replace(self, values: Values) -> None:
        if len(values) % 2 or any(value != int(value) or value < 1 for value in values):
            raise InputError("it takes pairs of handles")
        if self._capacity is not None and len(values) > 2 * self._capacity:
            raise InputError(f"the trigger array holds only {self._capacity} pairs")
        self.reset()
        self.gather(zip(map(int, values[::2]), map(int, values[1::2]), strict=True))
