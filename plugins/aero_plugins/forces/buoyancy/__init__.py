"""Lift and drag from the part of each solid shape that lies in a fluid."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_plugins.forces.buoyancy.laws import Buoyancy, FluidShapes


@hookimpl
def aero_forces() -> Mapping[str, object]:
    return {"buoyancy": Buoyancy, "fluids": FluidShapes}
