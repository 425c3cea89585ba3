"""Thrust that is given for each kilogram of a body."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from aero_core import Force, SetupError
from aero_core.hooks import hookimpl
from aero_core.kernels import Vec3, Vec3s, add_at, each, kernel
from aero_core.plugin import Bodies, ForceLaw, Model


class Thrust(ForceLaw):
    """`acceleration` in the body's axes and `world_acceleration`, m/s², at its centre of mass."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "acceleration": (0, 0, 0),
        "world_acceleration": (0, 0, 0),
    }
    uses_velocity = False
    acceleration: Vec3s
    world_acceleration: Vec3s

    def __init__(self, forces: Sequence[Force], model: Model) -> None:
        super().__init__(forces, model)
        for i, force in enumerate(forces):
            if any(force.points[0]):
                raise SetupError(
                    f"force {force.name!r} acts at the centre of mass; "
                    "for thrust at a point, use the law 'local'"
                )
            frame = model.frames[self.body_a[i]]
            self.acceleration[i] = Vec3(*frame.turn(self.acceleration[i].parts()))

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            body = self.body_a[i]
            acceleration = bodies.rotation[body] @ self.acceleration[i] + self.world_acceleration[i]
            add_at(bodies.force, body, bodies.mass[body] * acceleration)


@hookimpl
def aero_forces() -> Mapping[str, object]:
    return {"thrust": Thrust}
