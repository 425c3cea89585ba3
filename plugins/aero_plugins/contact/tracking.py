"""The contacts at a pose, each with what its predecessor of the step before had learnt."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from aero_core import Contact
from aero_core.kernels import (
    ZERO,
    Floats,
    Ints,
    Record,
    Table,
    Vec3,
    Vec3s,
    add_at,
    columns_of,
    cross,
    dot,
    each,
    kernel,
    largest,
    max_abs,
    maximum,
    minimum,
    norm,
    perpendicular,
    slot,
    where,
)
from aero_core.plugin import Bodies, Collider, Collision, ContactPoints, Model
from aero_plugins.contact.surfaces import Skins, Surfaces

TOUCH = 1e-9
"""A gap under which two shapes touch, m."""
_ROOM = 0.01
"""The margin of a collider at rest, as a share of its size."""
_ALONG_THE_NORMAL = math.cos(math.radians(18.0))


class Contacts(Table):
    """Points that touch or soon may, sorted by pair. Vectors are in world axes, and act on b."""

    first: Ints
    second: Ints
    body_a: Ints
    body_b: Ints
    surface: Ints
    normal: Vec3s
    lever_a: Vec3s
    lever_b: Vec3s
    gap: Floats
    forgiven: Floats
    """The part of an overlap that no force has caused, and that must give back no energy."""
    older: Ints
    """Its row in the table of the step before, or -1."""
    force: Floats
    friction: Vec3s
    torque: Vec3s
    """The last step's means, from which the solvers start."""
    slip: Vec3s
    """Sliding that is still to be taken back, m."""
    sliding: Ints
    closing: Floats
    """The speed of approach when the step began."""
    incoming: Ints
    """1 if the step is to end at an impact here, so that it is left to `Impacts`."""
    pressed: Ints
    lead: Floats
    lead_friction: Vec3s
    lead_torque: Vec3s
    """The impulses that kept the gap from closing during the step."""


Contacts.saved = ("count", *columns_of(Contacts))


