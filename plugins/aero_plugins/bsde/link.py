"""A BSDE joint, and the joint or the force that stands for it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import attrs

from aero_core import Compliance, Force, InputError, Joint, Pose, Reaction
from aero_core.kernels import Quat, Vec3, cross, dot, norm, unit
from aero_plugins.bsde import constants as c
from aero_plugins.bsde.arguments import ZERO, Values, Vector, direction
from aero_plugins.bsde.shapes import AXES, turn_onto
from aero_plugins.bsde.solid import Solid

RIGID_TYPES = {
    c.BSDE_JOINT_BALL: "ball",
    c.BSDE_JOINT_HINGE: "hinge",
    c.BSDE_JOINT_SLIDER: "slider",
    c.BSDE_JOINT_UNIVERSAL: "universal",
    c.BSDE_JOINT_FIXED: "fixed",
}
_ATTENUATIONS = "constant", "linear", "quadratic"
_X_FOR_Y = Quat(0.0, math.sqrt(0.5), math.sqrt(0.5), 0.0)
"""Half a turn that swaps a frame's x and y."""


@attrs.define
class End:
    """One side of a joint. All is in its solid's frame; None is the ground of a loaded scene.

    Attributes:
        rest: Gives the axes that were never written: the world's when the joint was anchored.
        first, second: The axes that were written.
        marks: ORIGIN_1, ORIGIN_2 and ORIGIN_3, by number.
    """

    solid: Solid | None
    anchor: Vector
    rest: Pose
    first: Vector | None = None
    second: Vector | None = None
    marks: dict[int, Vector] = attrs.Factory(dict)

    @property
    def pose(self) -> Pose:
        return self.solid.pose if self.solid else Pose()

    def _towards(self, mark: int) -> Vec3:
        return unit(Vec3(*self.marks.get(mark, self.anchor)) - Vec3(*self.anchor))

    def axis(self, *, crosswise: bool = False) -> Vector:
        """The main axis. On side B of a universal joint it lies `crosswise` to A's."""
        if self.first:
            return self.first
        if crosswise:
            return direction(next(filter(any, self.second_axes())))
        return self._towards(1).parts() if any(self._towards(1)) else self.rest.turn(AXES[0])

    def second_axes(self) -> Iterator[Vector]:
        """Candidates, the best first. Those that nothing defines are zero."""
        yield self.second or ZERO
        yield self._towards(2).parts()
        yield cross(self._towards(3), Vec3(*self.axis())).parts()
        yield from (self.rest.turn(AXES[k]) for k in (1, 0, 2))


def _apart(a: Vector, b: Vector) -> bool:
    return norm(cross(Vec3(*a), Vec3(*b))) > 1e-6


class _OfEnd:
    """An anchor or an axis of one end, as a property in world axes or in the solid's."""

    def __init__(self, side: int, *, is_point: bool, local: bool) -> None:
        self.side, self.is_point, self.local = side, is_point, local

    def __get__(self, link: Link, owner: type) -> Values:
        end = link.ends[self.side]
        pose = Pose() if self.local else end.pose
        return pose.apply(end.anchor) if self.is_point else pose.turn(link.axis(self.side))

    def __set__(self, link: Link, values: Vector) -> None:
        end = link.ends[self.side]
        back = Pose() if self.local else end.pose.inverse()
        if not self.is_point:
            end.first = back.turn(direction(values))
            return
        if not link.anchored:
            link.anchored, link.ends[0].anchor = True, ZERO
        end.anchor = back.apply(values)


