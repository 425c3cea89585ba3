"""The spanning tree's kinematics: from joint coordinates to the poses and twists of bodies.

Each body that can move is a link, which hangs on its inner body by some moves. A root hangs on
the ground by three slides and a ball. All vectors are in world axes, and each link's are taken
at its own centre of mass, so that no digits are lost far from the origin.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from aero_core import Drive, Pose
from aero_core.kernels import (
    ZERO,
    Floats,
    Ints,
    Quat,
    Quats,
    Record,
    Table,
    Vec3,
    Vec3s,
    as_quats,
    conjugate,
    cos,
    cross,
    dot,
    each,
    kernel,
    matrix_of,
    rotate,
    sin,
    slot,
)
from aero_core.plugin import Bodies, Model, Move

SLIDE, TURN, BALL = range(3)
_KINDS = {"slide": SLIDE, "turn": TURN, "ball": BALL}
_ROOT_SLIDES = [Move("slide", (x, y, z)) for x, y, z in np.eye(3).tolist()]


class Links(Table):
    """Inner links come before outer ones."""

    inner: Ints
    outer: Ints
    inner_point: Vec3s
    inner_frame: Quats
    outer_point: Vec3s
    outer_frame: Quats
    first_move: Ints
    last_move: Ints
    first_freedom: Ints
    last_freedom: Ints
    offset: Vec3s
    """From the inner centre of mass to the outer."""


class Moves(Table):
    kind: Ints
    axis: Vec3s
    place: Ints
    """Among the numbers of q, or for a ball among its quaternions."""
    freedom: Ints
    """In v. A ball has three: its angular velocity in the turned frame."""


class Freedoms(Table):
    """For each entry of v, the twist S of the outer body at unit speed."""

    linear: Vec3s
    angular: Vec3s
    armature: Floats
    damping: Floats
    stiffness: Floats
    """With the gains of a drive."""
    axis: Ints
    """Its row of `Axes`, or -1."""
    driven: Ints
    """0 if no force changes its speed."""


@attrs.frozen
class Plan:
    """One link. A root has no joint."""

    joint: int | None
    inner: int
    outer: int
    frames: tuple[Pose, Pose]
    moves: Sequence[Move]


def plans_of(model: Model) -> list[Plan]:
    hanging = {edge.outer for edge in model.tree}
    plans = []
    for row, body in enumerate(model.members):
        if body.motion != "fixed" and row not in hanging:
            moves = _ROOT_SLIDES * body.translates + [Move("ball")] * body.rotates
            plans.append(Plan(None, model.ground, row, (Pose(), Pose()), moves))
    for edge in model.tree:
        moves, (parent, child) = (
            list(model.equations[edge.joint].moves or ()),
            model.joint_frames[edge.joint],
        )
        if edge.reversed:
            moves = [attrs.evolve(move, axis=(-Vec3(*move.axis)).parts()) for move in moves[::-1]]
            parent, child = child, parent
        plans.append(Plan(edge.joint, edge.inner, edge.outer, (parent, child), moves))
    return plans


class Tree(Record):
    bodies: Bodies
    links: Links
    moves: Moves
    freedoms: Freedoms
    link_of: Ints
    """For each body; -1 for one that is fixed."""
    numbers: int
    """How many entries of q come before the quaternions. The last is spare, so q is never empty."""
    number_freedom: Ints
    ball_freedom: Ints
    bias: Vec3s
    spin_bias: Vec3s
    """Each body's acceleration when v' = 0."""
    force: Vec3s
    torque: Vec3s
    """After `accumulate`: the sums over each body and all that hang on it."""

    def __init__(self, model: Model) -> None:
        self.bodies, self.plans = model.bodies, plans_of(model)
        listed = [(plan, move) for plan in self.plans for move in plan.moves]
        self.moves = moves = Moves(len(listed))
        moves.kind[:] = [_KINDS[move.kind] for _, move in listed]
        moves.axis = Vec3s([move.axis for _, move in listed])
        is_ball = moves.kind == BALL
        freedom = np.cumsum([0, *(1 + 2 * is_ball)])
        moves.freedom[:] = freedom[:-1]
        moves.place[:] = np.where(is_ball, np.cumsum(is_ball), np.cumsum(~is_ball)) - 1
        self.number_freedom, self.ball_freedom = moves.freedom[~is_ball], moves.freedom[is_ball]
        self.numbers = len(self.number_freedom) + 1
        self._fill_links(freedom)
        self.link_of = np.full(model.bodies.count, -1)
        self.link_of[self.links.outer] = np.arange(self.links.count)
        self.freedoms = Freedoms(int(freedom[-1]))
        for (plan, move), at in zip(listed, freedom.tolist(), strict=False):
            directions = ("rx", "ry", "rz") if move.kind == "ball" else (move.direction,)
            axes = () if plan.joint is None else model.joints[plan.joint].axes
            rows = (
                {} if plan.joint is None else model.assembly.axes_of[model.joints[plan.joint].name]
            )
            for k, direction in enumerate(directions):
                self.freedoms.driven[at + k] = model.members[plan.outer].motion == "dynamic"
                self.freedoms.axis[at + k] = rows.get(direction, -1)
                for axis in (axis for axis in axes if axis.direction == direction):
                    drive = axis.drive or Drive("position")
                    self.freedoms.armature[at + k] = axis.armature
                    self.freedoms.damping[at + k] = axis.damping + drive.damping
                    self.freedoms.stiffness[at + k] = axis.stiffness + drive.stiffness
        self.bias, self.spin_bias, self.force, self.torque = (
            Vec3s.zeros(model.bodies.count) for _ in range(4)
        )

    def _fill_links(self, freedom: Ints) -> None:
        self.links = links = Links(len(self.plans))
        links.inner[:], links.outer[:] = (
            [getattr(p, end) for p in self.plans] for end in ("inner", "outer")
        )
        links.inner_point, links.outer_point = (
            Vec3s([p.frames[k].position for p in self.plans]) for k in (0, 1)
        )
        links.inner_frame, links.outer_frame = (
            Quats([p.frames[k].orientation for p in self.plans]) for k in (0, 1)
        )
        first = np.cumsum([0, *(len(plan.moves) for plan in self.plans)])
        links.first_move[:], links.last_move[:] = first[:-1], first[1:]
        links.first_freedom[:], links.last_freedom[:] = freedom[first[:-1]], freedom[first[1:]]

    @slot
    @kernel
    def set_poses(self, q: Floats) -> None:
        bodies, links, moves, freedoms = self.bodies, self.links, self.moves, self.freedoms
        balls = as_quats(q[self.numbers : len(q)])
        for link in range(links.count):
            inner, outer = links.inner[link], links.outer[link]
            point = bodies.lever(inner, links.inner_point[link])  # From the inner centre of mass.
            frame = bodies.orientation[inner] * links.inner_frame[link]
            for move in range(links.first_move[link], links.last_move[link]):
                at, axis = moves.freedom[move], moves.axis[move]
                if moves.kind[move] == BALL:
                    frame = frame * balls[moves.place[move]]
                    for k in range(3):
                        self.turn_about(at + k, matrix_of(frame)[k], point)
                elif moves.kind[move] == TURN:
                    self.turn_about(at, rotate(frame, axis), point)
                    half = 0.5 * float(q[moves.place[move]])
                    axis = sin(half) * axis
                    frame = frame * Quat(cos(half), axis.x, axis.y, axis.z)
                else:
                    freedoms.linear[at] = rotate(frame, axis)
                    point += float(q[moves.place[move]]) * freedoms.linear[at]
            bodies.orientation[outer] = frame * conjugate(links.outer_frame[link])
            bodies.rotation[outer] = matrix_of(bodies.orientation[outer])
            offset = point - bodies.lever(outer, links.outer_point[link])
            links.offset[link], bodies.position[outer] = offset, bodies.position[inner] + offset
            for at in range(links.first_freedom[link], links.last_freedom[link]):
                freedoms.linear[at] += cross(freedoms.angular[at], offset)

    @kernel
    def turn_about(self, freedom: int, axis: Vec3, point: Vec3) -> None:
        """S, taken for now at the inner centre of mass."""
        self.freedoms.angular[freedom], self.freedoms.linear[freedom] = axis, cross(point, axis)

    @slot
    @kernel
    def set_twists(self, v: Floats) -> None:
        bodies, links, freedoms = self.bodies, self.links, self.freedoms
        for link in range(links.count):
            inner, outer = links.inner[link], links.outer[link]
            velocity, spin = bodies.velocity_at(inner, links.offset[link]), bodies.spin[inner]
            for at in range(links.first_freedom[link], links.last_freedom[link]):
                velocity += freedoms.linear[at] * float(v[at])
                spin += freedoms.angular[at] * float(v[at])
            bodies.velocity[outer], bodies.spin[outer] = velocity, spin

    @slot
    @kernel
    def set_biases(self, v: Floats) -> None:
        """Each move adds V × S x', with V the twist before it. `bodies` holds the twists of v."""
        bodies, links, moves, freedoms = self.bodies, self.links, self.moves, self.freedoms
        for link in range(links.count):
            inner, outer, offset = links.inner[link], links.outer[link], links.offset[link]
            velocity, spin = bodies.velocity_at(inner, offset), bodies.spin[inner]
            angular = self.spin_bias[inner]
            # The rate of the velocity at a point that stands still, which shifts as a twist does.
            linear = self.bias[inner] - cross(spin, bodies.velocity[inner]) + cross(angular, offset)
            for move in range(links.first_move[link], links.last_move[link]):
                gain, spin_gain, first = ZERO, ZERO, moves.freedom[move]
                for at in range(first, first + (3 if moves.kind[move] == BALL else 1)):
                    gain += freedoms.linear[at] * float(v[at])
                    spin_gain += freedoms.angular[at] * float(v[at])
                angular += cross(spin, spin_gain)
                linear += cross(spin, gain) + cross(velocity, spin_gain)
                velocity, spin = velocity + gain, spin + spin_gain
            self.bias[outer], self.spin_bias[outer] = linear + cross(spin, velocity), angular

    @slot
    @kernel
    def accumulate(self, size: int) -> Floats:
        """The generalised force of `bodies.force` and `bodies.torque`."""
        bodies, links, freedoms, f = self.bodies, self.links, self.freedoms, self.zeros(size)
        for body in each(0, bodies.count):
            self.force[body], self.torque[body] = bodies.force[body], bodies.torque[body]
        for link in range(links.count - 1, -1, -1):
            inner, outer = links.inner[link], links.outer[link]
            force, torque = self.force[outer], self.torque[outer]
            for at in range(links.first_freedom[link], links.last_freedom[link]):
                f[at] = dot(freedoms.linear[at], force) + dot(freedoms.angular[at], torque)
            self.force[inner] += force
            self.torque[inner] += torque + cross(links.offset[link], force)
        return f
