"""Friction and restitution by product, as in Bullet and BSDE."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_plugins.materials.geometric_mean import GeometricMean


class Product(GeometricMean):
    priority = 10

    def combine(self, a: float, b: float) -> float:
        return a * b


@hookimpl
def aero_materials() -> Mapping[str, object]:
    return {"product": Product()}
