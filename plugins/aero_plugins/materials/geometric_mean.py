"""Friction and restitution by geometric mean; springs and dampers in series."""

from __future__ import annotations

import math
from collections.abc import Mapping

from aero_core import Material
from aero_core.hooks import hookimpl
from aero_core.plugin import MixingRule, Surface


def in_series(a: float, b: float) -> float:
    return a * b / (a + b) if a and b else 0.0


class GeometricMean(MixingRule):
    """Rolling and spinning resistance come from the softer partner, so they take the larger."""

    def combine(self, a: float, b: float) -> float:
        return math.sqrt(a * b)

    def mix(self, first: Material, second: Material) -> Surface:
        return Surface(
            friction=self.combine(first.friction, second.friction),
            static_friction=self.combine(first.static_friction, second.static_friction),
            restitution=self.combine(first.restitution, second.restitution),
            stiffness=in_series(first.stiffness, second.stiffness),
            damping=in_series(first.damping, second.damping),
            rolling_resistance=max(first.rolling_resistance, second.rolling_resistance),
            spinning_resistance=max(first.spinning_resistance, second.spinning_resistance),
        )


@hookimpl
def aero_materials() -> Mapping[str, object]:
    return {"geometric-mean": GeometricMean()}
