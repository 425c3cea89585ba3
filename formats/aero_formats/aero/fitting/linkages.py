"""Ball joints and rods that lock a subset of the six directions between two frames."""

from __future__ import annotations

import math

from aero_core import Joint, Pose
from aero_core.kernels import IDENTITY, ZERO, Vec3
from aero_formats.aero.records import Vector

GUIDE_LENGTH = 1000.0
"""A rod of length L holds a point that travels s from its start within s²/2L of a plane."""


def _link(joint: Joint, kind: str, a: Vector, b: Vector, parameters: dict[str, float]) -> Joint:
    return Joint(
        joint.name,
        kind,
        joint.parent,
        joint.child,
        parent_frame=Pose(a),
        child_frame=Pose(b),
        parameters=parameters,
        compliance=joint.compliance,
        collide=kind == "distance",
    )


def ball(joint: Joint, a: Vector, b: Vector) -> Joint:
    """A ball joint between points in the frames of `joint`'s parent and child."""
    return _link(joint, "ball", a, b, {})


def rod(joint: Joint, a: Vector, b: Vector, length: float) -> Joint:
    return _link(joint, "distance", a, b, {"length": length})


class Linkage:
    """Links for a joint whose frames lock `locked`. They are exact if it cannot slide.

    Args:
        child: The child's pose in the parent's frame.
        lever: How far apart the links stand.

    Attributes:
        is_guided: Whether long rods stand in for planes on which points slide.
        left_free: Locked directions for which there is no link.
    """

    def __init__(self, joint: Joint, locked: set[str], child: Pose, lever: float) -> None:
        self._joint, self._child, self._lever = joint, child, lever
        self._shifts = [axis for axis in range(3) if f"t{'xyz'[axis]}" in locked]
        self._turns = [axis for axis in range(3) if f"r{'xyz'[axis]}" in locked]
        self.is_guided = 0 < len(self._shifts) < 3
        self.left_free: list[str] = []
        self.links = self._pinned() if len(self._shifts) == 3 else self._guided()

    def _ball(self, point: Vec3) -> Joint:
        joint, at = self._joint, point.parts()
        return ball(joint, joint.parent_frame.apply(at), joint.child_frame.apply(at))

    def _pinned(self) -> list[Joint]:
        arms = [IDENTITY[axis] * self._lever for axis in range(3) if axis not in self._turns]
        if not arms:  # Three points that are not in line.
            return [self._ball(IDENTITY[axis] * self._lever) for axis in range(3)]
        if len(arms) == 1:  # Two points on the hinge's axis.
            return [self._ball(arms[0]), self._ball(-arms[0])]
        if len(arms) == 3:
            return [self._ball(ZERO)]
        # A rod keeps the parent's first free axis at right angles to the child's second.
        joint = self._joint
        a, b = joint.parent_frame.apply(arms[0].parts()), joint.child_frame.apply(arms[1].parts())
        return [self._ball(ZERO), rod(joint, a, b, math.sqrt(2) * self._lever)]

    def _guided(self) -> list[Joint]:
        links = [self._guide(ZERO, axis) for axis in self._shifts]
        for turn in self._turns:
            # Turning about one axis moves a point on a second axis along the third.
            along = next((axis for axis in self._shifts if axis != turn), None)
            if along is None:
                self.left_free.append(f"r{'xyz'[turn]}")
            else:
                links.append(self._guide(IDENTITY[3 - turn - along] * self._lever, along))
        return links

    def _guide(self, point: Vec3, axis: int) -> Joint:
        """A long rod that keeps a point of the child's frame from moving along `axis`."""
        joint = self._joint
        on_child = joint.child_frame.apply(point.parts())
        direction = Vec3(*joint.parent_frame.turn(IDENTITY[axis].parts()))
        far = Vec3(*self._child.apply(on_child)) + direction * GUIDE_LENGTH
        return rod(joint, far.parts(), on_child, GUIDE_LENGTH)