class Tracker(Record):
    bodies: Bodies
    collision: Collision
    skins: Skins
    surfaces: Surfaces
    found: ContactPoints
    tables: list[Contacts]
    current: int
    margin: Floats
    stick_speed: float
    roll_speed: float

    saved = ("current", "margin")

    def __init__(
        self, model: Model, colliders: Sequence[Collider], found: Collision | None
    ) -> None:
        self.bodies = model.bodies
        self.names = [body.name for body in model.members]
        self.collision = found or Collision((), frozenset())
        self.skins = Skins(colliders, model)
        self.surfaces = self.skins.mixer.surfaces
        room = 64 + 6 * len(colliders)
        self.found = ContactPoints(capacity=room)
        self.tables = [Contacts(capacity=room), Contacts(capacity=room)]
        self.current = 0
        self.margin = np.zeros(len(colliders))
        self.stick_speed = model.setting("stick_speed")
        self.roll_speed = model.setting("roll_speed")

    @kernel
    def now(self) -> Contacts:
        return self.tables[self.current]

    @kernel
    def other(self) -> Contacts:
        return self.tables[1 - self.current]

    @kernel
    def travel(self, collider: int) -> float:
        """A bound on how fast a collider's surface moves, at the velocities in `bodies`."""
        body = self.skins.body[collider]
        reach: float = self.skins.reach[collider]
        return norm(self.bodies.velocity[body]) + norm(self.bodies.spin[body]) * reach

    @slot
    @kernel
    def set_margins(self, h: float) -> None:
        """For a step of h from the velocities in `bodies`."""
        skins, fall = self.skins, norm(self.bodies.gravity) * h * h
        for i in each(0, skins.count):
            movable = self.bodies.mechanism[skins.body[i]] >= 0
            room = _ROOM * minimum(skins.size[i], 1.0) + fall
            self.margin[i] = 1.25 * h * self.travel(i) + where(movable, room, TOUCH)

    @slot
    @kernel
    def margins_hold(self) -> bool:
        """Whether the displacements, given as velocities in `bodies`, are within the margins."""
        excess = 0.0
        for i in each(0, self.skins.count):
            excess = max(excess, largest(self.travel(i) - self.margin[i]))
        if excess > 0.0:
            for i in each(0, self.skins.count):
                self.margin[i] = maximum(self.margin[i], 1.25 * self.travel(i))
        return excess == 0.0

    @slot
    @kernel
    def probe(self, margin: Floats) -> None:
        """Fill the other table with the contacts at the poses in `bodies`."""
        new, found, skins = self.other(), self.found, self.skins
        new.count = 0
        if skins.count > 0:
            self.collision.detect(self.bodies, margin, found)
        new.reserve(found.count)
        start, older = 0, 0
        while start < found.count:
            first, second, stop = found.first[start], found.second[start], start + 1
            while (
                stop < found.count and found.first[stop] == first and found.second[stop] == second
            ):
                stop += 1
            if skins.solid[first] * skins.solid[second] > 0:
                begun = new.count
                self.take(start, stop)
                older = self.match(begun, older)
            start = stop

    @kernel
    def detect(self) -> None:
        self.probe(self.margin)
        self.current = 1 - self.current

    @kernel
    def take(self, start: int, stop: int) -> None:
        """Append one pair's points."""
        new, found, skins = self.other(), self.found, self.skins
        first, second = found.first[start], found.second[start]
        a, b = skins.body[first], skins.body[second]
        surface = skins.mixer.surface_of(skins.material[first], skins.material[second])
        for k in range(start, stop):
            i = new.count
            new.count += 1
            new.first[i], new.second[i], new.body_a[i], new.body_b[i] = first, second, a, b
            new.surface[i], new.normal[i], new.gap[i] = surface, found.normal[k], found.gap[k]
            # Each body is pushed at its own surface, so that a ball rolls on its true radius.
            half = 0.5 * found.gap[k] * found.normal[k]
            new.lever_a[i] = found.point[k] - half - self.bodies.position[a]
            new.lever_b[i] = found.point[k] + half - self.bodies.position[b]
            new.older[i], new.force[i], new.sliding[i], new.incoming[i] = -1, 0.0, 0, 0
            new.friction[i], new.torque[i], new.slip[i] = ZERO, ZERO, ZERO
            new.pressed[i], new.forgiven[i] = 0, min(found.gap[k], 0.0)

    @kernel
    def match(self, start: int, older: int) -> int:
        """Give each old point of the last pair to the nearest new one. Returns the next old row."""
        old, new, skins = self.now(), self.other(), self.skins
        first, second = new.first[start], new.second[start]
        key = first * skins.count + second
        while older < old.count and old.first[older] * skins.count + old.second[older] < key:
            older += 1
        on_a = skins.size[first] < skins.size[second]  # Points move least on the smaller shape.
        near = 0.5 * min(skins.size[first], skins.size[second])
        while older < old.count and old.first[older] == first and old.second[older] == second:
            was = old.lever_a[older] if on_a else old.lever_b[older]
            best, least = -1, near * near
            for i in range(start, new.count):
                moved = (new.lever_a[i] if on_a else new.lever_b[i]) - was
                if dot(moved, moved) <= least:
                    best, least = i, dot(moved, moved)
            if best >= 0 and (new.older[best] < 0 or old.force[older] > new.force[best]):
                new.older[best], new.force[best] = older, old.force[older]
                new.friction[best], new.torque[best] = old.friction[older], old.torque[older]
                new.slip[best], new.sliding[best] = old.slip[older], old.sliding[older]
                new.forgiven[best] = old.forgiven[older]
            older += 1
        return older

    @kernel
    def parting(self, contacts: Contacts, i: int) -> Vec3:
        """The velocity of b's point relative to a's, at the velocities in `bodies`."""
        at_a = self.bodies.velocity_at(contacts.body_a[i], contacts.lever_a[i])
        return self.bodies.velocity_at(contacts.body_b[i], contacts.lever_b[i]) - at_a

    @kernel
    def belt(self, contacts: Contacts, i: int) -> Vec3:
        """What the surfaces' own motion adds to `parting`, in the plane of contact."""
        skins, first, second = self.skins, contacts.first[i], contacts.second[i]
        runs = self.bodies.lever(contacts.body_b[i], skins.belt[second]) + skins.world_belt[second]
        runs -= self.bodies.lever(contacts.body_a[i], skins.belt[first]) + skins.world_belt[first]
        return runs - contacts.normal[i] * dot(runs, contacts.normal[i])

    @kernel
    def coefficient(self, contacts: Contacts, i: int) -> float:
        surface, surfaces = contacts.surface[i], self.surfaces
        sliding = contacts.sliding[i] > 0
        mu: float = where(sliding, surfaces.friction[surface], surfaces.static_friction[surface])
        return mu

    @slot
    @kernel
    def grained(self, contacts: Contacts, i: int) -> tuple[Vec3, Vec3, float]:
        """The axes of the friction ellipse, the longer at length 1, and that one's ratio.

        The two sides' ellipses are combined by adding their logarithms, as 2 by 2 matrices.
        """
        normal = contacts.normal[i]
        u = perpendicular(normal)
        v = cross(normal, u)
        uu, uv, vv = 0.0, 0.0, 0.0
        for side in range(2):
            collider = contacts.first[i] if side == 0 else contacts.second[i]
            axis = self.bodies.lever(self.skins.body[collider], self.skins.grain[collider])
            x, y = dot(axis, u), dot(axis, v)
            if (
                self.skins.grain_power[collider] != 0.0
                and abs(dot(axis, normal)) < _ALONG_THE_NORMAL
            ):
                power = self.skins.grain_power[collider] / (x * x + y * y)
                uu, uv, vv = uu + power * x * x, uv + power * x * y, vv + power * y * y
        angle, spread = (
            0.5 * math.atan2(2.0 * uv, uu - vv),
            math.sqrt((uu - vv) ** 2 + 4.0 * uv * uv),
        )
        longer = math.cos(angle) * u + math.sin(angle) * v
        return longer, math.exp(-spread) * cross(normal, longer), math.exp(0.5 * (uu + vv + spread))

    @kernel
    def tangents(self, contacts: Contacts, i: int) -> tuple[Vec3, Vec3, float]:
        """u, v and mu: friction is x u + y v with x² + y² at most (mu × the normal force)²."""
        if self.skins.any_grain:
            u, v, ratio = self.grained(contacts, i)
            return u, v, ratio * self.coefficient(contacts, i)
        u = perpendicular(contacts.normal[i])
        return u, cross(contacts.normal[i], u), self.coefficient(contacts, i)

    @kernel
    def resists_turning(self) -> bool:
        rolling = self.surfaces.rolling_resistance[0 : self.surfaces.count]
        spinning = self.surfaces.spinning_resistance[0 : self.surfaces.count]
        return self.roll_speed + max_abs(rolling) + max_abs(spinning) > 0.0

    @kernel
    def rolling_resistance(self, contacts: Contacts, i: int) -> float:
        """The material's; or, at the velocities in `bodies`, what ends a slow roll in 0.1 s."""
        resistance: float = self.surfaces.rolling_resistance[contacts.surface[i]]
        if self.roll_speed == 0.0:
            return resistance
        a, b, normal = contacts.body_a[i], contacts.body_b[i], contacts.normal[i]
        radius = self.skins.round[contacts.first[i]] * abs(dot(contacts.lever_a[i], normal))
        radius = max(
            radius, self.skins.round[contacts.second[i]] * abs(dot(contacts.lever_b[i], normal))
        )
        if (
            radius * norm(cross(self.bodies.spin[b] - self.bodies.spin[a], normal))
            > self.roll_speed
        ):
            return resistance
        slope = 15.0 * self.roll_speed / max(norm(self.bodies.gravity), 15.0 * self.roll_speed)
        return max(resistance, slope * radius)

    @kernel
    def push(self, contacts: Contacts, i: int, force: Vec3, torque: Vec3) -> None:
        """Add a contact's force and torque to `bodies`."""
        a, b = contacts.body_a[i], contacts.body_b[i]
        on_a, on_b = self.skins.pushes[contacts.second[i]], self.skins.pushes[contacts.first[i]]
        self.bodies.push(a, contacts.lever_a[i], force * -on_a)
        self.bodies.push(b, contacts.lever_b[i], force * on_b)
        add_at(self.bodies.torque, a, torque * -on_a)
        add_at(self.bodies.torque, b, torque * on_b)

    def listed(self) -> list[Contact]:
        """What touches at the poses in `bodies`, which are those of `now`; triggers come last."""
        now, found, skins = self.now(), self.found, self.skins
        touching = (now.gap[: now.count] <= 1000 * TOUCH) | (now.force[: now.count] > 0)
        contacts = []
        for i in np.flatnonzero(touching).tolist():
            normal, gap = now.normal[i], float(now.gap[i])
            point = self.bodies.position[now.body_a[i]] + now.lever_a[i] + 0.5 * gap * normal
            force = float(now.force[i]) * normal + now.friction[i]
            names = self.names[now.body_a[i]], self.names[now.body_b[i]]
            wrench = force.parts(), now.torque[i].parts()
            contacts.append(Contact(*names, point.parts(), normal.parts(), -gap, *wrench))
        if not skins.solid.all():
            self.collision.detect(self.bodies, np.zeros(skins.count), found)
            ends = found.first[: found.count], found.second[: found.count]
            for i in np.flatnonzero(skins.solid[ends[0]] * skins.solid[ends[1]] == 0).tolist():
                names = self.names[skins.body[ends[0][i]]], self.names[skins.body[ends[1][i]]]
                place = found.point[i].parts(), found.normal[i].parts(), -float(found.gap[i])
                contacts.append(Contact(*names, *place, ZERO.parts(), ZERO.parts()))
        return contacts
