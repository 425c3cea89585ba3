"""The resistance of a fluid to a box, as in MuJoCo's inertia model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from aero_core import Force, Pose, SetupError
from aero_core.hooks import hookimpl
from aero_core.kernels import (
    Floats,
    Quat,
    Quats,
    Vec3,
    Vec3s,
    add_at,
    conjugate,
    each,
    kernel,
    rotate,
    times,
)
from aero_core.plugin import Bodies, ForceLaw, Model


@kernel
def _signed_square(a: Vec3) -> Vec3:
    return Vec3(a.x * abs(a.x), a.y * abs(a.y), a.z * abs(a.z))


class BoxDrag(ForceLaw):
    """On a box with the edges `size` (a, b, c), centred on the force's point.

    `orientation` turns the box in its body. Along the box's x, and likewise along y and z:

        force  = -ρ b c |u| u / 2           - 3 π μ d u
        torque = -ρ a (b⁴ + c⁴) |ω| ω / 64  - π μ d³ ω

    Here u is the velocity less the `wind`, ρ the `density` (kg/m³), μ the `viscosity` (Pa s), and
    d the mean edge: the viscous terms are Stokes' for a sphere of that diameter.
    """

    defaults: ClassVar[Mapping[str, Any]] = {
        "density": 0.0,
        "viscosity": 0.0,
        "wind": (0, 0, 0),
        "orientation": (1, 0, 0, 0),
    }
    parameters = ("density", "viscosity", "wind", "size", "orientation")
    density: Floats
    viscosity: Floats
    wind: Vec3s
    size: Vec3s
    orientation: Quats
    push_drag: Vec3s
    turn_drag: Vec3s
    push_friction: Floats
    turn_friction: Floats

    def __init__(self, forces: Sequence[Force], model: Model) -> None:
        super().__init__(forces, model)
        for i, force in enumerate(forces):
            if not self.orientation.array[i].any():
                raise SetupError(f"the orientation of force {force.name!r} must not be zero")
            in_body = Pose(orientation=self.orientation.array[i])
            self.orientation[i] = Quat(*(model.frames[self.body_a[i]] * in_body).orientation)
        a, density = self.size.array, self.density[:, None]
        b, c, diameter = np.roll(a, 1, axis=1), np.roll(a, 2, axis=1), a.mean(axis=1)
        self.push_drag.array[:] = density * b * c / 2
        self.turn_drag.array[:] = density * a * (b**4 + c**4) / 64
        self.push_friction[:] = 3 * math.pi * self.viscosity * diameter
        self.turn_friction[:] = math.pi * self.viscosity * diameter**3

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            body = self.body_a[i]
            turn = bodies.orientation[body] * self.orientation[i]
            lever = bodies.lever(body, self.point_a[i])
            u = rotate(conjugate(turn), bodies.velocity_at(body, lever) - self.wind[i])
            spin = rotate(conjugate(turn), bodies.spin[body])
            force = times(self.push_drag[i], _signed_square(u)) + self.push_friction[i] * u
            torque = times(self.turn_drag[i], _signed_square(spin)) + self.turn_friction[i] * spin
            bodies.push(body, lever, -rotate(turn, force))
            add_at(bodies.torque, body, -rotate(turn, torque))


@hookimpl
def aero_forces() -> Mapping[str, object]:
    return {"box-drag": BoxDrag}
