"""What a file holds besides the fields of the scene's classes."""

from __future__ import annotations

import aero_core
from aero_core import ConvexHull, Geometry, Mesh, Prism

MARK = "aero-scene"
VERSION = 1

GEOMETRIES: dict[str, type[Geometry]] = {
    name: kind
    for name in sorted(aero_core.__all__)  # type: ignore[attr-defined]
    if isinstance(kind := getattr(aero_core, name), type)
    and issubclass(kind, Geometry)
    and kind is not Geometry
}
"""By the value of a geometry's "type"."""

SHAREABLE = ConvexHull, Mesh, Prism
"""Large geometries. One that several shapes have is written once, under "geometries"."""
