"""The product rule with BSDE's friction, f₀ f₁ v / (v² + 1) at the sliding speed v in m/s."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from aero_core import Material
from aero_core.hooks import hookimpl
from aero_core.plugin import Surface
from aero_plugins.materials.product import Product


class PeakedProduct(Product):
    """There is no friction at rest, so a body creeps down any slope."""

    priority = Product.priority + 1

    def mix(self, first: Material, second: Material) -> Surface:
        return attrs.evolve(super().mix(first, second), peak_speed=1.0)


@hookimpl
def aero_materials() -> Mapping[str, object]:
    return {"peaked-product": PeakedProduct()}
