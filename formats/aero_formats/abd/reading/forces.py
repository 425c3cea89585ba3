"""Unary and binary forces, and air damping."""

from __future__ import annotations

from aero_core import Force
from aero_formats.abd.grammar import AIR_DAMPING, LAWS
from aero_formats.abd.nodes import Node
from aero_formats.abd.reading.looks import arguments_of
from aero_formats.abd.reading.names import Names, names_for


def forces_of(group: Node, solids: Names) -> list[Force]:
    holders = {node: holder for holder in (*solids, group) for node in holder.all("forces")}
    air = _air_damping(group)
    reserved = [Node("PluginForce", label=AIR_DAMPING, line=group.lines[AIR_DAMPING]) for _ in air]
    names = names_for([*reserved, *holders], "force")
    return air + [
        _plugin_force(node, names[node], solids)
        if node.kind == "PluginForce"
        else _force(node, names[node], solids.get(holder), solids)
        for node, holder in holders.items()
    ]


def _air_damping(group: Node) -> list[Force]:
    rates = group.values.get(AIR_DAMPING, (0.0,))
    if len(rates) not in (1, 2):
        raise group.flaw(f"expected 1 or 2 numbers for airDamping, found {len(rates)}", AIR_DAMPING)
    parameters = {"linear": rates[0], "angular": rates[-1]}
    return [Force(AIR_DAMPING, "air-damping", (), parameters)] if any(rates) else []


def _force(node: Node, name: str, holder: str | None, solids: Names) -> Force:
    """Its first end is by default on the solid that holds it."""
    law = LAWS[node.kind]
    bodies = [solids[end] if (end := node.one(field)) else None for field, _ in law.ends]
    if law.ends[0][0] not in node.values:
        bodies[0] = holder
    if not any(bodies):
        raise node.flaw(f"expected a solid to act on, as `{law.ends[0][0]} USE name`")
    parameters = {law.required: 0.0} if law.required else {}
    parameters |= {key: node.values[key] for key in law.parameters if key in node.values}
    points = [node.values.get(field, (0, 0, 0)) for _, field in law.ends]
    arguments = arguments_of(node, Force)
    return node.build(Force, name, law.name, bodies, parameters, points=points, **arguments)


def _plugin_force(node: Node, name: str, solids: Names) -> Force:
    if "law" not in node.values:
        raise node.flaw("expected a law")
    bodies = [use and solids[use.node] for use in node.values.get("solids", ())]
    arguments = arguments_of(node, Force) | {"parameters": node.values.get("parameters", {})}
    if "points" in node.values:
        arguments["points"] = node.rows("points", 3)
    return node.build(Force, name, node.values["law"], bodies, **arguments)
