"""A frame placed in another."""

from __future__ import annotations

import attrs

from aero_core.kernels import Quat, Vec3, conjugate, rotate
from aero_core.scene import checks
from aero_core.scene.checks import NO_TURN, ORIGIN, Quaternion, Vector


@attrs.frozen(field_transformer=checks.naming_fields)
class Pose:
    """A position, and a quaternion (wxyz) that turns the frame's axes into its parent's."""

    position: Vector = attrs.field(default=ORIGIN, converter=checks.vector)
    orientation: Quaternion = attrs.field(default=NO_TURN, converter=checks.quaternion)

    def turn(self, direction: Vector) -> Vector:
        """A direction in this frame, in the parent's axes."""
        return rotate(Quat(*self.orientation), Vec3(*direction)).parts()

    def apply(self, point: Vector) -> Vector:
        """A point in this frame, in the parent's."""
        return (Vec3(*self.position) + Vec3(*self.turn(point))).parts()

    def __mul__(self, inner: Pose) -> Pose:
        """The pose `inner`, given in this frame, in the parent's."""
        if inner is AT_ORIGIN:
            return self
        if self is AT_ORIGIN:
            return inner
        orientation = Quat(*self.orientation) * Quat(*inner.orientation)
        return Pose(self.apply(inner.position), orientation.parts())

    def inverse(self) -> Pose:
        if self is AT_ORIGIN:
            return self
        back = conjugate(Quat(*self.orientation))
        return Pose((-rotate(back, Vec3(*self.position))).parts(), back.parts())


AT_ORIGIN = Pose()
