"""Buoyancy and drag in a sea with a level surface, and in the shapes whose role is "fluid"."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from aero_core import Force, Geometry, Plane, Pose, SetupError
from aero_core.kernels import (
    UNIT_Z,
    ZERO,
    Floats,
    Ints,
    Quat,
    Table,
    Vec3,
    Vec3s,
    add_at,
    cross,
    dot,
    kernel,
    norm,
    normalised,
    times,
    transposed_times,
    unit,
)
from aero_core.plugin import Bodies, ForceLaw, Model
from aero_plugins.forces.buoyancy.clipping import Clipper
from aero_plugins.forces.buoyancy.regions import Regions
from aero_plugins.forces.buoyancy.solids import Solids

_RESISTANCES = "drag", "damping", "angular_damping", "viscosity"


class Fluid(NamedTuple):
    """`pose` is in the frame of the row `body`. `values` has the density and the resistances."""

    owner: str
    body: int
    geometry: Geometry
    pose: Pose
    values: Mapping[str, Any]
    current: Vec3


class Fluids(Table):
    regions: Regions
    body: Ints
    current: Vec3s
    density: Floats
    drag: Floats
    damping: Floats
    angular_damping: Floats
    viscosity: Floats

    def __init__(self, fluids: Sequence[Fluid]) -> None:
        super().__init__(len(fluids))
        for row, fluid in enumerate(fluids):
            self.body[row], self.current[row] = fluid.body, fluid.current
            for name in ("density", *_RESISTANCES):
                value = fluid.values[name]
                if not isinstance(value, int | float) or value < 0:
                    raise SetupError(
                        f"{name!r} of {fluid.owner} must be a number from 0, not {value!r}"
                    )
                getattr(self, name)[row] = value
        self.regions = Regions([(fluid.geometry, fluid.pose) for fluid in fluids])


class FluidShapes(ForceLaw):
    """Every fluid shape lifts and drags the solid shapes of other bodies, and feels nothing.

    With V the submerged volume, ρ the density of the shape's material and u a velocity through
    the fluid, -ρ V g and -`drag` ρ V^(2/3) |u| u / 2 act at the centre of V. Besides, the velocity
    of a body of mass m decays at the rate (`viscosity` + `damping` ρ / m) V, and its spin at
    (`viscosity` + `angular_damping` ρ / m) V. A material's own `parameters` override these four.
    """

    body_count = 0
    defaults: ClassVar[Mapping[str, Any]] = dict.fromkeys(_RESISTANCES, 0.0) | {
        "current": (0, 0, 0)
    }
    example: ClassVar[Mapping[str, Any]] = dict.fromkeys(_RESISTANCES, 0.5)
    drag: Floats
    damping: Floats
    angular_damping: Floats
    viscosity: Floats
    current: Vec3s
    fluids: Fluids
    solids: Solids
    clipper: Clipper

    def __init__(self, forces: Sequence[Force], model: Model) -> None:
        super().__init__(forces, model)
        self.fluids = Fluids(
            [fluid for row, force in enumerate(forces) for fluid in self._fluids(row, force, model)]
        )
        self.solids = Solids(model)
        most_planes = int(np.diff(self.fluids.regions.first_plane).max(initial=1))
        self.clipper = Clipper(self.solids.meshes, most_planes)
        self.uses_velocity = any(getattr(self.fluids, name).any() for name in _RESISTANCES)

    def _fluids(self, row: int, force: Force, model: Model) -> list[Fluid]:
        found = []
        for index, body in enumerate(model.members):
            for shape in (shape for shape in body.placed_shapes() if shape.role == "fluid"):
                owner, geometry, material = f"fluid {body.name!r}", shape.geometry, shape.material
                if geometry.volume == 0 and not isinstance(geometry, Plane):
                    raise SetupError(f"{owner} is a {type(geometry).__name__} with no volume")
                values = {**self.defaults, **force.parameters, **material.parameters}
                values["density"] = material.density
                pose = model.frames[index] * shape.pose
                found.append(Fluid(owner, index, geometry, pose, values, self.current[row]))
        return found

    @kernel
    def submerged(self, bodies: Bodies, fluid: int, solid: int) -> tuple[float, Vec3]:
        """The volume of a solid in a fluid, and the lever from its body to that volume's centre."""
        solids, regions, clipper = self.solids, self.fluids.regions, self.clipper
        body, carrier, mesh = solids.body[solid], self.fluids.body[fluid], solids.mesh[solid]
        lever = bodies.lever(body, solids.centre[solid])
        offset = bodies.position[body] - bodies.position[carrier] + lever
        centre = transposed_times(bodies.rotation[carrier], offset)
        reach = regions.radius[fluid] + solids.radius[solid]
        if body == carrier or norm(centre - regions.centre[fluid]) > reach:
            return 0.0, ZERO
        first, last = regions.first_cell[fluid], regions.first_cell[fluid + 1]
        # The errors of a mesh cancel between cells only if all of them use it.
        is_ball = solids.meshes.is_ball[mesh] != 0 and last - first == 1
        volume, moment = 0.0, ZERO
        for cell in range(first, last):
            if self._set_planes(bodies, carrier, cell, solid, centre):
                if is_ball and clipper.planes == 1:
                    clipper.clip_ball()
                else:
                    clipper.clip(mesh)
                volume += regions.sign[cell] * clipper.volume
                moment += regions.sign[cell] * clipper.moment
        if volume <= 1e-14 * solids.meshes.volume[mesh]:
            return 0.0, ZERO
        scale = solids.scale[solid]
        shift = bodies.lever(body, solids.axes[solid] @ times(scale, moment / volume))
        return volume * scale.x * scale.y * scale.z, lever + shift

    @kernel
    def _set_planes(
        self, bodies: Bodies, carrier: int, cell: int, solid: int, centre: Vec3
    ) -> bool:
        """Give the clipper the planes near a solid, in its mesh's frame. False if it is dry."""
        solids, regions = self.solids, self.fluids.regions
        self.clipper.clear()
        for plane in range(regions.first_plane[cell], regions.first_plane[cell + 1]):
            depth = regions.offset[plane] - dot(regions.normal[plane], centre)
            if depth <= -solids.radius[solid]:
                return False
            if depth < solids.radius[solid]:
                normal = bodies.rotation[carrier] @ regions.normal[plane]
                normal = transposed_times(bodies.rotation[solids.body[solid]], normal)
                normal = times(solids.scale[solid], transposed_times(solids.axes[solid], normal))
                if depth < norm(normal) * solids.meshes.radius[solids.mesh[solid]]:
                    self.clipper.add_plane(unit(normal), depth / norm(normal))
        return True

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for fluid in range(self.fluids.count):
            for solid in range(self.solids.count):
                volume, lever = self.submerged(bodies, fluid, solid)
                if volume > 0:
                    body = self.solids.body[solid]
                    bodies.push(
                        body, lever, bodies.gravity * (-self.fluids.density[fluid] * volume)
                    )
                    if self.uses_velocity:
                        self._resist(bodies, fluid, body, volume, lever)

    @kernel
    def _resist(self, bodies: Bodies, fluid: int, body: int, volume: float, lever: Vec3) -> None:
        fluids, carrier, mass = self.fluids, self.fluids.body[fluid], bodies.mass[body]
        flow = bodies.velocity_at(carrier, bodies.position[body] - bodies.position[carrier])
        velocity = bodies.velocity[body] - flow - fluids.current[fluid]
        spin = bodies.spin[body] - bodies.spin[carrier]
        u = velocity + cross(spin, lever)
        pressure = 0.5 * fluids.drag[fluid] * fluids.density[fluid] * norm(u)
        bodies.push(body, lever, u * (-pressure * math.pow(volume, 2 / 3)))
        displaced, viscous = fluids.density[fluid] * volume, fluids.viscosity[fluid] * volume
        add_at(bodies.force, body, velocity * -(viscous * mass + fluids.damping[fluid] * displaced))
        if mass > 0:
            rate, axes = (
                viscous + fluids.angular_damping[fluid] * displaced / mass,
                bodies.rotation[body],
            )
            momentum = axes @ times(bodies.inertia[body], transposed_times(axes, spin))
            add_at(bodies.torque, body, momentum * -rate)

    @kernel
    def potential(self, bodies: Bodies, t: float) -> float:
        """The work of lifting the displaced fluid to the fluid's highest point."""
        energy, regions = 0.0, self.fluids.regions
        for fluid in range(self.fluids.count):
            carrier, top = self.fluids.body[fluid], math.inf
            for k in range(regions.first_corner[fluid], regions.first_corner[fluid + 1]):
                corner = bodies.position[carrier] + bodies.lever(carrier, regions.corner[k])
                top = min(top, dot(bodies.gravity, corner))
            for solid in range(self.solids.count):
                volume, lever = self.submerged(bodies, fluid, solid)
                centre = bodies.position[self.solids.body[solid]] + lever
                energy += self.fluids.density[fluid] * volume * (dot(bodies.gravity, centre) - top)
        return energy


class Buoyancy(FluidShapes):
    """The same for a fluid of `density` that fills all space up to the height `level`."""

    defaults: ClassVar[Mapping[str, Any]] = {
        **FluidShapes.defaults,
        "density": 1000.0,
        "level": 0.0,
    }
    density: Floats
    level: Floats

    def _fluids(self, row: int, force: Force, model: Model) -> list[Fluid]:
        owner, up = f"force {force.name!r}", -unit(Vec3(*model.scene.gravity))
        if not any(model.scene.gravity):
            raise SetupError(f"{owner} needs gravity, which says where its fluid lies")
        halfway = up + UNIT_Z
        turn = Quat(0.5 * dot(halfway, halfway), *cross(UNIT_Z, halfway))
        turn = normalised(turn) if norm(halfway) > 1e-12 else Quat(0.0, 1.0, 0.0, 0.0)
        pose = Pose((up * float(self.level[row])).parts(), turn.parts())
        values = {**self.defaults, **force.parameters}
        return [Fluid(owner, model.ground, Plane(), pose, values, self.current[row])]
