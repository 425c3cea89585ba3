"""The colours and surfaces that shapes are drawn with."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from aero_core import Body, HollowSphere, Shape
from aero_core.kernels import Floats

Colour = tuple[float, float, float]
_PALETTE: Sequence[Colour] = (
    (0.30, 0.52, 0.78),
    (0.90, 0.56, 0.22),
    (0.36, 0.66, 0.42),
    (0.80, 0.35, 0.33),
    (0.58, 0.46, 0.74),
    (0.30, 0.68, 0.70),
    (0.86, 0.74, 0.30),
)
_FIXED = (0.72, 0.73, 0.75)
_ROLES = {"trigger": (0.95, 0.80, 0.25), "fluid": (0.25, 0.55, 0.90)}
_SEE_THROUGH = 0.7


@attrs.frozen
class Look:
    """An `Appearance` with nothing left open. The colour is sRGB, and all lies from 0 to 1."""

    colour: Colour
    transparency: float = 0.0
    reflection: float = 0.0
    roughness: float = 0.0


def linear(colour: ArrayLike) -> Floats:
    """From sRGB to intensities of light."""
    value: Floats = np.asarray(colour, dtype=float)
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def look_of(shape: Shape, body: Body, row: int) -> Look:
    """The shape's appearance, else its material's. What is meant to be entered is see-through."""
    stated = [look for look in (shape.appearance, shape.material.appearance) if look]
    usual = _FIXED if body.motion == "fixed" else _PALETTE[row % len(_PALETTE)]
    colour = next((look.colour for look in stated if look.colour), _ROLES.get(shape.role, usual))
    surface = attrs.astuple(stated[0])[1:] if stated else (0.0, 0.0, 0.0)
    red, green, blue, transparency, *rest = (min(max(x, 0.0), 1.0) for x in (*colour, *surface))
    if not transparency and (shape.role in _ROLES or isinstance(shape.geometry, HollowSphere)):
        transparency = _SEE_THROUGH
    return Look((red, green, blue), transparency, *rest)
