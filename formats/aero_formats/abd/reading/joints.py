"""Joints, the forces within them, and couplings."""

from __future__ import annotations

import math
from typing import Any

import attrs

from aero_core import Axis, Compliance, Coupling, Drive, Joint, Term
from aero_formats.abd.grammar import NAMED_JOINTS, SPELLINGS
from aero_formats.abd.motion import NO_TURN, Coordinates, Linkage
from aero_formats.abd.nodes import Node
from aero_formats.abd.reading.looks import arguments_of, pose_of
from aero_formats.abd.reading.names import Names


def linkage_of(node: Node) -> Linkage:
    if node.kind in NAMED_JOINTS:
        free = NAMED_JOINTS[node.kind][1].split()
    else:
        free = [d for d in SPELLINGS if d not in node.values.get("locked", ())]
    return Linkage(pose_of(node, "transP", "rotP"), pose_of(node, "transC", "rotC"), free)


def _spelled(directions: Any) -> str:
    return " ".join(SPELLINGS.get(direction, direction) for direction in directions) or "none"


def coordinates_of(node: Node, linkage: Linkage) -> Coordinates:
    if "rotation" in node.values and not linkage.turns_freely:
        raise node.flaw("a rotation needs ri, rj and rk free; angles go in position", "rotation")
    numbers = {}
    for field, directions in ("position", linkage.measured), ("velocity", linkage.free):
        numbers[field] = found = node.values.get(field, (0.0,) * len(directions))
        if len(found) != len(directions):
            expected = f"a {field} for each of these directions: {_spelled(directions)}"
            raise node.flaw(f"expected {expected}; found {len(found)}", field)
    return Coordinates(rotation=node.values.get("rotation", NO_TURN), **numbers)


def _axis(node: Node, direction: str) -> Axis:
    arguments = arguments_of(node, Axis)
    if drive := node.one("drive"):
        arguments["drive"] = drive.build(Drive, **({"mode": "position"} | drive.plain(Drive)))
    direction = node.values.get("direction", direction)
    if not direction:
        raise node.flaw("expected a direction, since the joint has not just one")
    return node.build(Axis, direction, name=node.name, frame=pose_of(node), **arguments)


def _axes(node: Node, linkage: Linkage) -> list[Axis]:
    """For a joint that locks a subset of the six directions."""
    axes: dict[str, Axis] = {}
    for force in node.all("forces"):
        axis = _axis(force, linkage.free[0] if len(linkage.free) == 1 else "")
        if axis.direction not in (*linkage.free, "angle"):
            found = _spelled([axis.direction])
            cause = f"expected a free direction ({_spelled(linkage.free)}), found {found!r}"
            raise force.flaw(cause, "direction")
        if axes.setdefault(axis.direction, axis) is not axis:
            raise force.flaw("its direction has a JointForce already; one holds all the terms")
    for direction, start in zip(linkage.measured, node.values.get("position", ()), strict=False):
        if direction[0] == "r" and abs(start) > math.pi:  # The poses cannot tell whole turns.
            axis = axes.get(direction, Axis(direction))
            axes[direction] = attrs.evolve(axis, position=axis.position or start)
    return list(axes.values())


def joint_of(node: Node, name: str, parent: str | None, child: str) -> Joint:
    linkage, arguments = linkage_of(node), arguments_of(node, Joint)
    if node.kind == "PluginJoint":
        kind, parameters = node.values.get("type", ""), node.values.get("parameters", {})
        axes = [_axis(force, "") for force in node.all("forces")]
    elif node.kind == "Joint":
        kind, parameters = "general", {"locked": node.values.get("locked", ())}
        axes = _axes(node, linkage)
    else:
        kind, parameters, axes = NAMED_JOINTS[node.kind][0], {}, _axes(node, linkage)
    if soft := node.one("compliance"):
        stated = {"stiffness": 0.0} | soft.plain(Compliance)
        arguments["compliance"] = soft.build(Compliance, **stated)
    arguments |= {"parent_frame": linkage.parent_frame, "child_frame": linkage.child_frame}
    arguments |= {"parameters": parameters, "collide": node.values.get("collide", True)}
    return node.build(Joint, name, kind, parent, child, axes=axes, **arguments)


def coupling_of(node: Node, names: Names) -> Coupling:
    terms = []
    for term in node.all("terms"):
        joint = term.one("joint")
        if not joint or joint not in names:
            raise term.flaw("expected a joint between solids", "joint")
        terms.append(Term(names[joint], axis=term.values.get("axis", ""), **term.plain(Term)))
    force = node.one("force")
    axis = _axis(force, "length") if force else None
    return node.build(Coupling, names[node], terms, axis=axis, **arguments_of(node, Coupling))
