"""Fits joints to AERO's ball joints and rods."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import attrs

from aero_core import Body, Joint, Scene
from aero_core.errors import InputError
from aero_formats.aero.configuration import COMPLIANT
from aero_formats.aero.fitting.ledger import Ledger, free_names
from aero_formats.aero.fitting.linkages import GUIDE_LENGTH, Linkage, ball, rod
from aero_formats.aero.fitting.serial import as_subset, skew_hinges

_LOCKED = {
    "free": "",
    "hinge": "tx ty tz ry rz",
    "slider": "ty tz rx ry rz",
    "cylindrical": "ty tz ry rz",
    "planar": "tx ry rz",
    "universal": "tx ty tz rz",
    "fixed": "tx ty tz rx ry rz",
}
_HELD = "name type parent child parent_frame child_frame parameters axes compliance collide"
_PARAMETERS = {"distance": "length", "rope": "length", "general": "locked"}
_USUAL_LEVER = 0.1

_Bodies = Mapping[str | None, Body]


def fit_joints(scene: Scene, ledger: Ledger) -> list[Joint]:
    """Ball joints and rods, still under the names of the scene's joints and bodies."""
    bodies: dict[str | None, Body] = {body.name: body for body in scene.bodies}
    bodies[None] = Body("ground", motion="fixed")
    links = []
    for joint in scene.joints:
        _report_unheld(joint, ledger)
        links += _links(joint, bodies, ledger)
    names = free_names("V", {j.name for j in scene.joints} | {f.name for f in scene.forces})
    for body in scene.bodies:
        if body.motion == "dynamic" and body.rotates and not body.translates:
            ledger.equivalent(body.name, "a ball joint keeps it from translating")
            pin = Joint(next(names), "ball", None, body.name)
            links.append(ball(pin, body.pose.apply(body.com), body.com))
    _report_collisions(scene.joints, links, bodies, ledger)
    return _with_one_compliance(links, ledger)


def _report_unheld(joint: Joint, ledger: Ledger) -> None:
    ledger.unheld(joint.name, joint, _HELD)
    for axis in joint.axes:
        ledger.unheld(joint.name, axis, "direction position frame", f"axis {axis.direction}: ")
    for name in joint.parameters:
        if name != _PARAMETERS.get(joint.type):
            ledger.lose(joint.name, f"parameter {name!r}", "dropped")


def _links(joint: Joint, bodies: _Bodies, ledger: Ledger) -> list[Joint]:
    if joint.type == "ball":
        return [ball(joint, joint.parent_frame.position, joint.child_frame.position)]
    parent, child = bodies[joint.parent], bodies[joint.child]
    if joint.type in ("distance", "rope"):
        return _rod_or_rope(joint, parent, child, ledger)
    what, lever = f"{joint.type} joint", _lever(child)
    if joint.compliance:
        ledger.lose(joint.name, f"the compliance of a {what}", "given to each of its links")
    if joint.type == "serial" and (rods := skew_hinges(joint, lever)):
        ledger.equivalent(joint.name, "two hinges in series are written as four rods")
        return rods
    subset = as_subset(joint) if joint.type == "serial" else _subset(joint)
    if subset is None:
        ledger.lose(joint.name, what, "dropped: ball joints and rods cannot make it")
        return []
    linkage = Linkage(*subset, (parent.pose.inverse() * child.pose), lever)
    if linkage.left_free:
        ledger.lose(joint.name, f"the lock on {' '.join(linkage.left_free)}", "dropped")
    if linkage.is_guided:
        ledger.lose(joint.name, what, f"approximated by rods {GUIDE_LENGTH:g} m long")
    else:
        ledger.equivalent(joint.name, f"a {what} is written as {_counted(linkage.links)}")
    return linkage.links


def _counted(links: Sequence[Joint]) -> str:
    kinds = [link.type for link in links]
    counts = {"ball joint": kinds.count("ball"), "rod": kinds.count("distance")}
    words = [f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]
    return " and ".join(words) or "no link"


def _subset(joint: Joint) -> tuple[Joint, set[str]] | None:
    if joint.type == "general":
        locked = joint.parameters.get("locked", ())
        return joint, set(locked.split() if isinstance(locked, str) else locked)
    return (joint, set(_LOCKED[joint.type].split())) if joint.type in _LOCKED else None


def _lever(body: Body) -> float:
    """How far from the anchor to put further links: about the body's size, as a power of two."""
    trace = sum(body.inertia[axis][axis] for axis in range(3))
    size = math.sqrt(trace / body.mass) if trace > 0 and body.mass else _USUAL_LEVER
    return 2.0 ** round(math.log2(min(max(size, 1e-4), 1e4)))


def _rod_or_rope(joint: Joint, parent: Body, child: Body, ledger: Ledger) -> list[Joint]:
    a, b = joint.parent_frame.position, joint.child_frame.position
    apart = math.dist(parent.pose.apply(a), child.pose.apply(b))
    length = joint.parameters.get("length", apart)
    if not isinstance(length, int | float) or length < 0:
        raise InputError(f"joint {joint.name!r} cannot take {length!r} as its length")
    if joint.type == "rope":
        if apart < length * (1 - 1e-6):
            ledger.lose(joint.name, "a slack rope", "dropped")
            return []
        ledger.lose(joint.name, "a taut rope", "written as a rod, which also pushes")
    return [rod(joint, a, b, length)]


def _report_collisions(
    joints: Sequence[Joint], links: Sequence[Joint], bodies: _Bodies, ledger: Ledger
) -> None:
    """In AERO two bodies pass through each other just if a ball joint ties them."""
    wanted, written = (
        {frozenset((joint.parent, joint.child)) for joint in group if not joint.collide}
        for group in (joints, links)
    )
    for joint in joints:
        pair = frozenset((joint.parent, joint.child))
        if (pair in wanted) != (pair in written) and all(_touches(bodies[name]) for name in pair):
            if pair in wanted:
                ledger.lose(joint.name, "no collision between its bodies", "they collide")
            else:
                ledger.lose(joint.name, "collision between its bodies", "they do not collide")


def _touches(body: Body) -> bool:
    return body.collides and any(shape.role == "solid" for shape in body.placed_shapes())


def _with_one_compliance(links: list[Joint], ledger: Ledger) -> list[Joint]:
    """A configuration has one compliance for all rods and one for all ball joints."""
    for kind in COMPLIANT.values():
        found = {link.compliance for link in links if link.type == kind}
        if len(found) > 1 or any(soft and not soft.stiffness for soft in found):
            for index, link in enumerate(links):
                if link.type == kind and link.compliance:
                    ledger.lose(link.name, "a compliance of its own", "written as exact")
                    links[index] = attrs.evolve(link, compliance=None)
    return links
