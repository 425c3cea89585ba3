"""From the nodes of a script to a scene."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from aero_core import Body, Scene, Settings
from aero_core.formats import Report
from aero_formats.abd.grammar import MOMENTS
from aero_formats.abd.motion import GROUND, Motion
from aero_formats.abd.nodes import Node, Use
from aero_formats.abd.reading.forces import forces_of
from aero_formats.abd.reading.joints import coordinates_of, coupling_of, joint_of, linkage_of
from aero_formats.abd.reading.looks import appearance_of, arguments_of, keep
from aero_formats.abd.reading.names import Names, names_for
from aero_formats.abd.reading.surfaces import Surfaces

_STATE = "position", "rotation", "velocity"
_PLACING = {*_STATE, "transP", "rotP", "transC", "rotC", "parent", "child"}


class _Link(NamedTuple):
    joint: Node
    parent: Node | None
    child: Node

    @property
    def closes_loop(self) -> bool:
        return isinstance(self.joint.values["child"], Use)

    @property
    def only_places(self) -> bool:
        """A bare FreeJoint is no joint of the scene."""
        is_bare = not self.joint.label and self.joint.values.keys() <= _PLACING
        return self.joint.kind == "FreeJoint" and is_bare and not self.closes_loop


def _links(group: Node, report: Report) -> Iterator[_Link]:
    """In the order of the file."""
    pending: list[tuple[Node, Node | None]] = [(j, None) for j in group.all("children")[::-1]]
    while pending:
        joint, holder = pending.pop()
        if joint.kind == "ContactJoint":
            what = f"the ContactJoint at line {joint.line}"
            report.lose(joint.name or "scene", what, "dropped; the simulation finds its contacts")
            continue
        if holder and "parent" in joint.values:
            raise joint.flaw("its parent is the solid that holds it", "parent")
        if not (child := joint.one("child")):
            raise joint.flaw("expected a child")
        link = _Link(joint, holder or joint.one("parent"), child)
        yield link
        if not link.closes_loop:
            pending += [(inner, child) for inner in child.all("children")[::-1]]
        elif stated := [field for field in _STATE if field in joint.values]:
            raise joint.flaw(f"it closes a loop, so the tree decides its {stated[0]}", stated[0])


def _motion(link: _Link, bodies: dict[Node, Body]) -> Motion:
    if link.parent and link.parent not in bodies:
        raise link.joint.flaw("its parent must stand earlier in the script", "parent")
    parent = Motion.of(bodies[link.parent]) if link.parent else GROUND
    linkage = linkage_of(link.joint)
    return linkage.child(parent, coordinates_of(link.joint, linkage))


def _body(node: Node, name: str, motion: Motion, surfaces: Surfaces) -> Body:
    shapes = surfaces.shapes_of(node)
    if look := appearance_of(node):
        shapes = [attrs.evolve(shape, appearance=shape.appearance or look) for shape in shapes]
    inertia = [[0.0] * 3 for _ in range(3)]
    for field, (i, j) in MOMENTS.items():
        inertia[i][j] = inertia[j][i] = node.values.get(field, float(i == j))
    arguments: dict[str, Any] = {
        "position": motion.position.parts(),
        "orientation": motion.orientation.parts(),
        "velocity": motion.velocity.parts(),
        "angular_velocity": motion.spin.parts(),
        "mass": 1.0,
        "com": node.values.get("centerOfMass", (0, 0, 0)),
        "inertia": inertia,
    }
    return node.build(
        Body, name, shapes, **arguments | arguments_of(node, Body, shown=bool(shapes))
    )


def _ground(group: Node, solids: Names, surfaces: Surfaces) -> list[Body]:
    """A fixed body for the group's own surfaces."""
    shapes, name, taken = surfaces.shapes_of(group), "ground", set(solids.values())
    while name in taken:
        name += "_"
    weightless: dict[str, Any] = {"mass": 0, "com": (0, 0, 0), "inertia": (0, 0, 0)}
    return [Body(name, shapes, motion="fixed", **weightless)] if shapes else []


def _ignored_pairs(group: Node, solids: Names) -> list[tuple[str, str]]:
    names = [solids[node] for node in group.all("ignoredPairs")]
    if len(names) % 2:
        raise group.flaw(f"expected pairs of solids, found {len(names)} solids", "ignoredPairs")
    return list(zip(names[::2], names[1::2], strict=True))


def scene_of(group: Node, report: Report) -> Scene:
    links, surfaces = list(_links(group, report)), Surfaces()
    branches = [link for link in links if not link.closes_loop]
    solids = names_for([link.child for link in branches], "solid")
    bodies: dict[Node, Body] = {}
    for link in branches:
        bodies[link.child] = _body(link.child, solids[link.child], _motion(link, bodies), surfaces)
    ties = [link for link in links if not link.only_places]
    names = names_for([*(link.joint for link in ties), *group.all("couplings")], "joint")
    arguments = arguments_of(group, Scene)
    if group.name:
        keep(arguments, name=group.name)
    if check := group.one("proximityCheck"):
        keep(arguments, proximityCheck=check.kind)
        report.notice(f"{check.kind} has no effect: the run chooses the collision backend")
    return group.build(
        Scene,
        [*bodies.values(), *_ground(group, solids, surfaces)],
        [joint_of(j, names[j], solids[p] if p else None, solids[c]) for j, p, c in ties],
        forces_of(group, solids),
        couplings=[coupling_of(node, names) for node in group.all("couplings")],
        ignored_pairs=_ignored_pairs(group, solids),
        materials=[surfaces.material(node) for node in group.all("materials")],
        settings=group.build(Settings, **group.plain(Settings)),
        **arguments,
    )
