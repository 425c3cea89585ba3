"""Fixed tendons, which sum coordinates, and spatial ones that run straight between two sites."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs

from aero_core import Axis, Coupling, Force, Joint, Pose
from aero_formats.mjcf.names import UNLIMITED, words
from aero_formats.mjcf.reading.document import check_tag
from aero_formats.mjcf.reading.joints import PASSIVE, Mover, passive
from aero_formats.mjcf.reading.links import Part
from aero_formats.mjcf.reading.model import Model

_HELD = PASSIVE | words("springlength actuatorfrclimited actuatorfrcrange")
_IDLE = Axis("length")
_WRAPS = {"fixed": ("joint",), "spatial": ("site", "geom", "pulley")}


@attrs.define(eq=False)
class Tendon:
    """It has `terms` or two `ends`, or neither if it has no equivalent.

    Attributes:
        length: As the file lays the bodies out.
        is_held: Whether an equality has taken its place and its name.
    """

    part: Part
    axis: Axis = _IDLE
    length: float = 0.0
    terms: Sequence[tuple[Mover, float]] = ()
    ends: Sequence[tuple[str | None, Pose]] = ()
    is_held: bool = False

    def between(self, name: str, kind: str, length: float, axes: Sequence[Axis] = ()) -> Joint:
        (parent, first), (child, second) = self.ends if self.ends[1][0] else self.ends[::-1]
        return Joint(
            name,
            kind,
            parent,
            str(child),
            parent_frame=Pose(first.position),
            child_frame=Pose(second.position),
            parameters={"length": length},
            axes=axes,
            collide=True,
        )


def read_tendons(model: Model) -> dict[Part, Tendon]:
    tendons: dict[Part, Tendon] = {}
    index = model.tree.index
    for original in model.document.items("tendon"):
        check_tag(original, _WRAPS, "tendon")
        item = model.defaults.applied(original)
        for wrap in item.children:
            check_tag(wrap, _WRAPS[item.tag], item.tag)
        names = [(w.tag, w.string(w.tag)) for w in item.children if w.tag != "pulley"]
        for suffixes, parts in index.resolved(item, names):
            part = Part(item, model.tree.world, name=f"tendon{len(tendons)}")
            index.add("tendon", part, suffixes)
            with item.blamed():
                tendons[part] = _tendon(model, part, parts)
    return tendons


def _tendon(model: Model, part: Part, parts: Sequence[Part]) -> Tendon:
    item, tendon = part.item, Tendon(part)
    if item.tag == "fixed" and parts:
        factors = [wrap.number("coef") for wrap in item.children]
        tendon.terms = list(zip(model.scalars(parts), factors, strict=True))
        tendon.length = sum(factor * mover.ref for mover, factor in tendon.terms)
        slack = sum(factor * mover.axis.rest for mover, factor in tendon.terms)
    elif [w.tag for w in item.children] == ["site"] * 2 and parts[0].link is not parts[1].link:
        tendon.ends = [model.site(site) for site in parts]
        tendon.length = math.dist(*(_place(model, site, False) for site in parts))
        slack = math.dist(*(_place(model, site, True) for site in parts))
    else:
        model.document.lose(part.name, "a tendon that is not straight between two bodies")
        return tendon
    model.document.drop_others(item, _HELD, part.name)
    fields = passive(item, part.name, model.document, model.options)
    tendon.axis = Axis("length", rest=_rest(model, part, slack, fields["stiffness"]), **fields)
    return tendon


def _place(model: Model, site: Part, relaxed: bool) -> tuple[float, ...]:
    """In the world, with the joints at `ref`, or where their springs are relaxed."""
    point, link = model.tree.pose_of(site).position, site.link
    return (model.relaxed[link] if relaxed else link.pose).apply(point)


def _rest(model: Model, part: Part, slack: float, stiffness: float) -> float:
    lengths = part.item.numbers("springlength", range(1, 3), [-1.0])
    if stiffness and lengths[0] != lengths[-1]:
        model.document.lose(part.name, "a spring's dead band", "closed to its middle")
    if set(lengths) == {-1}:
        return slack if stiffness else 0.0
    return float(lengths[0] + lengths[-1]) / 2


def add_tendon(model: Model, tendon: Tendon) -> None:
    """Call it once actuators and equalities have been read."""
    axis, name = tendon.axis, tendon.part.name
    acts = axis != Axis("length", rest=axis.rest)
    if tendon.terms and (acts or not tendon.is_held):
        terms = model.terms(tendon.terms)
        model.couplings.append(Coupling(model.joint_names(name), terms, value=None, axis=axis))
    elif tendon.ends and acts:
        _add_line(model, tendon)
    elif tendon.ends and not tendon.is_held:
        model.document.lose(name, "a tendon on which nothing acts")


def _add_line(model: Model, tendon: Tendon) -> None:
    axis, name = tendon.axis, tendon.part.name
    if attrs.evolve(axis, stiffness=0, rest=0, damping=0, effort=0) != _IDLE:
        length = UNLIMITED if axis.upper is None else axis.upper
        lower = axis.lower if axis.lower and axis.lower > 0 else None
        axis = attrs.evolve(axis, lower=lower, upper=None)
        axes = [] if axis == _IDLE else [axis]
        model.closers.append(tendon.between(model.joint_names(name), "rope", length, axes))
        return
    laws: dict[str, dict[str, float]] = {"pull": {"force": -axis.effort}} if axis.effort else {}
    if axis.stiffness:
        laws["spring"] = {"length": axis.rest, "stiffness": axis.stiffness, "damping": axis.damping}
    elif axis.damping:
        laws["damper"] = {"damping": axis.damping}
    bodies, points = [body for body, _ in tendon.ends], [pose.position for _, pose in tendon.ends]
    for law, parameters in laws.items():
        model.forces.append(Force(model.force_names(name), law, bodies, parameters, points=points))
