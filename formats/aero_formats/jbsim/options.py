"""What the reader's options say, where the files say nothing."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Any

import attrs
import shapely

from aero_core import Body, InputError, Pose, Prism, Shape
from aero_formats.jbsim.regions import Region

HEIGHT = 0.1
SEGMENTS = 128
MAX_SEGMENTS = 4096


def _is_number(value: Any) -> bool:
    is_real: bool = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_real and bool(abs(value) < 1e9)


def numbers_of(option: str, value: Any, count: int) -> list[float]:
    parts = list(value) if isinstance(value, Iterable) else []
    if len(parts) != count or not all(map(_is_number, parts)):
        raise InputError(f"{option} must be a list of {count} numbers, not {value!r}")
    return [float(part) for part in parts]


@attrs.frozen
class Extrusion:
    """How a flat model becomes a solid that stands on z = 0."""

    height: float = HEIGHT
    segments: int = SEGMENTS

    def __attrs_post_init__(self) -> None:
        if not _is_number(self.height) or self.height <= 0:
            raise InputError(f"height must be a number of metres above 0, not {self.height!r}")
        if not isinstance(self.segments, int) or self.segments not in range(4, MAX_SEGMENTS + 1, 4):
            raise InputError(
                f"segments must be a multiple of 4 up to {MAX_SEGMENTS}, not {self.segments!r}"
            )

    def body(self, name: str, region: Region) -> Body:
        """Without any area it has no mass, so it is fixed."""
        if region.is_empty:
            return Body(name, motion="fixed")
        # In the normal order of parts and corners, equal regions give equal prisms.
        prism = Prism(shapely.normalize(region), self.height)
        return Body(name, [Shape(prism, pose=Pose((0, 0, self.height / 2)))])


def placed(body: Body, x: float, y: float, heading: float) -> Body:
    half = -math.radians(heading) / 2
    turn = math.cos(half), 0, 0, math.sin(half)
    return attrs.evolve(body, position=(x / 1000, -y / 1000, 0), orientation=turn)
