"""Configurations, and what they mean for a scene."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from aero_core import Compliance, Force, Scene, Settings
from aero_core.formats import Report
from aero_formats.aero.records import KEY
from aero_formats.aero.sections import Section
from aero_formats.common.numbers import spelled

Entries = dict[str, tuple[Any, ...]]
"""The values of each line, by its letter. A line's Y or N comes first, as a bool."""

# For each letter: what its Y or N switches, if it has one, and what its numbers are.
_LINES: dict[str, tuple[str, tuple[str, ...]]] = {
    "h": ("", ("the step", "the shortest step", "the longest step")),
    "e": ("error control", ("the tolerance",)),
    "k": ("collisions", ("the collision step",)),
    "b": ("", ("the resting speed", "the penetration depth")),
    "u": ("", ("the sliding speed", "the rolling speed")),
    "g": ("random gravity", ("the percentage",)),
    "r": ("", ("the rods' stiffness", "the rods' damping")),
    "j": ("", ("the joints' stiffness", "the joints' damping")),
    "m": ("", ("the least stretch",)),
    "q": ("", ("the diagonal depth",)),
    "s": ("spring impact", ()),
    "a": ("air drag", ("a sphere's cw", "a box's cw", "a cylinder's cw")),
}
_STEPS = ("dt", "min_dt", "max_dt")
THRESHOLDS = {"b": ("bounce_speed", "overlap"), "u": ("stick_speed", "roll_speed")}
COMPLIANT = {"r": "distance", "j": "ball"}
DRAG_SHAPES = ("sphere", "box", "cylinder")


def read_entries(sections: Sequence[Section], report: Report) -> Entries:
    """A later configuration overrides an earlier one, line by line."""
    entries: Entries = {}
    for section in sections:
        rest = section.records()
        next(rest).end()
        lines: dict[str, int] = {}
        for record in rest:
            if record.key not in _LINES:
                raise record.expected(f"a setting ({' '.join(_LINES)}) or Q", record.key)
            if (first := lines.setdefault(record.key, record.line)) != record.line:
                raise record.error(f"duplicate {record.key!r}; the first is at line {first}")
            switch, numbers = _LINES[record.key]
            values = [record.switch(switch) if switch else record.size(numbers[0])]
            values += [record.size(what) for what in numbers[not switch :] if record.has_more]
            record.end()
            if record.key == "h" and len(values) == 3 and 0 < values[2] < values[1]:
                raise record.error("the shortest step is longer than the longest")
            if record.key in "mq":
                place = f"{section.path}:{record.line}"
                report.notice(f"{place}: the setting {record.key!r} is kept, but has no effect")
            entries[record.key] = tuple(values)
    return entries


def _take_settings(entries: Entries) -> Settings:
    """Zero leaves a step or a tolerance open."""
    values = {name: step or None for name, step in zip(_STEPS, entries.pop("h", ()), strict=False)}
    if on := _take_if_on(entries, "e", 1):
        values |= {"integrator": "rk45", "tolerance": on[0] or None}
    if "k" in entries:
        collisions, step, *_ = *entries.pop("k"), 0.0
        values |= {"collisions": collisions, "contact_dt": step or None}
    for letter, names in THRESHOLDS.items():
        values |= dict(zip(names, entries.pop(letter, ()), strict=False))
    if "s" in entries:
        values["contact"] = "compliant" if entries.pop("s")[0] else "rigid"
    return Settings(**values)


def _take_if_on(entries: Entries, letter: str, count: int) -> tuple[float, ...]:
    """The numbers of a line that says Y, filled up with zeros; else none."""
    if not entries.get(letter, (False,))[0]:
        return ()
    return (entries.pop(letter)[1:] + (0.0,) * count)[:count]


def configured(scene: Scene, entries: Entries, seed: int, extras: dict[str, Any]) -> Scene:
    """`scene` under a configuration. What has no effect on it joins the format's `extras`."""
    entries, extras = dict(entries), dict(extras)
    settings, forces, joints = _take_settings(entries), list(scene.forces), scene.joints
    if cw := _take_if_on(entries, "a", 3):
        forces.append(Force("drag", "drag", (), dict(zip(DRAG_SHAPES, cw, strict=True))))
    if percent := _take_if_on(entries, "g", 1):
        parameters = {"percent": percent[0], "seed": seed}
        forces.append(Force("random-gravity", "random-gravity", (), parameters))
    elif seed:
        extras["seed"] = seed
    for letter, kind in COMPLIANT.items():
        # A stiffness of zero would cut the links; like any omitted value, it says nothing.
        if entries.get(letter, (0,))[0] and any(joint.type == kind for joint in joints):
            soft = Compliance(*entries.pop(letter))
            joints = [attrs.evolve(j, compliance=soft) if j.type == kind else j for j in joints]
    if entries:
        extras["configuration"] = entries
    return attrs.evolve(
        scene, joints=joints, forces=forces, settings=settings, extras=extras and {KEY: extras}
    )


def _entries_of(scene: Scene) -> Entries:
    """The inverse of `configured`, for a scene that AERO holds."""
    entries: Entries = dict(scene.extras.get(KEY, {}).get("configuration", {}))
    settings = scene.settings
    steps = tuple(getattr(settings, name) or 0.0 for name in _STEPS)
    if any(steps):
        entries["h"] = steps
    if settings.integrator:
        entries["e"] = True, settings.tolerance or 0.0
    if settings.collisions is not None or settings.contact_dt:
        entries["k"] = settings.collisions is not False, settings.contact_dt or 0.0
    if settings.contact:
        entries["s"] = (settings.contact == "compliant",)
    for letter, names in THRESHOLDS.items():
        if stated := [value for name in names if (value := getattr(settings, name)) is not None]:
            entries[letter] = tuple(stated)
    for letter, kind in COMPLIANT.items():
        joint = next((joint for joint in scene.joints if joint.type == kind), None)
        if joint and joint.compliance:
            entries[letter] = joint.compliance.stiffness, joint.compliance.damping
        elif joint and entries.get(letter, (0,))[0]:
            del entries[letter]
    for force in scene.forces:
        if force.law == "drag":
            entries["a"] = True, *(force.parameters[shape] for shape in DRAG_SHAPES)
        elif force.law == "random-gravity":
            entries["g"] = True, force.parameters["percent"]
    return entries


def configuration_lines(scene: Scene) -> Iterator[str]:
    entries = _entries_of(scene)
    if not entries:
        return
    yield "P"
    for letter, (switch, _) in _LINES.items():
        if values := entries.get(letter):
            words = ["NY"[values[0]], spelled(values[1:])] if switch else [spelled(values)]
            yield " ".join([letter, *words]).rstrip()
    yield "Q"
