"""Prints worlds and sequences."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np

from aero_core import Body, Box, Cylinder, Force, Joint, Pose, Sample, Scene, Shape, Sphere
from aero_core.formats import Report, RunWriter
from aero_core.kernels import Floats
from aero_formats.aero.bodies import LOCAL_POSE, Z_TO, is_point_mass
from aero_formats.aero.configuration import configuration_lines
from aero_formats.aero.fitting import fitted
from aero_formats.aero.fitting.looks import shared_surface
from aero_formats.aero.materials import colour_text, table_lines
from aero_formats.aero.motion import Frames, Motion
from aero_formats.aero.records import FOR_EVER, KEY, NO_TURN, ORIGIN, inverse
from aero_formats.aero.state import FORCE_LAWS, LINK_PARAMETERS
from aero_formats.common.numbers import spelled

_FORCE_WORDS = {law: word for word, law in FORCE_LAWS.items()}
_SHAPELESS = {"fixed": "nail", "kinematic": "point", "dynamic": "mpoint"}
_WIDTHS = {"p": 3, "q": 4, "v": 3, "w": 3, "a": 3, "u": 3}
_BLANK = "\0"  # Stands for a number that each sample fills in. No name can hold it.


def _put(stream: BinaryIO, lines: Iterable[str]) -> None:
    stream.writelines(f"{line}\n".encode() for line in lines)


def _tables(scene: Scene) -> list[str]:
    capacity = scene.extras.get(KEY, {}).get("capacity", 0)
    return [*table_lines(scene.materials, capacity), *configuration_lines(scene)]


def _is_composed(body: Body) -> bool:
    if len(body.shapes) != 1:
        return bool(body.shapes)
    shape = body.shapes[0]
    return body.motion != "fixed" and (shape.mass is not None or shape.pose != Z_TO["z"])


def _solid(shape: Shape) -> str:
    match shape.geometry:
        case Sphere(radius=radius):
            geometry = f"sphere {spelled([radius])}"
        case Box(size=size):
            geometry = f"box {spelled(size)}"
        case Cylinder(radius=radius, height=height):
            geometry = f"cylinder {spelled([radius, height])}"
        case _:
            geometry = "plane"
    return f"{geometry} {shape.material.name}"


def _stated(values: dict[str, Sequence[float] | None]) -> Iterator[str]:
    """A line for each value that is not what leaving it out means."""
    for letter, value in values.items():
        if value is not None and (letter in "au" or value not in (ORIGIN, NO_TURN)):
            yield f"  {letter} {spelled(value)}"


def _pose_lines(pose: Pose) -> Iterator[str]:
    return _stated({"p": pose.position, "q": inverse(pose.orientation)})


def _motion_lines(body: Body) -> Iterator[str]:
    extras = body.extras.get(KEY, {})
    yield from _pose_lines(body.pose)
    yield from _stated({"v": body.velocity, "w": body.angular_velocity})
    yield from _stated({"a": extras.get("acceleration"), "u": extras.get("angular_acceleration")})


def _blank_lines(letters: str) -> list[str]:
    return [f"  {letter}" + f" {_BLANK}" * _WIDTHS[letter] for letter in letters]


def _colour_lines(shape: Shape) -> Iterator[str]:
    if shape.appearance and shape.appearance.colour:
        yield f"  c {colour_text(shape.appearance.colour)}"


def _property_lines(body: Body) -> Iterator[str]:
    extras = body.extras.get(KEY, {})
    masses = [s.mass or 0.0 if is_point_mass(s) else s.effective_mass for s in body.shapes]
    if body.mass != sum(masses):
        yield f"  m {spelled([body.mass])}"
    if "colour" in extras:
        yield f"  c {colour_text(extras['colour'])}"
    if surface := shared_surface(body.shapes) or extras.get("surface"):
        yield f"  n {spelled(surface)}"
    is_driven = body.motion == "kinematic" and bool(body.shapes)
    if flags := "g" * (not body.gravity) + "m" * is_driven + "k" * (not body.collides):
        yield f"  b -{flags}"
    if "id" in extras:
        yield f"  i {extras['id']}"


def _body_lines(body: Body, blanks: str) -> Iterator[str]:
    """With `blanks`, the lines of those letters, and the parts' poses, are left to be filled."""
    composed = _is_composed(body)
    if not body.shapes:
        yield f"{body.name} {_SHAPELESS[body.motion]}"
    else:
        yield f"{body.name} {'composed' if composed else _solid(body.shapes[0])}"
    yield from _blank_lines(blanks) or _motion_lines(body)
    yield from _property_lines(body)
    if not composed:
        yield from (line for shape in body.shapes for line in _colour_lines(shape))
        return
    for shape in body.shapes:
        local = spelled((*shape.pose.position, *shape.pose.orientation))
        yield f"E {_solid(shape)}  # {LOCAL_POSE} {local}"
        if shape.mass is not None:
            yield f"  m {spelled([shape.mass])}"
        yield from _blank_lines("pq") if blanks else _pose_lines(body.pose * shape.pose)
        yield from _colour_lines(shape)
    yield "X"


