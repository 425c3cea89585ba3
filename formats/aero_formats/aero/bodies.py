"""Reads bodies, composed ones included."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from aero_core import Appearance, Body, Box, Cylinder, Geometry, Plane, Pose, Shape, Sphere
from aero_core.errors import FileError, InputError
from aero_core.formats import Report
from aero_formats.aero.materials import Table
from aero_formats.aero.records import KEY, LARGEST_LONG, NO_TURN, ORIGIN, Record

# Turns that take z to each axis. Made of halves, they are exact in floating point.
Z_TO = {
    "x": Pose(ORIGIN, (0.5, 0.5, 0.5, 0.5)),
    "y": Pose(ORIGIN, (0.5, -0.5, -0.5, -0.5)),
    "z": Pose(),
    "-x": Pose(ORIGIN, (0.5, 0.5, -0.5, -0.5)),
    "-y": Pose(ORIGIN, (0.5, 0.5, -0.5, 0.5)),
    "-z": Pose(ORIGIN, (0.0, 1.0, 0.0, 0.0)),
}
SOLIDS = ("sphere", "box", "cylinder")
_TYPES = (*SOLIDS, "plane", "nail", "mpoint", "point", "composed")
LOCAL_POSE = "in body:"
"""Starts the comment that gives a part's pose in its body to the last bit."""
ROUNDING = 1e-12


@attrs.frozen
class Conventions:
    """How a cylinder and a plane lie in their body's frame."""

    cylinder: Pose
    plane: Pose

    @classmethod
    def of(cls, cylinder_axis: str, plane_normal: str) -> Conventions:
        return cls(_turn("cylinder_axis", cylinder_axis), _turn("plane_normal", plane_normal))


def _turn(option: str, axis: str) -> Pose:
    turn = Z_TO.get(str(axis).lower().removeprefix("+"))
    if turn is None:
        raise InputError(f"{option} must be one of {', '.join(Z_TO)}, not {axis!r}")
    return turn


def _flags(record: Record) -> str:
    flags = ""
    while record.has_more:
        word = record.word("")
        if word.lower().strip("-gmk"):
            raise record.expected("flags from g, m and k, such as -gk", word)
        flags += word.lower()
    return flags


BODY_LINES: dict[str, Callable[[Record], Any]] = {
    "m": lambda record: record.size("the mass"),
    "p": lambda record: record.vector("the position"),
    "v": lambda record: record.vector("the velocity"),
    "a": lambda record: record.vector("the acceleration"),
    "q": Record.orientation,
    "w": lambda record: record.vector("the angular velocity"),
    "u": lambda record: record.vector("the angular acceleration"),
    "c": Record.colour,
    "n": Record.surface,
    "b": _flags,
    "i": lambda record: record.whole("the id", LARGEST_LONG),
}
PART_LINES = frozenset("mpqc")
_EXTRAS = {"a": "acceleration", "u": "angular_acceleration", "i": "id"}
_SHAPELESS_EXTRAS = _EXTRAS | {"c": "colour", "n": "surface"}
_MOTIONS = {"nail": "fixed", "plane": "fixed", "point": "kinematic"}


def is_point_mass(shape: Shape) -> bool:
    """Whether a part only carries mass. It touches nothing, so the scene holds it as visual."""
    return isinstance(shape.geometry, Sphere) and not shape.geometry.radius and bool(shape.mass)


def weighed(parts: Sequence[Shape], **fields: Any) -> Body:
    """A body with the mass, centre and inertia that AERO gives to these parts."""
    solid = [attrs.evolve(p, role="solid") if is_point_mass(p) else p for p in parts]
    return Body("composed", solid, **fields)


def rounding_of(shapes: Sequence[Shape]) -> float:
    """The distance within which points computed from these shapes count as the same."""
    reaches = (math.hypot(*s.pose.position) + s.geometry.bounding_radius for s in shapes)
    return ROUNDING * max(reaches, default=0.0)


