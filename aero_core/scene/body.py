"""Bodies and the shapes that they carry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import attrs
import numpy as np

from aero_core.kernels import Quat, matrix_of
from aero_core.scene import checks
from aero_core.scene.checks import NO_TURN, ORIGIN, Data, Quaternion, Tensor, Vector
from aero_core.scene.geometry import Geometry
from aero_core.scene.material import Appearance, Material
from aero_core.scene.pose import AT_ORIGIN, Pose


@attrs.frozen(kw_only=True, field_transformer=checks.naming_fields)
class Shape:
    """A geometry placed in a body's frame.

    Attributes:
        mass: Its share of the body's default mass; by default density times volume.
        role: A `visual` shape has no mass and touches nothing.
    """

    geometry: Geometry = attrs.field(validator=checks.instance_of(Geometry), kw_only=False)
    material: Material = attrs.field(
        default=Material(), validator=checks.instance_of(Material), kw_only=False
    )
    pose: Pose = attrs.field(default=AT_ORIGIN, validator=checks.instance_of(Pose))
    mass: float | None = attrs.field(default=None, converter=checks.optional_size)
    appearance: Appearance | None = None
    role: Literal["solid", "visual"] = attrs.field(
        default="solid", validator=checks.one_of("solid", "visual")
    )
    name: str = ""
    extras: Data = attrs.field(factory=dict, converter=checks.data, hash=False)

    @property
    def effective_mass(self) -> float:
        if self.role == "visual":
            return 0.0
        return self.material.density * self.geometry.volume if self.mass is None else self.mass


def _mass_shares(shapes: Sequence[Shape]) -> list[tuple[float, Shape]]:
    """Each solid shape with its fraction of the mass; of the volume, if none has mass."""
    solid = [shape for shape in shapes if shape.role != "visual"]
    weights = [shape.effective_mass for shape in solid]
    if not any(weights):
        weights = [shape.geometry.volume for shape in solid]
    if not any(weights):
        weights = [1.0] * len(solid)
    whole = sum(weights)
    return [(weight / whole, shape) for weight, shape in zip(weights, solid, strict=True)]


def _default_mass(body: Body) -> float:
    return sum(shape.effective_mass for shape in body.shapes)


def _default_com(body: Body) -> Vector:
    x = y = z = 0.0
    for share, shape in _mass_shares(body.shapes):
        centre = shape.pose.apply(shape.geometry.centroid)
        x, y, z = x + share * centre[0], y + share * centre[1], z + share * centre[2]
    return x, y, z


def _default_inertia(body: Body) -> Any:
    """Σ m (R I Rᵀ + |d|² 1 - d dᵀ), with d from the centre of mass to each shape's centroid."""
    inertia = np.zeros((3, 3))
    with np.errstate(all="ignore"):  # An overflow is refused by the field's converter.
        for share, shape in _mass_shares(body.shapes):
            own = np.array(shape.geometry.unit_inertia)
            if shape.pose.orientation != NO_TURN:
                turn = rotation_matrix(shape.pose.orientation)
                own = turn @ own @ turn.T
            centre = shape.pose.apply(shape.geometry.centroid)
            if centre != body.com:
                d = np.subtract(centre, body.com)
                own += d @ d * np.eye(3) - np.outer(d, d)
            inertia += share * body.mass * own
    return inertia.tolist()


def rotation_matrix(orientation: Quaternion) -> np.ndarray[Any, np.dtype[np.float64]]:
    """The 3 by 3 matrix of a unit quaternion."""
    return np.reshape(matrix_of(Quat(*orientation)).parts(), (3, 3)).T


@attrs.frozen(kw_only=True, field_transformer=checks.naming_fields)
class Body:
    """A rigid body. Mass, centre and inertia that are left out follow from its shapes.

    Attributes:
        position: Of the body's frame, in the world.
        orientation: wxyz, turning body axes into world axes.
        velocity: Of the frame's origin, in world axes.
        angular_velocity: In world axes, rad/s.
        com: The centre of mass, in the body's frame.
        inertia: About `com`, in body axes: a tensor, or its three diagonal moments. A body
            whose inertia is zero is a point mass, which nothing turns.
        motion: No force moves a `kinematic` body, which keeps its velocity, or a `fixed` one.
        gravity, collides, translates, rotates: Switches. A body that does not translate or
            rotate keeps that part of its velocity at zero.
    """

    name: str = attrs.field(validator=checks.named, kw_only=False)
    shapes: Sequence[Shape] = attrs.field(
        default=(), converter=checks.items, validator=checks.all_of(Shape), kw_only=False
    )
    position: Vector = attrs.field(default=ORIGIN, converter=checks.vector)
    orientation: Quaternion = attrs.field(default=NO_TURN, converter=checks.quaternion)
    velocity: Vector = attrs.field(default=ORIGIN, converter=checks.vector)
    angular_velocity: Vector = attrs.field(default=ORIGIN, converter=checks.vector)
    mass: float = attrs.field(
        default=attrs.Factory(_default_mass, takes_self=True), converter=checks.size
    )
    com: Vector = attrs.field(
        default=attrs.Factory(_default_com, takes_self=True), converter=checks.vector
    )
    inertia: Tensor = attrs.field(
        default=attrs.Factory(_default_inertia, takes_self=True), converter=checks.tensor
    )
    motion: Literal["dynamic", "kinematic", "fixed"] = attrs.field(
        default="dynamic", validator=checks.one_of("dynamic", "kinematic", "fixed")
    )
    gravity: bool = True
    collides: bool = True
    translates: bool = True
    rotates: bool = True
    extras: Data = attrs.field(factory=dict, converter=checks.data, hash=False)

    @property
    def pose(self) -> Pose:
        return Pose(self.position, self.orientation)

    @property
    def volume(self) -> float:
        """The sum over its solid shapes; where they overlap, the overlap counts for each."""
        return sum((shape.geometry.volume for shape in self.shapes if shape.role != "visual"), 0.0)
