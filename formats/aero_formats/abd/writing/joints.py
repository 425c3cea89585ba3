"""Joints, the forces within them, and couplings."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from aero_core import Axis, Body, Compliance, Coupling, Drive, Joint, Term
from aero_core.formats import Report
from aero_core.kernels import norm
from aero_formats.abd.grammar import NAMED_JOINTS, SPELLINGS
from aero_formats.abd.motion import NO_TURN, Coordinates, Linkage, Motion
from aero_formats.abd.nodes import Node
from aero_formats.abd.writing.values import node_of, placing

ROUNDING = 1e-13
"""A solid follows from its joint if that misses by no more, relative to 1 m, rad or m/s."""

_NAMED = {name: (kind, free.split()) for kind, (name, free) in NAMED_JOINTS.items()}
_HELD = "type parent child parent_frame child_frame parameters axes compliance collide"


def _locked(joint: Joint) -> tuple[str, ...] | None:
    given = joint.parameters.get("locked")
    names = tuple(given.split()) if isinstance(given, str) else given
    is_sound = isinstance(names, tuple) and all(name in tuple(SPELLINGS) for name in names)
    return names if is_sound and len(joint.parameters) == 1 else None


def subset_of(joint: Joint) -> tuple[str, list[str]] | None:
    """The kind of node and the free directions, unless it takes a PluginJoint."""
    if joint.type in _NAMED and not joint.parameters:
        kind, free = _NAMED[joint.type]
    elif joint.type == "general" and (locked := _locked(joint)) is not None:
        kind, free = "Joint", [direction for direction in SPELLINGS if direction not in locked]
    else:
        return None
    acting = {axis.direction for axis in joint.axes}
    return (kind, free) if len(acting) == len(joint.axes) and acting <= {*free, "angle"} else None


def _joint_force(axis: Axis, title: str, report: Report) -> Node:
    node = node_of("JointForce", axis, Axis, "direction drive frame", title, report)
    node.values = {"direction": axis.direction} | node.values | placing(axis.frame)
    if axis.drive:
        node.values["drive"] = node_of("Drive", axis.drive, Drive, "", title, report)
    return node


def joint_node(joint: Joint, report: Report) -> Node:
    """Without its two solids and its state."""
    kind, _ = subset_of(joint) or ("PluginJoint", None)
    node = node_of(kind, joint, Joint, _HELD, joint.name, report)
    values = node.values
    if kind == "Joint":
        values["locked"] = _locked(joint)
    elif kind == "PluginJoint":
        values |= {"type": joint.type} | (
            {"parameters": joint.parameters} if joint.parameters else {}
        )
    values |= placing(joint.parent_frame, "transP", "rotP")
    values |= placing(joint.child_frame, "transC", "rotC")
    if not joint.collide:
        values["collide"] = False
    if soft := joint.compliance:
        values["compliance"] = node_of("Compliance", soft, Compliance, "", joint.name, report)
    values["forces"] = [_joint_force(axis, joint.name, report) for axis in joint.axes]
    return node


def coupling_node(coupling: Coupling, joints: Mapping[str, Node], report: Report) -> Node:
    node = node_of("Coupling", coupling, Coupling, "terms axis", coupling.name, report)
    node.values["terms"] = []
    for term in coupling.terms:
        inner = node_of("Term", term, Term, "joint axis", coupling.name, report)
        axis = {"axis": term.axis} if term.axis else {}
        inner.values = {"joint": joints[term.joint].use()} | axis | inner.values
        node.values["terms"].append(inner)
    if coupling.axis:
        node.values["force"] = _joint_force(coupling.axis, coupling.name, report)
    return node


def state_of(coordinates: Coordinates) -> dict[str, Any]:
    stated = {name: value for name, value in coordinates._asdict().items() if any(value)}
    return {k: value for k, value in stated.items() if k != "rotation" or value != NO_TURN}


def is_near(found: Any, wanted: Any) -> bool:
    return bool(norm(found - wanted) <= ROUNDING * (1 + norm(wanted)))


def _tidied(joint: Joint, linkage: Linkage, exact: Coordinates) -> Coordinates:
    """Without rounding noise, and with the whole turns that the axes state."""
    starts = {axis.direction: axis.position for axis in joint.axes if axis.direction[0] == "r"}
    position = [
        x + math.tau * round((starts[direction] - x) / math.tau) if direction in starts else x
        for direction, x in zip(linkage.measured, exact.position, strict=True)
    ]
    return Coordinates(
        [round(x, 14) for x in position], exact.rotation, [round(x, 14) for x in exact.velocity]
    )


def hung(joint: Joint, parent: Motion, body: Body) -> tuple[Coordinates, Motion] | None:
    """The coordinates that give the body its pose, if any do, and what a reader makes of them."""
    subset, wanted = subset_of(joint), Motion.of(body)
    assert subset is not None
    linkage = Linkage(joint.parent_frame, joint.child_frame, subset[1])
    exact = linkage.coordinates(parent, wanted)
    if not all(math.isfinite(x) for part in exact for x in part):
        return None
    coordinates = _tidied(joint, linkage, exact)
    found = linkage.child(parent, coordinates)
    turn = found.orientation.parts()
    miss = min(math.dist(turn, [sign * x for x in body.orientation]) for sign in (1, -1))
    is_met = miss <= ROUNDING and is_near(found.position, wanted.position)
    return (coordinates, found) if is_met else None
