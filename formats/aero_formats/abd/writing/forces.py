"""Unary and binary forces, and air damping."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from aero_core import Force
from aero_core.formats import Report
from aero_formats.abd.grammar import AIR_DAMPING, LAWS, Law, Value
from aero_formats.abd.nodes import Node
from aero_formats.abd.writing.values import fits, node_of


def air_damping(force: Force) -> tuple[float, ...] | None:
    """The value of the group's field, if this is the force that it stands for."""
    rates = {key: force.parameters.get(key) for key in ("linear", "angular")}
    if force != Force(AIR_DAMPING, "air-damping", (), rates) or not any(rates.values()):
        return None
    numbers: list[Any] = list(dict.fromkeys(rates.values()))
    return tuple(numbers) if all(fits(rate, Value.NUMBER) for rate in numbers) else None


def _follows(force: Force, law: Law) -> bool:
    if force.law != law.name or len(force.bodies) != len(law.ends) or not any(force.bodies):
        return False
    return (
        all(field or body is None for (field, _), body in zip(law.ends, force.bodies, strict=True))
        and all(fits(value, law.parameters.get(key)) for key, value in force.parameters.items())
        and (not law.required or law.required in force.parameters)
    )


def force_node(force: Force, solids: Mapping[str, Node], report: Report) -> Node:
    kind = next((kind for kind, law in LAWS.items() if _follows(force, law)), "PluginForce")
    node = node_of(kind, force, Force, "law bodies parameters points", force.name, report)
    uses = [None if body is None else solids[body].use() for body in force.bodies]
    values: dict[str, Any] = {}
    if kind in LAWS:
        for (solid, place), use, point in zip(LAWS[kind].ends, uses, force.points, strict=True):
            values |= ({solid: use} if use else {}) | ({place: point} if any(point) else {})
        values |= force.parameters
    else:
        points = [part for point in force.points for part in point]
        values = {"law": force.law, "solids": uses} | ({"points": points} if any(points) else {})
        values |= {"parameters": force.parameters} if force.parameters else {}
    node.values = values | node.values
    return node
