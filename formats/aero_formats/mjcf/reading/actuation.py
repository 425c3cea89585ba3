"""Actuators: what they do at their starting controls, and what is kept to write them again."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from aero_core import Axis, Force
from aero_formats.common.xml import Element
from aero_formats.mjcf import actuators
from aero_formats.mjcf.actuators import TARGETS, Actuator, bounds
from aero_formats.mjcf.names import as_extras
from aero_formats.mjcf.reading.document import label
from aero_formats.mjcf.reading.joints import Mover
from aero_formats.mjcf.reading.links import Part
from aero_formats.mjcf.reading.model import Model
from aero_formats.mjcf.reading.tendons import Tendon

_IDLE = "exerts no force; kept for writing MJCF"


class Actuation:
    """`others` holds the actuators that act on no single coordinate, as data for the extras."""

    def __init__(self, model: Model, tendons: Mapping[Part, Tendon], key: Element | None) -> None:
        self._model, self._tendons, self._lose = model, tendons, model.document.lose
        self._on: dict[Mover | Tendon, list[Actuator]] = defaultdict(list)
        self._controls = key.numbers("ctrl", None, ()) if key else ()
        self._disabled = model.options.item.numbers("actuatorgroupdisable", None, ())
        self._count = 0
        self.others: list[dict[str, Any]] = []
        for item in model.document.items("actuator"):
            with item.blamed():
                self._read(model.defaults.actuator(item))
        for holder, found in self._on.items():
            with found[0].item.blamed():
                holder.axis = self._driven(holder, found)

    def _read(self, item: Element) -> None:
        roles = [role for role in TARGETS if role in item.attributes]
        if not roles:
            raise item.error(f"expected one of {', '.join(TARGETS)} in an actuator, found none")
        names = [(TARGETS[role], item.string(role)) for role in roles]
        for suffixes, parts in self._model.tree.index.resolved(item, names):
            rest = {k: text for k, text in item.attributes.items() if k not in roles}
            if rest.get("name"):
                rest["name"] += "".join(suffixes)
            control = self._controls[self._count] if self._count < len(self._controls) else 0.0
            actuator = Actuator(attrs.evolve(item, attributes=rest), control, self._count)
            self._count += 1
            self._take(actuator, dict(zip(roles, parts, strict=True)))

    def _take(self, actuator: Actuator, targets: dict[str, Part]) -> None:
        item, first = actuator.item, next(iter(targets.values()))
        holder = self._model.movers.get(first) or self._tendons.get(first)
        if isinstance(holder, Mover) and not holder.is_scalar:
            holder = None
        if holder is not None and item.tag != "plugin":
            self._take_passive(actuator, holder)
        if not self._model.options.has("actuation") or item.number("group", 0.0) in self._disabled:
            self._lose(label(item), "an actuator that is disabled")
        elif item.tag == "plugin" or (
            isinstance(holder, Tendon) and not (holder.terms or holder.ends)
        ):
            self._lose(label(item), "an actuator of a plugin, or on a tendon that is dropped")
        elif holder is not None:
            self._resolve(actuator, holder)
            self._on[holder].append(actuator)
        elif not self._add_force(actuator, targets):
            self._keep(actuator, targets)

    def _take_passive(self, actuator: Actuator, holder: Mover | Tendon) -> None:
        """An actuator's own armature and damping add to its coordinate's, through the gear."""
        square = actuator.gear[0] * actuator.gear[0]
        for name in {"armature", "damping"} & actuator.item.attributes.keys():
            value, *higher = actuator.item.numbers(name, range(1, 4))
            del actuator.item.attributes[name]
            if any(higher):
                self._lose(label(actuator.item), f"the nonlinear terms of {name!r}")
            if name == "armature" or self._model.options.has("damper"):
                total: Any = {name: getattr(holder.axis, name) + square * value}
                holder.axis = attrs.evolve(holder.axis, **total)

    def _resolve(self, actuator: Actuator, holder: Mover | Tendon) -> None:
        """Puts numbers in place of what MuJoCo derives from the target."""
        item, (b0, b1, b2) = actuator.item, actuator.bias
        if not actuator.is_affine or actuator.gain != -b1:
            return
        terms = [(holder, 1.0)] if isinstance(holder, Mover) else holder.terms
        if b2 > 0 and b1 < 0 and terms:
            inertia = self._model.mobility.inertia([(m, f * actuator.gear[0]) for m, f in terms])
            item.set(biasprm=(b0, b1, -2 * b2 * math.sqrt(abs(b1 * inertia))))
        share = item.number("inheritrange", 0.0)
        item.attributes.pop("inheritrange", None)
        if share and (limits := bounds(holder.part.item, "limited", "range")):
            turns = isinstance(holder, Mover) and holder.kind == "hinge"
            lower, upper = (x * (self._model.compiler.angle if turns else 1) for x in limits)
            middle, reach = (lower + upper) / 2, share * (upper - lower) / 2
            item.set(ctrlrange=(middle - reach, middle + reach))

    def _driven(self, holder: Mover | Tendon, found: Sequence[Actuator]) -> Axis:
        cap = bounds(holder.part.item, "actuatorfrclimited", "actuatorfrcrange")
        drive, effort = actuators.effect(found, cap)
        for actuator in found:
            self._report(actuator)
        servos = [actuator for actuator in found if actuators.is_servo(actuator)]
        limits = [limit for limit in (cap, *(a.force_range for a in servos)) if limit]
        if drive and limits and (servos[1:] or any(low != -high for low, high in limits)):
            self._lose(holder.part.name, "the force ranges of its drive", "made one, about zero")
        name = holder.part.name
        made = [actuators.constant(f"{name} effort", effort).item.attributes]
        made += [actuators.servo(f"{name} drive", drive).item.attributes] if drive else []
        kept = [actuator.data() for actuator in found if actuator.item.attributes not in made]
        extras = as_extras(actuators=kept, actuatorfrcrange=cap)
        return attrs.evolve(holder.axis, drive=drive, effort=effort, extras=extras)

    def _report(self, actuator: Actuator) -> None:
        item = actuator.item
        if not actuator.is_affine or max(actuator.bias[1:]) > 0:
            self._lose(label(item), f"an actuator <{item.tag}> that is no motor or servo", _IDLE)
        elif item.string("dyntype", "none") != "none" or item.number("delay", 0.0):
            self._lose(label(item), "an actuator's lag", "acts at once; kept for writing MJCF")

    def _add_force(self, actuator: Actuator, targets: dict[str, Part]) -> bool:
        """A constant force at a site: in its axes, or in those of a reference that stands still."""
        is_constant = actuator.is_affine and not actuator.gain and not any(actuator.bias[1:])
        site, reference = targets.get("site"), targets.get("refsite")
        if not site or not is_constant or (reference and not reference.link.is_static):
            return False
        body, pose = self._model.site(site)
        axes = reference.link.pose * self._model.site(reference)[1] if reference else pose
        x, y, z, u, v, w = (actuator.steady_force * part for part in actuator.gear)
        name = self._model.force_names(
            actuator.item.string("name", "") or f"actuator{actuator.index}"
        )
        parameters = {"force": axes.turn((x, y, z)), "torque": axes.turn((u, v, w))}
        law = "constant" if reference else "local"
        self._model.forces.append(Force(name, law, [body], parameters, points=[pose.position]))
        return True

    def _keep(self, actuator: Actuator, targets: dict[str, Part]) -> None:
        if not actuator.is_affine or actuator.steady_force or any(actuator.bias):
            self._lose(label(actuator.item), "an actuator on no single coordinate", _IDLE)
        places: dict[str, Any] = {}
        for role, part in targets.items():
            places[role] = {"name": part.name}
            if TARGETS[role] == "site":
                body, pose = self._model.site(part)
                places[role] |= {"body": body, "pose": [pose.position, pose.orientation]}
        self.others.append(actuator.data() | {"on": places})