class Link:
    """Call `touch` after each change, so that `part` is made anew."""

    origin_a = _OfEnd(0, is_point=True, local=False)
    origin_b = _OfEnd(1, is_point=True, local=False)
    origin_ra = _OfEnd(0, is_point=True, local=True)
    origin_rb = _OfEnd(1, is_point=True, local=True)
    direction_a = _OfEnd(0, is_point=False, local=False)
    direction_b = _OfEnd(1, is_point=False, local=False)
    direction_ra = _OfEnd(0, is_point=False, local=True)
    direction_rb = _OfEnd(1, is_point=False, local=True)

    def __init__(self, name: str, kind: int) -> None:
        self.name, self.kind = name, kind
        self.strength = 1.0 if kind == c.BSDE_JOINT_ELASTIC else 0.0
        self.damping = self.breaking_force = self.breaking_torque = 0.0
        self.radius = self.constant = self.linear = self.quadratic = 0.0
        self.broken = self.anchored = False
        self._ends: tuple[End, End] | None = None
        self._loaded: Joint | None = None
        self._part: Joint | Force | None = None

    @classmethod
    def of_joint(cls, joint: Joint, parent: Solid | None, child: Solid) -> Link:
        kinds = {name: kind for kind, name in RIGID_TYPES.items()}
        link = cls(joint.name, kinds.get(joint.type, c.BSDE_JOINT_OTHER))
        a, b = joint.parent_frame, joint.child_frame
        link._ends = End(parent, a.position, a), End(child, b.position, b)
        link._loaded = link._part = joint
        link.anchored = True
        if joint.compliance:
            link.strength, link.damping = joint.compliance.stiffness, joint.compliance.damping
        return link

    @classmethod
    def of_tether(cls, force: Force, a: Solid | None, b: Solid | None) -> Link:
        link = cls(force.name, c.BSDE_JOINT_ELASTIC)
        link._ends = End(a, force.points[0], Pose()), End(b, force.points[1], Pose())
        link._part, link.anchored = force, True
        for name in ("radius", *_ATTENUATIONS):
            setattr(link, name, force.parameters.get(name, 0.0))
        return link

    def touch(self) -> None:
        self._part = None

    def bind(self, a: Solid, b: Solid) -> None:
        """Until an anchor is written, a rigid joint holds the solids as they stand, at B."""
        if a is b:
            raise InputError(f"a joint cannot bind solid {a.handle} to itself")
        self.anchored, self.broken = self.kind == c.BSDE_JOINT_ELASTIC, False
        anchor = ZERO if self.anchored else a.pose.inverse().apply(b.pose.position)
        self._ends = End(a, anchor, a.pose.inverse()), End(b, ZERO, b.pose.inverse())
        self.touch()

    def release(self, solid: Solid) -> None:
        if any(end.solid is solid for end in self._ends or ()):
            self._ends = None

    @property
    def ends(self) -> tuple[End, End]:
        if self._ends is None:
            raise InputError("the joint has no solids; call bsdeBindJointSolids first")
        return self._ends

    @property
    def acts(self) -> bool:
        solids = [end.solid for end in self._ends or () if end.solid]
        if self.broken or any(solid.hidden for solid in solids):
            return False
        return any(solid.is_free for solid in solids) or bool(solids and self._loaded)

    def axis(self, side: int) -> Vector:
        return self.ends[side].axis(crosswise=side == 1 and self.kind == c.BSDE_JOINT_UNIVERSAL)

    @property
    def origin(self) -> Values:
        return self.origin_a

    @origin.setter
    def origin(self, values: Vector) -> None:
        self.origin_a = self.origin_b = values
        for end in () if self._loaded else self.ends:
            end.rest = end.pose.inverse()

    def _set_origin_123(self, values: Vector) -> None:
        self.origin = values
        for end in self.ends:
            end.marks.clear()

    def _mark(self, number: int, values: Vector) -> None:
        for end in self.ends:
            end.marks[number] = end.pose.inverse().apply(values)

    @property
    def direction(self) -> Values:
        return *self.direction_a, dot(Vec3(*self.direction_a), Vec3(*self.origin_a))

    @direction.setter
    def direction(self, values: Vector) -> None:
        self.direction_a = values
        if self.kind != c.BSDE_JOINT_UNIVERSAL:
            self.direction_b = values

    def _set_direction_1(self, values: Vector) -> None:
        for end in self.ends:
            end.second = end.pose.inverse().turn(direction(values))
        if self.kind == c.BSDE_JOINT_UNIVERSAL:
            self.direction_b = values

    origin_123 = property(fset=_set_origin_123)
    origin_1 = property(fset=lambda self, values: self._mark(1, values))
    origin_2 = property(fset=lambda self, values: self._mark(2, values))
    origin_3 = property(fset=lambda self, values: self._mark(3, values))
    direction_1 = property(fset=_set_direction_1)

    @property
    def frequency(self) -> float:
        """Roughly how fast an elastic joint swings, rad/s: √(f'(d) Σ 1/m) at d = radius + 1 m."""
        if self.kind != c.BSDE_JOINT_ELASTIC or not self.acts:
            return 0.0
        slope = self.strength * (2 * abs(self.quadratic) * (self.radius + 1) + abs(self.linear))
        solids = [end.solid for end in self.ends if end.solid and end.solid.is_free]
        return math.sqrt(slope * sum(1 / solid.mass for solid in solids if solid.mass))

    @property
    def can_break(self) -> bool:
        return self.breaking_force > 0 or self.breaking_torque > 0

    def bear(self, load: Reaction) -> None:
        limits = (self.breaking_force, load.force), (self.breaking_torque, load.torque)
        self.broken = any(0 < limit < math.hypot(*found) for limit, found in limits)

    def part(self) -> Joint | Force:
        """It is the same object until the joint changes."""
        if self._part is None:
            self._part = self._tether() if self.kind == c.BSDE_JOINT_ELASTIC else self._joint()
        return self._part

    def _names(self) -> list[Any]:
        return [end.solid.name if end.solid else None for end in self.ends]

    def _tether(self) -> Force:
        parameters = {name: self.strength * getattr(self, name) for name in _ATTENUATIONS}
        parameters["radius"] = self.radius
        points = [end.anchor for end in self.ends]
        return Force(self.name, "tether", self._names(), parameters, points=points)

    def _joint(self) -> Joint:
        (parent, child), (on_parent, on_child) = self._names(), self._frames()
        return attrs.evolve(
            self._loaded or Joint(self.name, RIGID_TYPES[self.kind], parent, child, collide=True),
            parent=parent,
            child=child,
            parent_frame=on_parent,
            child_frame=on_child,
            compliance=Compliance(self.strength, self.damping) if self.strength else None,
        )

    def _frames(self) -> tuple[Pose, Pose]:
        """x is the main axis. A universal joint keeps A's x square to B's y."""
        (a, b), x, other = self.ends, self.axis(0), self.axis(1)
        if self.kind == c.BSDE_JOINT_UNIVERSAL:
            y = next(y for y in a.second_axes() if _apart(x, y))
            across = next(v for v in map(b.rest.turn, AXES) if _apart(other, v))
            turn = Quat(*turn_onto(other, across)) * _X_FOR_Y
            return Pose(a.anchor, turn_onto(x, y)), Pose(b.anchor, turn.parts())
        pairs = zip(a.second_axes(), b.second_axes(), strict=True)
        y, across = next(pair for pair in pairs if _apart(x, pair[0]) and _apart(other, pair[1]))
        return Pose(a.anchor, turn_onto(x, y)), Pose(b.anchor, turn_onto(other, across))
