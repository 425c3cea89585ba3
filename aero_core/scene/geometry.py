"""Geometries, each in its own frame, with the mass properties of a uniform solid."""

from __future__ import annotations

import math

import attrs

from aero_core.scene import checks
from aero_core.scene.checks import ORIGIN, Tensor, Vector


def diagonal(xx: float, yy: float, zz: float) -> Tensor:
    return (xx, 0.0, 0.0), (0.0, yy, 0.0), (0.0, 0.0, zz)


@attrs.frozen(field_transformer=checks.naming_fields)
class Geometry:
    """Base of the geometries. As it stands, it describes one that encloses nothing."""

    @property
    def volume(self) -> float:
        return 0.0

    @property
    def centroid(self) -> Vector:
        return ORIGIN

    @property
    def unit_inertia(self) -> Tensor:
        """The inertia per kilogram, about the centroid."""
        return diagonal(0.0, 0.0, 0.0)

    @property
    def bounding_radius(self) -> float:
        """The distance from the frame's origin to the farthest point."""
        return math.inf


@attrs.frozen(field_transformer=checks.naming_fields)
class Sphere(Geometry):
    radius: float = attrs.field(converter=checks.size)

    @property
    def volume(self) -> float:
        return 4 / 3 * math.pi * self.radius * self.radius * self.radius

    @property
    def unit_inertia(self) -> Tensor:
        moment = 0.4 * self.radius * self.radius
        return diagonal(moment, moment, moment)

    @property
    def bounding_radius(self) -> float:
        return self.radius


@attrs.frozen(field_transformer=checks.naming_fields)
class Box(Geometry):
    """A box about the origin. `size` holds the full lengths of its edges."""

    size: Vector = attrs.field(converter=checks.sizes)

    @property
    def volume(self) -> float:
        return math.prod(self.size)

    @property
    def unit_inertia(self) -> Tensor:
        xx, yy, zz = (edge * edge / 12 for edge in self.size)
        return diagonal(yy + zz, xx + zz, xx + yy)

    @property
    def bounding_radius(self) -> float:
        return math.hypot(*self.size) / 2


@attrs.frozen(field_transformer=checks.naming_fields)
class Cylinder(Geometry):
    """A cylinder about the origin, along z. `height` is its full length."""

    radius: float = attrs.field(converter=checks.size)
    height: float = attrs.field(converter=checks.size)

    @property
    def volume(self) -> float:
        return math.pi * self.radius * self.radius * self.height

    @property
    def unit_inertia(self) -> Tensor:
        along = self.radius * self.radius / 2
        across = along / 2 + self.height * self.height / 12
        return diagonal(across, across, along)

    @property
    def bounding_radius(self) -> float:
        return math.hypot(self.radius, self.height / 2)


@attrs.frozen(field_transformer=checks.naming_fields)
class Plane(Geometry):
    """The unbounded plane z = 0, solid below. It has no mass."""
