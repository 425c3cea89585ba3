"""From nodes to text."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from aero_formats.abd.grammar import GRAMMAR, SPELLINGS, VERSION, Nodes, Value
from aero_formats.abd.motion import quaternion_about
from aero_formats.abd.nodes import Node, Use
from aero_formats.common.numbers import spelled

_WORD = re.compile(r"(?!(DEF|USE|NULL|TRUE|FALSE)$)[A-Za-z][A-Za-z0-9_.-]*")
_WIDTH = 72
"""Of a line without its indentation; a longer value still takes one line."""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _text(text: str) -> str:
    return text if _WORD.fullmatch(text) else _quoted(text)


def _rotation(quaternion: Sequence[float]) -> str:
    """As an axis and an angle if some spelling of those reads back to the same bits."""
    w, *axis = quaternion
    angle = 2 * math.atan2(math.hypot(*axis), w)
    for scale in (max(map(abs, axis)), math.hypot(*axis)) if any(axis) else ():
        exact = [*(part / scale for part in axis), angle]
        for digits in 12, 17:
            short = [float(f"{number:.{digits}g}") for number in exact]
            for numbers in short, [*short[:3], angle]:
                if quaternion_about(numbers[:3], numbers[3]) == tuple(quaternion):
                    return spelled(numbers)
    return f"wxyz {spelled(quaternion)}"


def _datum(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(["{", *(f"{_text(k)} {_datum(v)}" for k, v in value.items()), "}"])
    if isinstance(value, tuple):
        return " ".join(["[", *map(_datum, value), "]"])
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    return _quoted(value) if isinstance(value, str) else repr(value)


_SPELLERS: dict[Value, Callable[[Any], str]] = {
    Value.NUMBER: lambda number: spelled([number]),
    Value.NUMBER_OR_NULL: lambda number: "NULL" if number is None else spelled([number]),
    Value.WHOLE: lambda number: str(int(number)),
    Value.TRUTH: lambda truth: "TRUE" if truth else "FALSE",
    Value.TEXT: _text,
    Value.PAIR: spelled,
    Value.VECTOR: spelled,
    Value.ROTATION: _rotation,
    Value.NUMBERS: lambda row: spelled(row) if 0 < len(row) <= 6 else f"[ {spelled(row)} ]",
    Value.DIRECTION: lambda direction: SPELLINGS.get(direction) or _quoted(direction),
    Value.DIRECTIONS: lambda directions: " ".join(
        ["[", *map(SPELLINGS.__getitem__, directions), "]"]
    ),
    Value.DATA: _datum,
}


def _nodes_under(node: Node) -> Iterator[Node]:
    yield node
    for field, value in node.values.items():
        kind = GRAMMAR[node.kind][field]
        if isinstance(kind, Nodes):
            for item in value if kind.many else [value]:
                if isinstance(item, Node):
                    yield from _nodes_under(item)


def _label(group: Node) -> None:
    """A name goes after DEF if it is a word that is still free. Solids choose first."""
    taken: set[str] = set()
    for node in sorted(_nodes_under(group), key=lambda node: node.kind != "Solid"):
        if _WORD.fullmatch(node.name) and node.name not in taken:
            node.label = node.values.pop("name")
        elif node.is_used:
            node.values.setdefault("name", "")
            node.label = f"_{len(taken)}"
        taken.add(node.label)


def _block(opening: str, parts: list[list[str]], closing: str) -> list[str]:
    """On one line if that is short, and else with as many one-line parts to a line as fit."""
    lines: list[str] = []
    room = 0
    for part in parts:
        if len(part) == 1 and len(part[0]) + 2 <= room:
            lines[-1] += f"  {part[0]}"
        else:
            lines += part
        room = _WIDTH - len(lines[-1]) if len(part) == 1 else 0
    if len(lines) <= 1 and len(opening) + sum(map(len, lines)) <= _WIDTH:
        return [" ".join([opening, *lines, closing])]
    return [opening, *(f"  {line}" for line in lines), closing]


def _item(item: Node | Use | None, prefix: str = "") -> list[str]:
    if not isinstance(item, Node):
        return [f"{prefix}USE {item.node.label}" if item and item.node else f"{prefix}NULL"]
    parts = []
    for field, value in item.values.items():
        kind = GRAMMAR[item.kind][field]
        if not isinstance(kind, Nodes):
            parts.append([f"{field} {_SPELLERS[kind](value)}"])
        elif not kind.many:
            parts.append(_item(value, f"{field} "))
        elif value:
            parts.append(_block(f"{field} [", [_item(member) for member in value], "]"))
    label = f"DEF {item.label} " if item.label else ""
    return _block(f"{prefix}{label}{item.kind} {{", parts, "}")


def printed(group: Node) -> list[str]:
    _label(group)
    return [f"#Abdula V{VERSION}", *_item(group)]