class Draft:
    """A `K` or `E` record, with the values of the lines under it by letter."""

    def __init__(self, record: Record, table: Table, conventions: Conventions) -> None:
        self.record = record
        self.values: dict[str, Any] = {}
        self.parts: list[Draft] = []
        is_part = record.key == "E"
        self.kind = record.keyword("a body type", SOLIDS if is_part else _TYPES)
        geometry = _read_geometry(self.kind, record)
        self._solid = geometry and (geometry, table.take(record))
        self._turn = getattr(conventions, self.kind, Z_TO["z"])
        record.end()

    def add(self, record: Record) -> None:
        if record.key in self.values:
            raise record.error(f"duplicate {record.key!r} for the body at line {self.record.line}")
        self.values[record.key] = BODY_LINES[record.key](record)
        record.end()

    def body(self, name: str, report: Report) -> Body:
        values = self.values
        flags = values.get("b", "")
        kept = _EXTRAS if self._solid or self.parts else _SHAPELESS_EXTRAS
        extras = {extra: values[letter] for letter, extra in kept.items() if letter in values}
        mass = {"mass": values["m"]} if "m" in values else {}
        fields = mass | {
            "position": values.get("p", ORIGIN),
            "orientation": values.get("q", NO_TURN),
        }
        with self.record.blamed():
            if self.kind == "composed":
                fields |= self._composed(mass, report)
            elif self._solid:
                fields["shapes"] = [self._shape(self._turn, values)]
            return Body(
                name,
                velocity=values.get("v", ORIGIN),
                angular_velocity=values.get("w", ORIGIN),
                motion=_MOTIONS.get(self.kind, "kinematic" if "m" in flags else "dynamic"),  # type: ignore[arg-type]
                gravity="g" not in flags,
                collides="k" not in flags,
                extras=extras and {KEY: extras},
                **fields,
            )

    def _shape(self, pose: Pose, looks: dict[str, Any], mass: float | None = None) -> Shape:
        assert self._solid
        geometry, material = self._solid
        look = None
        if "c" in looks or "n" in looks:
            usual = material.appearance or Appearance()
            surface = looks.get("n", (usual.transparency, usual.reflection, usual.roughness))
            look = Appearance(looks.get("c", usual.colour), *surface)
        return Shape(geometry, material, pose=pose, mass=mass, appearance=look)

    def _pose(self) -> Pose:
        return Pose(self.values.get("p", ORIGIN), self.values.get("q", NO_TURN))

    def _composed(self, mass: dict[str, Any], report: Report) -> dict[str, Any]:
        """The fields that the parts decide, in a frame at their centre of gravity."""
        if not self.parts:
            cause = "a composed body needs at least one part, an E record"
            raise FileError(self.record.path, cause, self.record.line)
        in_world = [
            part._shape(part._pose() * part._turn, self.values | part.values, part.values.get("m"))
            for part in self.parts
        ]
        stated, centre = self._pose(), weighed(in_world).com
        slack, miss = rounding_of(in_world), math.dist(stated.position, centre)
        frame = stated if miss <= slack else Pose(centre, stated.orientation)
        if "p" in self.values and miss > 1e6 * slack:
            report.notice(
                f"{self.record.path}:{self.record.line}: {self.record.key} stands at its parts' "
                f"centre of gravity, {miss:.3g} m from its own p, which is ignored"
            )
        shapes = [
            attrs.evolve(
                shape,
                pose=_local_pose(frame, shape.pose, part.record.comment, slack),
                role="visual" if is_point_mass(shape) else "solid",
            )
            for part, shape in zip(self.parts, in_world, strict=True)
        ]
        shapes = _centred(shapes)
        whole = weighed(shapes, com=ORIGIN, **mass)
        return {
            "shapes": shapes,
            "position": frame.position,
            "mass": whole.mass,
            "com": ORIGIN,
            "inertia": whole.inertia,
        }


def _read_geometry(kind: str, record: Record) -> Geometry | None:
    if kind == "sphere":
        return Sphere(record.size("the radius"))
    if kind == "box":
        return Box((record.size("the size"), record.size("the size"), record.size("the size")))
    if kind == "cylinder":
        return Cylinder(record.size("the radius"), record.size("the height"))
    return Plane() if kind == "plane" else None


def _centred(parts: list[Shape]) -> list[Shape]:
    """Far from the world's origin, the centre that was found there is off by its rounding."""
    centre = weighed(parts).com
    if math.hypot(*centre) <= rounding_of(parts):
        return parts
    back = Pose(centre).inverse()
    return [attrs.evolve(part, pose=back * part.pose) for part in parts]


def _local_pose(frame: Pose, in_world: Pose, comment: str, slack: float) -> Pose:
    """A part's pose in its body's frame.

    The way through world axes rounds, so our writer notes the pose in a comment. That counts
    only where it differs from the part's own lines by no more than such rounding.
    """
    label, _, numbers = comment.partition(LOCAL_POSE)
    if numbers and not label.strip():
        try:
            x, y, z, w, i, j, k = map(float, numbers.split())
            noted = Pose((x, y, z), (w, i, j, k))
            placed = frame * noted
        except ValueError:
            pass  # It is somebody's ordinary comment.
        else:
            if (
                math.dist(placed.position, in_world.position) <= slack
                and math.dist(placed.orientation, in_world.orientation) <= ROUNDING
            ):
                return noted
    return frame.inverse() * in_world
