"""The larger friction, as in MuJoCo, and the larger restitution."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_plugins.materials.geometric_mean import GeometricMean


class Maximum(GeometricMean):
    priority = 20

    def combine(self, a: float, b: float) -> float:
        return max(a, b)


@hookimpl
def aero_materials() -> Mapping[str, object]:
    return {"maximum": Maximum()}
