"""A body with another pose and velocity, made far faster than `attrs.evolve` can."""

from __future__ import annotations

from typing import Any

import attrs

from aero_core.scene import checks
from aero_core.scene.body import Body

_FIELDS = attrs.fields(Body)
_MOTION = _FIELDS.position, _FIELDS.orientation, _FIELDS.velocity, _FIELDS.angular_velocity
_SLOTS = [getattr(Body, field.name) for field in _FIELDS]


def moved(
    body: Body,
    position: Any = None,
    orientation: Any = None,
    velocity: Any = None,
    angular_velocity: Any = None,
    checked: bool = True,
) -> Body:
    """`checked` promises tuples of finite floats, and a unit quaternion. None keeps a value."""
    twin = object.__new__(Body)
    for slot in _SLOTS:
        slot.__set__(twin, slot.__get__(body))
    for field, value in zip(
        _MOTION, (position, orientation, velocity, angular_velocity), strict=True
    ):
        if value is not None:
            convert = checks.quaternion if field is _FIELDS.orientation else checks.vector
            object.__setattr__(twin, field.name, value if checked else convert(value, field))
    return twin
