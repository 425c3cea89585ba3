"""Turns any scene into one that AERO holds, and reports what that costs."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from aero_core import Body, Force, Joint, Pose, Scene
from aero_core.formats import Report
from aero_formats.aero.fitting.bodies import fit_body
from aero_formats.aero.fitting.forces import fit_forces
from aero_formats.aero.fitting.joints import fit_joints
from aero_formats.aero.fitting.ledger import Ledger, numbered
from aero_formats.aero.fitting.looks import Materials
from aero_formats.aero.fitting.settings import fit_settings
from aero_formats.aero.motion import GROUND_ROW
from aero_formats.aero.records import Vector
from aero_formats.aero.state import FORCE_LAWS, LINK_PARAMETERS


@attrs.frozen
class _Home:
    """The written body that takes over the links and forces of one of the scene's."""

    name: str
    frame: Pose

    def point(self, point: Vector) -> Vector:
        return self.frame.inverse().apply(point) if self.frame != _SAME else point


_SAME = Pose()
_Homes = dict[str | None, _Home]


def fitted(scene: Scene, report: Report) -> tuple[Scene, list[tuple[int, Pose]]]:
    """The scene as AERO holds it, and for each of its bodies a row of `scene` and a pose on it.

    The scene's bodies keep their rows. Those that had to be added come after them.
    """
    ledger = Ledger(report)
    held = "bodies joints forces couplings gravity time materials settings"
    ledger.unheld("scene", scene, held)
    for coupling in scene.couplings:
        ledger.lose(coupling.name, "coupling", "dropped")
    joints, forces = fit_joints(scene, ledger), fit_forces(scene, ledger)
    needs_ground = any(joint.parent is None for joint in joints) or any(
        None in force.bodies for force in forces
    )
    materials = Materials(scene.materials, ledger)
    bodies, frames, homes = _bodies(scene, needs_ground, materials, ledger)
    joints, forces = _relinked(joints, forces, homes, ledger)
    result = Scene(
        bodies,
        joints,
        forces,
        gravity=scene.gravity,
        time=scene.time,
        materials=materials.table,
        settings=fit_settings(scene.settings, ledger),
        extras=scene.extras,
    )
    ledger.close()
    return result, frames


def _bodies(
    scene: Scene, needs_ground: bool, materials: Materials, ledger: Ledger
) -> tuple[list[Body], list[tuple[int, Pose]], _Homes]:
    has_drag = any(force.law == "drag" for force in scene.forces)
    own, added = [], []
    for row, body in enumerate(scene.bodies):
        first, *others = [(row, *fit) for fit in fit_body(body, materials, ledger, has_drag)]
        own.append(first)
        added += others
    if needs_ground:
        ledger.equivalent("ground", "the ground is written as a nail")
        added.append((GROUND_ROW, Body("ground", motion="fixed"), _SAME))
    names = numbered("K", [body.name for _, body, _ in own], ledger, spare=len(added))
    homes: _Homes = {b.name: _Home(n, frame) for n, (_, b, frame) in zip(names, own, strict=False)}
    if needs_ground:
        homes[None] = _Home(names[-1], _SAME)
    bodies = [
        body if body.name == name else attrs.evolve(body, name=name)
        for name, (_, body, _) in zip(names, own + added, strict=True)
    ]
    return bodies, [(row, frame) for row, _, frame in own + added], homes


def _relinked(
    joints: Sequence[Joint], forces: Sequence[Force], homes: _Homes, ledger: Ledger
) -> tuple[list[Joint], list[Force]]:
    """Links and forces under AERO's names, on the written bodies."""
    springs = [force for force in forces if force.law in LINK_PARAMETERS]
    applied = [force for force in forces if force.law in FORCE_LAWS.values()]
    links: list[Joint | Force] = [*joints, *springs]
    names = numbered("V", [link.name for link in links], ledger)
    counted = [f"F{number}" for number in range(1, len(applied) + 1)]
    ledger.renamed([force.name for force in applied], counted)
    named = zip([*springs, *applied], names[len(joints) :] + counted, strict=True)
    return (
        [_joint_on(homes, joint, name) for joint, name in zip(joints, names, strict=False)],
        [_force_on(homes, force, name) for force, name in named]
        + [force for force in forces if not force.bodies],
    )


def _joint_on(homes: _Homes, joint: Joint, name: str) -> Joint:
    parent, child = homes[joint.parent], homes[joint.child]
    return attrs.evolve(
        joint,
        name=name,
        parent=parent.name,
        child=child.name,
        parent_frame=Pose(parent.point(joint.parent_frame.position)),
        child_frame=Pose(child.point(joint.child_frame.position)),
    )


def _force_on(homes: _Homes, force: Force, name: str) -> Force:
    places = [homes[body] for body in force.bodies]
    points = [home.point(point) for home, point in zip(places, force.points, strict=True)]
    return attrs.evolve(force, name=name, bodies=[home.name for home in places], points=points)
