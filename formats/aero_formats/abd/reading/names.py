"""Gives solids, joints and forces their names in the scene."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from aero_formats.abd.nodes import Node

Names = dict[Node, str]


def names_for(nodes: Sequence[Node], stem: str) -> Names:
    """Those without a name get the stem and a number."""
    taken: dict[str, Node] = {}
    for node in nodes:
        if node.name and (first := taken.setdefault(node.name, node)) is not node:
            raise node.flaw(f"duplicate name; the first is at line {first.line}", "name")
    free = (name for number in itertools.count(1) if (name := f"{stem}{number}") not in taken)
    return {node: node.name or next(free) for node in nodes}
