"""The graph of a script."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from aero_core import InputError
from aero_formats.abd.grammar import PLAIN, camel_case

T = TypeVar("T")


class Flaw(Exception):
    """A fault of a script, with its line."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


@attrs.define(eq=False, repr=False)
class Node:
    """A node with the values of the fields that it states.

    Attributes:
        label: What follows DEF.
        lines: Where its fields stand.
        is_used: Whether the writer has made a `Use` of it.
    """

    kind: str
    values: dict[str, Any] = attrs.Factory(dict)
    label: str = ""
    line: int = 0
    lines: dict[str, int] = attrs.Factory(dict)
    is_used: bool = False

    @property
    def name(self) -> str:
        return str(self.values.get("name", self.label))

    def one(self, field: str) -> Node | None:
        return _target(self.values.get(field))

    def all(self, field: str) -> list[Node]:
        nodes = [_target(item) for item in self.values.get(field, ())]
        if None in nodes:
            raise self.flaw(f"{field} must not hold NULL", field)
        return [node for node in nodes if node]

    def rows(self, field: str, width: int) -> list[tuple[float, ...]]:
        numbers = self.values.get(field, ())
        if len(numbers) % width:
            raise self.flaw(f"expected {width} numbers to a point, found {len(numbers)}", field)
        return [numbers[k : k + width] for k in range(0, len(numbers), width)]

    def plain(self, owner: type) -> dict[str, Any]:
        """Its values that are arguments of the class `owner` as they stand."""
        fields = PLAIN[owner]
        return {fields[key].name: value for key, value in self.values.items() if key in fields}

    def flaw(self, cause: str, field: str = "") -> Flaw:
        title = f"{self.kind} {self.name!r}" if self.name else self.kind
        return Flaw(self.lines.get(field, self.line), f"{title}: {cause}")

    def build(self, make: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T:
        """Call `make`, and give its refusal a line: of the field that it names first, if any."""
        try:
            return make(*arguments, **keywords)
        except InputError as error:
            words = map(camel_case, str(error).split(maxsplit=2)[:2])
            raise self.flaw(str(error), next((w for w in words if w in self.lines), "")) from None

    def use(self) -> Use:
        self.is_used = True
        return Use(self)


@attrs.define(eq=False, repr=False)
class Use:
    """A reference to a node that stands elsewhere. The parser fills it at the end."""

    node: Node | None = None


def _target(item: Node | Use | None) -> Node | None:
    return item.node if isinstance(item, Use) else item
