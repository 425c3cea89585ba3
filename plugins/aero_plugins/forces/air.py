"""Still air around all bodies."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from aero_core import Box, Cylinder, Force, Geometry, Sphere
from aero_core.hooks import hookimpl
from aero_core.kernels import (
    Floats,
    Ints,
    Quat,
    Quats,
    Table,
    Vec3,
    Vec3s,
    add_at,
    conjugate,
    dot,
    each,
    kernel,
    norm,
    rotate,
    sqrt,
    times,
    transposed_times,
)
from aero_core.plugin import Bodies, ForceLaw, Model


class Sails(Table):
    """The shapes that the air meets. At the velocity u in a shape's axes, cw A |u| is

    round |u| + faces · (|u_x|, |u_y|, |u_z|) + side √(u_x² + u_y²)
    """

    body: Ints
    centre: Vec3s
    orientation: Quats
    round: Floats
    faces: Vec3s
    side: Floats


def _areas(
    geometry: Geometry, sphere: float, box: float, cylinder: float
) -> tuple[float, Vec3, float]:
    """Other solids count as the sphere of their volume."""
    if isinstance(geometry, Box):
        x, y, z = geometry.size
        return 0.0, box * Vec3(y * z, x * z, x * y), 0.0
    if isinstance(geometry, Cylinder):
        end = Vec3(0.0, 0.0, math.pi * geometry.radius**2)
        return 0.0, cylinder * end, cylinder * 2 * geometry.radius * geometry.height
    radius = (geometry.volume / Sphere(1.0).volume) ** (1 / 3)
    return sphere * math.pi * radius**2, Vec3(0.0, 0.0, 0.0), 0.0


class Drag(ForceLaw):
    """F = -ρ cw A |u| u / 2 at each shape's centre, with A its outline as seen along u.

    `sphere`, `box` and `cylinder` are the cw values, and `density` is ρ in kg/m³.
    """

    body_count = 0
    defaults: ClassVar[Mapping[str, Any]] = {
        "sphere": 0.47,
        "box": 1.05,
        "cylinder": 0.82,
        "density": 1.204,
    }
    sphere: Floats
    box: Floats
    cylinder: Floats
    density: Floats
    sails: Sails

    def __init__(self, forces: Sequence[Force], model: Model) -> None:
        super().__init__(forces, model)
        shapes = [
            (row, shape)
            for row, body in enumerate(model.members)
            if body.motion == "dynamic"
            for shape in body.placed_shapes()
            if shape.role == "solid"
        ]
        weights = [float(cw @ self.density) / 2 for cw in (self.sphere, self.box, self.cylinder)]
        self.sails = sails = Sails(len(shapes))
        for i, (row, shape) in enumerate(shapes):
            pose = model.frames[row] * shape.pose
            sails.body[i], sails.orientation[i] = row, Quat(*pose.orientation)
            sails.centre[i] = Vec3(*pose.apply(shape.geometry.centroid))
            sails.round[i], sails.faces[i], sails.side[i] = _areas(shape.geometry, *weights)

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        sails = self.sails
        for i in each(0, sails.count):
            body = sails.body[i]
            lever = bodies.lever(body, sails.centre[i])
            velocity = bodies.velocity_at(body, lever)
            u = rotate(conjugate(bodies.orientation[body] * sails.orientation[i]), velocity)
            resistance = sails.round[i] * norm(u) + sails.side[i] * sqrt(u.x * u.x + u.y * u.y)
            resistance += dot(sails.faces[i], Vec3(abs(u.x), abs(u.y), abs(u.z)))
            bodies.push(body, lever, -resistance * velocity)


class AirDamping(ForceLaw):
    """Every body's velocity decays at the rate `linear`, and its spin at `angular`, in 1/s."""

    body_count = 0
    defaults: ClassVar[Mapping[str, Any]] = {"linear": 0.0, "angular": 0.0}
    linear: Floats
    angular: Floats

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for k in range(self.count):
            for i in each(0, bodies.count):
                rotation = bodies.rotation[i]
                momentum = times(bodies.inertia[i], transposed_times(rotation, bodies.spin[i]))
                add_at(bodies.force, i, -self.linear[k] * bodies.mass[i] * bodies.velocity[i])
                add_at(bodies.torque, i, (rotation @ momentum) * -self.angular[k])


class Viscous(ForceLaw):
    """On one body: -`linear` (N s/m) times its point's velocity, -`angular` times its spin."""

    defaults: ClassVar[Mapping[str, Any]] = {"linear": 0.0, "angular": 0.0}
    linear: Floats
    angular: Floats

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            body = self.body_a[i]
            lever = bodies.lever(body, self.point_a[i])
            bodies.push(body, lever, -self.linear[i] * bodies.velocity_at(body, lever))
            add_at(bodies.torque, body, -self.angular[i] * bodies.spin[body])


@hookimpl
def aero_forces() -> Mapping[str, object]:
    return {"drag": Drag, "air-damping": AirDamping, "viscous": Viscous}