def _link_lines(link: Joint | Force) -> Iterator[str]:
    if isinstance(link, Joint):
        kind = "rod" if link.type == "distance" else "joint"
        first, second = link.parent, link.child
        a, b = link.parent_frame.position, link.child_frame.position
    else:
        kind, (first, second), (a, b) = str(link.law), link.bodies, link.points  # type: ignore[assignment]
    numbers = spelled(link.parameters[name] for name in LINK_PARAMETERS[kind])
    yield f"{link.name} {first} {second} {kind} {numbers}".rstrip()
    yield from (f"  {letter} {spelled(at)}" for letter, at in (("a", a), ("b", b)) if at != ORIGIN)


def _force_line(force: Force) -> str:
    places = [
        f"{body}" if point == ORIGIN else f"{body} {spelled(point)}"
        for body, point in zip(force.bodies, force.points, strict=True)
    ]
    start = -FOR_EVER if force.start is None else force.start
    stop = FOR_EVER if force.stop is None else force.stop
    strength = spelled(np.atleast_1d(force.parameters["force"]))
    word = _FORCE_WORDS[str(force.law)]
    return " ".join(["F", spelled([start, stop]), places[0], word, strength, *places[1:]])


def _state_lines(scene: Scene, blanks: str = "") -> Iterator[str]:
    yield "Z"
    if blanks or scene.time:
        yield f"t {_BLANK if blanks else spelled([scene.time])}"
    if scene.gravity != ORIGIN:
        yield f"g {spelled(scene.gravity)}"
    seeds = [force.parameters["seed"] for force in scene.forces if force.law == "random-gravity"]
    if seed := seeds[0] if seeds else scene.extras.get(KEY, {}).get("seed"):
        yield f"s {seed}"
    for body in scene.bodies:
        yield from _body_lines(body, blanks)
    springs = [force for force in scene.forces if force.law in LINK_PARAMETERS]
    links: list[Sequence[Joint | Force]] = [scene.joints, springs]
    for link in heapq.merge(*links, key=lambda link: int(link.name[1:])):
        yield from _link_lines(link)
    yield from (_force_line(force) for force in scene.forces if force.law in _FORCE_WORDS)
    yield "Q"


def write_world(scene: Scene, stream: BinaryIO, report: Report) -> None:
    """A scene that is nothing but materials or settings becomes a bare table or configuration."""
    held, _ = fitted(scene, report)
    tables, state = _tables(held), list(_state_lines(held))
    _put(stream, tables if tables and state == ["Z", "Q"] else ["W", *tables, *state])


class SequenceWriter(RunWriter):
    """Prints a state's text once, with blanks for what moves, and fills it in for each sample."""

    needs_accelerations = True
    opening: tuple[str, ...] = ("X",)
    closing: tuple[str, ...] = ("Y",)

    def __init__(self, scene: Scene, stream: BinaryIO, report: Report) -> None:
        self._scene, frames = fitted(scene, report)
        self._stream = stream
        self._templates: dict[str, str] = {}
        self._frames = Frames(frames)
        bodies = self._scene.bodies
        composed = [(row, body) for row, body in enumerate(bodies) if _is_composed(body)]
        parts = [(row, shape.pose) for row, body in composed for shape in body.shapes]
        self._parts = Frames(parts)
        self._part_rows = np.array([row for row, _ in parts], int)
        _put(stream, ["W", *_tables(self._scene), *self.opening])

    def _template(self, letters: str) -> str:
        if letters not in self._templates:
            text = "\n".join(_state_lines(self._scene, letters)) + "\n"
            self._templates[letters] = text.replace("%", "%%").replace(_BLANK, "%s")
        return self._templates[letters]

    def _numbers(self, bodies: Motion, letters: str) -> Floats:
        """In the order of the file: each body's lines, and then those of its parts."""
        own, parts = bodies.columns(letters), self._parts.moved(bodies).columns("pq")
        places = np.repeat((self._part_rows + 1) * own.shape[1], parts.shape[1])
        return np.insert(own.ravel(), places, parts.ravel())

    def write(self, sample: Sample) -> None:
        letters = "pqvw" if sample.acceleration is None else "pqvwau"
        numbers = self._numbers(self._frames.moved(Motion.of(sample)), letters)
        words = spelled([sample.time, *numbers.tolist()]).split()
        self._stream.write((self._template(letters) % tuple(words)).encode())

    def finish(self) -> None:
        if not self._templates:  # A sequence needs a state: the scene's own.
            _put(self._stream, _state_lines(self._scene))
        _put(self._stream, self.closing)


class LastState(SequenceWriter):
    """Keeps only where a run ends, as a world."""

    opening = closing = ()
    _last: Sample | None = None

    def write(self, sample: Sample) -> None:
        self._last = sample

    def finish(self) -> None:
        if self._last:
            super().write(self._last)
        super().finish()
