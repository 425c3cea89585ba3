"""Where a solid is and how it moves."""

from __future__ import annotations

from typing import Any

import numpy as np

from aero_core import Body, InputError, Pose
from aero_core.kernels import Quat, Vec3, cross, matrix_of, rotate, transposed_times
from aero_plugins.bsde.arguments import ZERO, Quaternion, Values, Vector, direction
from aero_plugins.bsde.shapes import AXES, plane_equation, shortest_turn

_MOTION = "position", "orientation", "velocity", "angular_velocity"
_UNTURNED = Pose().orientation


class Frame:
    """The motion of a solid, in plain tuples: games read and write it for each solid each frame.

    Attributes:
        body: All else about the solid. Its own pose and velocities are out of date.
        moved: Whether the motion was written since the simulation last saw it.
    """

    def __init__(self, body: Body, *, axis_aligned: bool) -> None:
        self.body, self.axis_aligned = body, axis_aligned
        self.moved = False
        self._spins_when_driven = body.motion == "kinematic"
        """A loaded kinematic body may turn, which BSDE's semistatic ones do not."""
        self.take(body.position, body.orientation, body.velocity, body.angular_velocity)

    def take(
        self, position: Vector, orientation: Quaternion, velocity: Vector, spin: Vector
    ) -> None:
        """Follow the simulation, which gives the velocity of the origin."""
        self._position, self._orientation = position, orientation
        self._velocity, self._spin = velocity, spin
        if self.body.com != ZERO:
            self._velocity = (Vec3(*velocity) + self._swing()).parts()

    def halt(self) -> None:
        self._velocity = self._spin = ZERO

    def state(self) -> tuple[Vector, Quaternion, Vector, Vector]:
        """What `take` takes."""
        velocity = self._velocity
        if self.body.com != ZERO:
            velocity = (Vec3(*velocity) - self._swing()).parts()
        return self._position, self._orientation, velocity, self._spin if self.turns else ZERO

    def motion(self) -> dict[str, Any]:
        """The same as fields of `Body`."""
        return dict(zip(_MOTION, self.state(), strict=True))

    @property
    def turns(self) -> bool:
        body = self.body
        driven = body.motion == "kinematic" and self._spins_when_driven
        return body.rotates and not self.axis_aligned and (body.motion == "dynamic" or driven)

    def _swing(self) -> Vec3:
        """The velocity of the centre of mass relative to the origin's."""
        lever = rotate(Quat(*self._orientation), Vec3(*self.body.com))
        return cross(Vec3(*(self._spin if self.turns else ZERO)), lever)

    @property
    def pose(self) -> Pose:
        return Pose(self._position, self._orientation)

    @property
    def origin(self) -> Values:
        return self._position

    @origin.setter
    def origin(self, values: Vector) -> None:
        self._position, self.moved = values, True

    @property
    def velocity(self) -> Values:
        return self._velocity

    @velocity.setter
    def velocity(self, values: Vector) -> None:
        self._velocity, self.moved = values, True

    @property
    def spin(self) -> Values:
        return self._spin

    @spin.setter
    def spin(self, values: Vector) -> None:
        self._spin, self.moved = ZERO if self.axis_aligned else values, True

    @property
    def rotation(self) -> Values:
        w, x, y, z = self._orientation
        return x, y, z, w

    @rotation.setter
    def rotation(self, values: Quaternion) -> None:
        x, y, z, w = values
        length = (w * w + x * x + y * y + z * z) ** 0.5
        if not 1e-150 < length < 1e150:
            raise InputError(f"the quaternion {values} cannot be scaled to length 1")
        self._turn_to((w / length, x / length, y / length, z / length))

    def _turn_to(self, orientation: Quaternion) -> None:
        self._orientation, self.moved = _UNTURNED if self.axis_aligned else orientation, True

    @property
    def axes(self) -> Values:
        return matrix_of(Quat(*self._orientation)).parts()

    @property
    def z_axis(self) -> Values:
        return plane_equation(self.pose)

    @z_axis.setter
    def z_axis(self, values: Values) -> None:
        turn = Quat(*shortest_turn(self.pose.turn(AXES[2]), direction(values)))
        self._turn_to((turn * Quat(*self._orientation)).parts())

    @property
    def momentum(self) -> Values:
        """The angular momentum R I Rᵀ ω about the centre of mass."""
        axes = matrix_of(Quat(*self._orientation))
        own = np.dot(self.body.inertia, transposed_times(axes, Vec3(*self._spin)).parts())
        return (axes @ Vec3(*own.tolist())).parts()

    @momentum.setter
    def momentum(self, values: Vector) -> None:
        axes = matrix_of(Quat(*self._orientation))
        own = np.linalg.pinv(self.body.inertia) @ transposed_times(axes, Vec3(*values)).parts()
        self.spin = (axes @ Vec3(*own.tolist())).parts()
