"""Forces of constant strength at a point of a body. They do work, and store no energy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from aero_core import Force
from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, Vec3s, add_at, each, kernel, rotate, unit
from aero_core.plugin import Bodies, ForceLaw, Model


class Constant(ForceLaw):
    """`force` (N) and `torque` (N m), in world axes."""

    defaults: ClassVar[Mapping[str, Any]] = {"force": (0, 0, 0), "torque": (0, 0, 0)}
    uses_velocity = False
    force: Vec3s
    torque: Vec3s

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            body = self.body_a[i]
            bodies.push(body, bodies.lever(body, self.point_a[i]), self.force[i])
            add_at(bodies.torque, body, self.torque[i])


class Local(Constant):
    """The same in the body's axes, as the thrust of an engine."""

    def __init__(self, forces: Sequence[Force], model: Model) -> None:
        super().__init__(forces, model)
        for i in each(0, self.count):
            turn = model.user_frames.turn[self.body_a[i]]
            self.force[i], self.torque[i] = (
                rotate(turn, self.force[i]),
                rotate(turn, self.torque[i]),
            )

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            body = self.body_a[i]
            rotation = bodies.rotation[body]
            bodies.push(body, rotation @ self.point_a[i], rotation @ self.force[i])
            add_at(bodies.torque, body, rotation @ self.torque[i])


class Guided(ForceLaw):
    """`force` (N) on the first body, towards the point of the second, which feels nothing."""

    body_count = 2
    conserves_momentum = False
    uses_velocity = False
    force: Floats

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            lever, _, offset = self.anchors(bodies, i)
            bodies.push(self.body_a[i], lever, self.force[i] * unit(offset))


class Pair(ForceLaw):
    """`force` (N) pulls the two points together; a negative one pushes them apart."""

    body_count = 2
    uses_velocity = False
    force: Floats

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            lever_a, lever_b, offset = self.anchors(bodies, i)
            self.pull(bodies, i, lever_a, lever_b, self.force[i] * unit(offset))


@hookimpl
def aero_forces() -> Mapping[str, object]:
    return {"constant": Constant, "local": Local, "guided": Guided, "pull": Pair}
