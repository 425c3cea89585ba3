"""Actuators in MuJoCo's general form, and what they do to a coordinate.

An actuator's force is gain u + b₀ + b₁ l + b₂ l', with the control u and the length l = gear x.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from aero_core import Drive, InputError
from aero_formats.common.xml import Element, element

TARGETS = {
    "joint": "joint",
    "jointinparent": "joint",
    "tendon": "tendon",
    "site": "site",
    "refsite": "site",
    "cranksite": "site",
    "slidersite": "site",
    "body": "body",
}
"""The attributes that name what an actuator acts on, and the kind of each."""

_PLAIN = {"dyntype": "none", "gaintype": "fixed", "biastype": "none"}
_SHORTCUTS = {"motor": (), "position": ("kp", "kv", "dampratio", "timeconst"), "velocity": ("kv",)}
GENERAL = ("general", *_SHORTCUTS)
_PARAMETERS = range(1, 11)


def padded(item: Element, name: str, default: Sequence[float]) -> tuple[Any, ...]:
    """MJCF lets the last numbers of a list be left out."""
    given = item.numbers(name, range(1, len(default) + 1), default)
    return (*given, *default[len(given) :])


def _parameters(item: Element, name: str, first: float) -> tuple[Any, ...]:
    return (*item.numbers(name, _PARAMETERS, [first]), 0.0, 0.0)[:3]


def as_general(item: Element) -> Element:
    """A `motor`, `position` or `velocity`, with the attributes that it inherits, as `general`."""
    if item.tag not in _SHORTCUTS:
        return item
    consumed = (*_SHORTCUTS[item.tag], *_PLAIN, "gainprm", "biasprm", "dynprm")
    rest = {name: text for name, text in item.attributes.items() if name not in consumed}
    general = attrs.evolve(item, tag="general", attributes=rest)
    gain = _parameters(item, "gainprm", 1.0)[0]
    if item.tag == "velocity":
        gain = item.number("kv", gain)
        general.set(gainprm=gain, biastype="affine", biasprm=(0, 0, -gain))
    elif item.tag == "position":
        gain = item.number("kp", gain)
        # A positive b₂ is how MuJoCo holds a damping ratio until it knows the inertia.
        b2 = item.number("dampratio", -item.number("kv", -_parameters(item, "biasprm", 0.0)[2]))
        general.set(gainprm=gain, biastype="affine", biasprm=(0, -gain, b2))
        if lag := item.number("timeconst", 0.0):
            general.set(dyntype="filterexact", dynprm=lag)
    return general


def bounds(item: Element, switch: str, name: str) -> tuple[float, float] | None:
    """A range, if it is switched on, as it is by default when it is not empty."""
    mode = item.word(switch, ("false", "true", "auto"), "auto")
    if mode == "false" or (mode == "auto" and name not in item.attributes):
        return None
    finite = {name: item.string(name, "0 0").lower().replace("inf", "1e300")}
    lower, upper = attrs.evolve(item, attributes=finite).numbers(name, 2)
    if lower >= upper and mode == "true":
        raise item.error(f"expected a rising {name!r} in <{item.tag}>, found {lower:g} {upper:g}")
    return (lower, upper) if lower < upper else None


def _clamped(value: float, limits: tuple[float, float] | None) -> float:
    return value if limits is None else min(max(value, limits[0]), limits[1])


@attrs.frozen
class Actuator:
    """An element without its target, its control, and its place among all actuators."""

    item: Element
    control: float = 0.0
    index: int | None = None

    @property
    def gear(self) -> tuple[Any, ...]:
        return padded(self.item, "gear", (1.0, 0.0, 0.0, 0.0, 0.0, 0.0))

    @property
    def gain(self) -> float:
        return float(_parameters(self.item, "gainprm", 1.0)[0])

    @property
    def is_affine(self) -> bool:
        kinds = [self.item.string(name, plain) for name, plain in _PLAIN.items()]
        return (
            self.item.tag == "general"
            and kinds[0] in ("none", "filter", "filterexact")
            and kinds[1] == "fixed"
            and kinds[2] in ("none", "affine")
        )

    @property
    def bias(self) -> tuple[Any, ...]:
        biased = self.item.string("biastype", "none") == "affine"
        return _parameters(self.item, "biasprm", 0.0) if biased else (0.0, 0.0, 0.0)

    @property
    def force_range(self) -> tuple[float, float] | None:
        return bounds(self.item, "forcelimited", "forcerange")

    @property
    def steady_force(self) -> float:
        """gain u + b₀, within its range if it is the whole force."""
        control = _clamped(self.control, bounds(self.item, "ctrllimited", "ctrlrange"))
        force: float = self.gain * control + self.bias[0]
        return force if any(self.bias[1:]) else _clamped(force, self.force_range)

    def data(self) -> dict[str, Any]:
        attributes = dict(self.item.attributes)
        return {"tag": self.item.tag, "set": attributes, "ctrl": self.control, "index": self.index}

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Actuator:
        try:
            item = element(data["tag"], **data["set"])
            if not all(name.isidentifier() for name in (item.tag, *item.attributes)):
                raise ValueError("a name is not one of MJCF")
            return cls(item, float(data["ctrl"]), int(data["index"]))
        except (TypeError, ValueError, KeyError, AttributeError) as error:
            raise InputError(f"the extras of MJCF hold no actuator in {data!r}") from error

    def shortest(self) -> Element:
        """The element, as a `motor`, `position` or `velocity` if it is one."""
        if not self.is_affine or "dyntype" in self.item.attributes:
            return element(self.item.tag, **self.item.attributes)
        law = (*_PLAIN, "gainprm", "biasprm", "dynprm")
        rest = {name: text for name, text in self.item.attributes.items() if name not in law}
        gain, (b0, b1, b2) = self.gain, self.bias
        if (gain, b0, b1, b2) == (1, 0, 0, 0):
            return element("motor", **rest)
        if gain > 0 and (b0, b1) == (0, -gain) and b2 <= 0:
            return element("position", **rest, kp=gain, kv=-b2 or None)
        if gain > 0 and (b0, b1, b2) == (0, 0, -gain):
            return element("velocity", **rest, kv=gain)
        return element("general", **self.item.attributes)


def effect(
    actuators: Sequence[Actuator], cap: tuple[float, float] | None
) -> tuple[Drive | None, float]:
    """The drive and the constant effort that one coordinate's actuators add up to, within `cap`."""
    servos = [a for a in actuators if is_servo(a)]
    steady = [a for a in actuators if a.is_affine and not any(a.bias[1:])]
    effort = _clamped(sum((a.gear[0] * a.steady_force for a in steady), 0.0), cap)
    stiffness = sum(-a.bias[1] * a.gear[0] * a.gear[0] for a in servos)
    damping = sum(-a.bias[2] * a.gear[0] * a.gear[0] for a in servos)
    if not stiffness and not damping:
        return None, effort
    target = sum(a.gear[0] * a.steady_force for a in servos) / (stiffness or damping)
    if len(servos) == 1 and math.isclose(target, servos[0].control, rel_tol=1e-15):
        target = servos[0].control
    most = sum(abs(a.gear[0]) * max(map(abs, a.force_range or [math.inf])) for a in servos)
    most = min(most, max(map(abs, cap or [math.inf])))
    drive = Drive(
        "position" if stiffness else "velocity",
        target,
        max_effort=most if math.isfinite(most) else None,
        stiffness=stiffness,
        damping=damping,
    )
    return drive, effort


def is_servo(actuator: Actuator) -> bool:
    feedback = actuator.bias[1:]
    return actuator.is_affine and any(feedback) and max(feedback) <= 0


def constant(name: str, force: float) -> Actuator:
    """One that no control changes."""
    return Actuator(element("general", name=name, gainprm=0, biastype="affine", biasprm=force))


def servo(name: str, drive: Drive) -> Actuator:
    """For a drive with gains."""
    most = drive.max_effort
    limits: Any = {"name": name, "forcerange": (-most, most) if most else None}
    if drive.mode == "position" and drive.stiffness:
        item = element("position", **limits, kp=drive.stiffness, kv=drive.damping)
        return Actuator(as_general(item), drive.target)
    item = element("velocity", **limits, kv=drive.damping)
    return Actuator(as_general(item), drive.target if drive.mode == "velocity" else 0.0)
