"""A solid's pose and velocity from its joint's coordinates, and back.

From the joint's frame on the parent, the child's first slides along the free axes. It then turns:
freely, or about each free axis in turn, as the turns before have left that axis.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from aero_core import Body, Pose
from aero_core.kernels import IDENTITY, Quat, Vec3, conjugate, cross, dot, normalised, rotate

NO_TURN = 1.0, 0.0, 0.0, 0.0
_ZERO = Vec3(0.0, 0.0, 0.0)
_AXES = {name: IDENTITY[index] for index, name in enumerate("xyz")}


def quaternion_about(axis: Sequence[float], angle: float) -> tuple[float, float, float, float]:
    if not angle or not any(axis):
        return NO_TURN
    x, y, z = (part / max(map(abs, axis)) for part in axis)
    factor = math.sin(angle / 2) / math.hypot(x, y, z)
    return math.cos(angle / 2), factor * x, factor * y, factor * z


class Motion(NamedTuple):
    """A frame and its velocities, in the world."""

    position: Vec3
    orientation: Quat
    velocity: Vec3
    spin: Vec3

    @classmethod
    def of(cls, body: Body) -> Motion:
        turn = Quat(*body.orientation)
        return cls(Vec3(*body.position), turn, Vec3(*body.velocity), Vec3(*body.angular_velocity))

    def carrying(self, offset: Vec3, turn: Quat) -> Motion:
        """A frame that is fixed in this one."""
        lever = rotate(self.orientation, offset)
        velocity = self.velocity + cross(self.spin, lever)
        return Motion(self.position + lever, self.orientation * turn, velocity, self.spin)

    def at(self, pose: Pose) -> Motion:
        return self.carrying(Vec3(*pose.position), Quat(*pose.orientation))


GROUND = Motion(_ZERO, Quat(*NO_TURN), _ZERO, _ZERO)


class Coordinates(NamedTuple):
    """The joint fields of these names."""

    position: Sequence[float]
    rotation: Sequence[float]
    velocity: Sequence[float]


@attrs.frozen
class Linkage:
    """A joint's two frames, and its free directions in the order tx ty tz rx ry rz."""

    parent_frame: Pose
    child_frame: Pose
    free: Sequence[str]

    @property
    def turns_freely(self) -> bool:
        return "rx" in self.free[-3:-2]

    @property
    def measured(self) -> Sequence[str]:
        """The directions that `position` has a number for."""
        return self.free[:-3] if self.turns_freely else self.free

    def _axes(self, kind: str) -> list[Vec3]:
        return [_AXES[direction[1]] for direction in self.free if direction[0] == kind]

    def _turned(
        self, angles: Sequence[float], rotation: Sequence[float]
    ) -> tuple[Quat, list[Vec3]]:
        """The whole turn, and the axis of each angular rate, in the frame on the parent."""
        if self.turns_freely:
            return Quat(*Pose(orientation=rotation).orientation), self._axes("r")
        turn, axes = Quat(*NO_TURN), []
        for axis, angle in zip(self._axes("r"), angles, strict=True):
            axes.append(rotate(turn, axis))
            turn = turn * Quat(*quaternion_about(axis.parts(), angle))
        return turn, axes

    def child(self, parent: Motion, coordinates: Coordinates) -> Motion:
        position, rotation, velocity = coordinates
        base, slides = parent.at(self.parent_frame), self._axes("t")
        turn, hinges = self._turned(position[len(slides) :], rotation)
        moved = base.carrying(_combined(slides, position), turn)
        sliding = rotate(base.orientation, _combined(slides, velocity))
        turning = rotate(base.orientation, _combined(hinges, velocity[len(slides) :]))
        moved = moved._replace(velocity=moved.velocity + sliding, spin=moved.spin + turning)
        back = conjugate(Quat(*self.child_frame.orientation))
        return moved.carrying(-rotate(back, Vec3(*self.child_frame.position)), back)

    def coordinates(self, parent: Motion, child: Motion) -> Coordinates:
        """Those that lead to `child`, if any do. Angles are from -π to π."""
        base, end = parent.at(self.parent_frame), child.at(self.child_frame)
        back, slides = conjugate(base.orientation), self._axes("t")
        offset, turn = rotate(back, end.position - base.position), back * end.orientation
        angles = [] if self.turns_freely else _angles(self._axes("r"), turn)
        rotation = normalised(turn).parts() if self.turns_freely else NO_TURN
        sliding = rotate(back, end.velocity - base.carrying(offset, turn).velocity)
        turning = rotate(back, end.spin - base.spin)
        rates = [dot(axis, turning) for axis in self._turned(angles, rotation)[1]]
        return Coordinates(
            [dot(axis, offset) for axis in slides] + angles,
            rotation,
            [dot(axis, sliding) for axis in slides] + rates,
        )


def _combined(axes: Sequence[Vec3], amounts: Sequence[float]) -> Vec3:
    return sum((amount * axis for axis, amount in zip(axes, amounts, strict=False)), _ZERO)


def _angle(axis: Vec3, across: Vec3, turn: Quat) -> float:
    turned = rotate(turn, across)
    return math.atan2(dot(cross(axis, across), turned), dot(across, turned))


def _angles(axes: Sequence[Vec3], turn: Quat) -> list[float]:
    """The child's axis moves by the first turn alone; seen from there, the other way round."""
    if len(axes) == 2:
        first, second = axes
        return [_angle(first, second, turn), -_angle(second, first, conjugate(turn))]
    return [_angle(axis, Vec3(axis.z, axis.x, axis.y), turn) for axis in axes]
