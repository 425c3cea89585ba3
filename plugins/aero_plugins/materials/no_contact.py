"""The rule of a material that touches nothing."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core import Material
from aero_core.hooks import hookimpl
from aero_core.plugin import MixingRule


class NoContact(MixingRule):
    priority = 1000

    def mix(self, first: Material, second: Material) -> None:
        return None


@hookimpl
def aero_materials() -> Mapping[str, object]:
    return {"no-contact": NoContact()}
