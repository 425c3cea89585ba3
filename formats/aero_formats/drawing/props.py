"""The things that a picture shows: shapes, rods, springs, and marks for joints and bare points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from aero_core import Geometry, Joint, Plane, Pose, Scene, Shape
from aero_core.kernels import Floats
from aero_formats.drawing.frames import Frames, turn_from_z
from aero_formats.drawing.looks import Look, look_of
from aero_formats.drawing.surfaces import CUBE, CYLINDER, SPHERE, Size, coil, standardised

GROUND = -1
_MARK = Look((0.25, 0.26, 0.30))
_JOINT = Look((0.95, 0.75, 0.15))
_SPRING = Look((0.45, 0.47, 0.52))
# For each kind of link, its look and its radius in units of `Drawing.stroke`.
_LINKS = {
    "distance": (Look((0.35, 0.37, 0.42)), 1.0),
    "rope": (Look((0.62, 0.48, 0.28)), 0.7),
    "spring": (_SPRING, 4.0),
    "damper": (Look((0.20, 0.40, 0.65)), 1.6),
}
_Z_TO_X = Pose(orientation=(0.5, 0.5, 0.5, 0.5))
_AXLE = CYLINDER, (1.5, 1.5, 14.0)
_JOINT_MARKS: dict[str, tuple[Geometry, Size]] = {
    "hinge": _AXLE,
    "cylindrical": _AXLE,
    "slider": (CUBE, (3.0, 3.0, 14.0)),
}


@attrs.frozen
class Prop:
    """`geometry`, scaled along its axes and posed on the body in `row`."""

    name: str
    kind: Literal["shape", "plane", "joint"]
    geometry: Geometry
    scale: Size
    look: Look
    row: int
    pose: Pose


@attrs.frozen
class Link:
    """`geometry`, which is `length` long along z, stretched between points on two bodies."""

    name: str
    geometry: Geometry
    length: float
    radius: float
    look: Look
    rows: tuple[int, int]
    points: tuple[Size, Size]


class Placement(NamedTuple):
    """Things in the world: their frames, and their scales (..., 3)."""

    frames: Frames
    scale: Floats


class Drawing:
    """What is drawn of a scene.

    Attributes:
        stroke: The radius of a rod, m. All marks are sized by it.
    """

    def __init__(self, scene: Scene) -> None:
        self.start = Frames.of(scene)
        self._rows = {None: GROUND} | {body.name: row for row, body in enumerate(scene.bodies)}
        shapes = [list(_shapes(scene, row)) for row in range(len(scene.bodies))]
        self.props = [prop for own in shapes for prop in own]
        self.stroke = _stroke(self.props, self.start)
        size = (2.5 * self.stroke,) * 3
        self.props += [
            Prop("mark", "shape", SPHERE, size, _MARK, row, Pose())
            for row, own in enumerate(shapes)
            if not own
        ]
        self.props += [self._mark(j) for j in scene.joints if j.type not in (*_LINKS, "free")]
        self.links = list(self._links(scene))
        poses = [(*prop.pose.position, *prop.pose.orientation) for prop in self.props]
        self.poses = Frames.unpacked(np.reshape(poses, (-1, 7)))
        self.scales = np.reshape([prop.scale for prop in self.props], (-1, 3))
        self._owners = np.array([prop.row for prop in self.props])
        self._ends = np.reshape([link.rows for link in self.links], (-1, 2))
        self._points = np.reshape([link.points for link in self.links], (-1, 2, 3))
        self._sizes = np.reshape([(k.radius, k.radius, 1 / k.length) for k in self.links], (-1, 3))

    def place_props(self, bodies: Frames) -> Placement:
        return Placement(bodies.rows(self._owners).carrying(self.poses), self.scales)

    def link_ends(self, bodies: Frames) -> Floats:
        """(links, 2, 3), in the world."""
        return bodies.rows(self._ends).apply(self._points)

    def place_links(self, bodies: Frames) -> Placement:
        ends = self.link_ends(bodies)
        span = ends[:, 1] - ends[:, 0]
        scale = self._sizes.copy()
        scale[:, 2] *= np.linalg.norm(span, axis=1)
        return Placement(Frames(ends.mean(axis=1), turn_from_z(span)), solid(scale))

    def _mark(self, joint: Joint) -> Prop:
        geometry, (x, y, z) = _JOINT_MARKS.get(joint.type, (SPHERE, (2.5, 2.5, 2.5)))
        size = x * self.stroke, y * self.stroke, z * self.stroke
        pose = joint.child_frame * _Z_TO_X
        return Prop(joint.name, "joint", geometry, size, _JOINT, self._rows[joint.child], pose)

    def _links(self, scene: Scene) -> Iterator[Link]:
        for joint in scene.joints:
            if joint.type in ("distance", "rope"):
                points = joint.parent_frame.position, joint.child_frame.position
                yield self._link(joint.name, joint.type, (joint.parent, joint.child), points)
        for force in scene.forces:
            if force.law in ("spring", "damper") and len(force.bodies) == 2:
                (a, b), (p, q) = force.bodies, force.points
                yield self._link(force.name, str(force.law), (a, b), (p, q))

    def _link(
        self, name: str, kind: str, bodies: tuple[str | None, str | None], points: tuple[Size, Size]
    ) -> Link:
        look, strokes = _LINKS[kind]
        rows, radius = (self._rows[bodies[0]], self._rows[bodies[1]]), strokes * self.stroke
        if kind != "spring":
            return Link(name, CYLINDER, 1.0, radius, look, rows, points)
        # The coil of the nearest proportions, so that its wire stays about round.
        span = math.dist(*self.start.rows(rows).apply(points))
        length = 2.0 ** round(math.log2(min(max(span / radius, 4), 256)))
        return Link(name, coil(length), length, radius, look, rows, points)


def solid(scale: ArrayLike) -> Floats:
    """Scales with no zero among them, which would leave a renderer without normals."""
    sizes: Floats = np.asarray(scale, dtype=float)
    least: Floats = np.maximum(1e-6 * sizes.max(axis=-1, keepdims=True), 1e-30)
    return np.maximum(sizes, least)


def _shapes(scene: Scene, row: int) -> Iterator[Prop]:
    body = scene.bodies[row]
    for shape in filter(_has_extent, body.placed_shapes()):
        look = look_of(shape, body, row)
        if look.transparency == 1:  # Such as a collision shape that a visual one stands for.
            continue
        geometry, scale = standardised(shape.geometry)
        if min(scale) == 0:
            x, y, z = solid(scale).tolist()
            scale = x, y, z
        name = shape.name or type(shape.geometry).__name__.lower()
        kind: Literal["plane", "shape"] = "plane" if isinstance(geometry, Plane) else "shape"
        yield Prop(name, kind, geometry, scale, look, row, shape.pose)


def _has_extent(shape: Shape) -> bool:
    return isinstance(shape.geometry, Plane) or 0 < shape.geometry.bounding_radius < math.inf


def _stroke(props: list[Prop], bodies: Frames) -> float:
    """Thin beside the scene as a whole, and beside its usual shape."""
    radii = [p.geometry.bounding_radius * max(p.scale) for p in props if p.kind == "shape"]
    spread = float(np.linalg.norm(np.ptp(bodies.position, axis=0)))
    whole = (spread + 2 * max(radii, default=0.0)) or 1.0
    return min(0.004 * whole, 0.08 * float(np.median(radii))) if radii else 0.004 * whole
