"""The contacts of large islands, packed in batches that share no body, and the sweeps over them."""

from __future__ import annotations

import numpy as np

from aero_core.kernels import (
    TINY,
    ZERO,
    Floats,
    Ints,
    Mat3s,
    Record,
    Table,
    Vec3,
    Vec3s,
    cross,
    dot,
    each,
    kernel,
    largest,
    maximum,
    minimum,
    slot,
    sqrt,
    turned_diagonal,
    where,
)
from aero_core.plugin import Bodies
from aero_plugins.contact.islands import Items
from aero_plugins.contact.lines import Mobility
from aero_plugins.contact.tracking import Tracker

_COLOURS = 62
_STIFFNESS = 0.85
"""ω h of a contact's spring, for the substep h. It yields A F / ω² under the force F."""
_DAMPING_RATIO = 1.5
"""With one sweep a substep, stacks of boxes start to chatter from about ω h = 1.05 or ζ = 3."""
_RECOVERY = 0.05
"""The speed at which an overlap that a contact began with is undone, m/s."""


class Movers(Table):
    """The bodies, as the sweeps move them."""

    inverse_mass: Floats
    inverse_inertia: Mat3s
    velocity: Vec3s
    spin: Vec3s
    shift: Vec3s
    turn: Vec3s
    """Since the step began."""

    @slot
    @kernel
    def prepare(self, bodies: Bodies, mobility: Mobility) -> None:
        """Start from the velocities in `bodies`."""
        for i in each(0, bodies.count):
            self.inverse_mass[i] = mobility.linear[i]
            self.inverse_inertia[i] = turned_diagonal(bodies.rotation[i], mobility.angular[i])
            self.velocity[i], self.spin[i] = bodies.velocity[i], bodies.spin[i]
            self.shift[i], self.turn[i] = ZERO, ZERO

    @kernel
    def kick(self, body: int, impulse: Vec3, moment: Vec3) -> None:
        self.velocity[body] = self.velocity[body] + impulse * self.inverse_mass[body]
        self.spin[body] = self.spin[body] + self.inverse_inertia[body] @ moment

    @kernel
    def yielding(self, body: int, lever: Vec3, impulse: Vec3) -> Vec3:
        """The change of a point's velocity from an impulse there."""
        turning = cross(self.inverse_inertia[body] @ cross(lever, impulse), lever)
        mobility: float = self.inverse_mass[body]
        return impulse * mobility + turning


class Batches(Table):
    tracker: Tracker
    movers: Movers
    colours: Colours
    contact: Ints
    body_a: Ints
    body_b: Ints
    on_a: Floats
    on_b: Floats
    lever_a: Vec3s
    lever_b: Vec3s
    normal: Vec3s
    along: Vec3s
    across: Vec3s
    mu: Floats
    belt: Vec3s
    gap: Floats
    """When the step began, less the overlap that is forgiven."""
    tilt_along: Floats
    tilt_across: Floats
    """What a normal impulse does to the sliding speeds."""
    normal_step: Floats
    friction_step: Floats
    slip: Floats
    bias_rate: Floats
    softness: Floats
    impulse: Vec3s
    """In this substep, along the same three."""

    def __init__(self, tracker: Tracker) -> None:
        super().__init__(capacity=tracker.found.capacity)
        self.tracker, self.movers = tracker, Movers(tracker.bodies.count)
        self.colours = Colours(tracker.bodies.count)

    @slot
    @kernel
    def pack(self, items: Items) -> None:
        """Greedy colouring. A contact that finds no colour is a batch by itself."""
        contacts, colours, mechanism = (
            self.tracker.now(),
            self.colours,
            self.tracker.bodies.mechanism,
        )
        self.reserve(items.count)
        for body in each(0, len(colours.taken)):
            colours.taken[body] = 0
        for colour in range(_COLOURS + 2):
            colours.start[colour] = 0
        for k in range(items.count):
            i = items.item[k]
            if i >= 0:
                a, b = contacts.body_a[i], contacts.body_b[i]
                taken, colour = colours.taken[a] | colours.taken[b], 0
                while colour < _COLOURS and (taken >> colour) & 1:
                    colour += 1
                colours.taken[a] |= int(mechanism[a] >= 0) << colour
                colours.taken[b] |= int(mechanism[b] >= 0) << colour
                self.body_a[k] = colour  # Kept here until the places are known.
                colours.start[colour] += 1
        for colour in range(1, _COLOURS + 2):
            colours.start[colour] += colours.start[colour - 1]
        self.count = colours.start[_COLOURS]
        for k in range(items.count - 1, -1, -1):
            if items.item[k] >= 0:
                colours.start[self.body_a[k]] -= 1
                self.contact[colours.start[self.body_a[k]]] = items.item[k]

    @kernel
    def batch_count(self) -> int:
        count: int = _COLOURS + self.count - self.colours.start[_COLOURS]
        return count

    @kernel
    def batch_start(self, batch: int) -> int:
        start: int = self.colours.start[min(batch, _COLOURS)] + max(batch - _COLOURS, 0)
        return start

    @slot
    @kernel
    def prepare(self, h: float, nominal: float) -> None:
        """For substeps of h, with the stiffness that suits substeps of `nominal`."""
        tracker, contacts, surfaces = self.tracker, self.tracker.now(), self.tracker.surfaces
        omega = _STIFFNESS / nominal
        lag = 2.0 * _DAMPING_RATIO + h * omega
        if tracker.skins.any_grain:
            for k in range(self.count):
                self.along[k], self.across[k], self.mu[k] = tracker.tangents(
                    contacts, self.contact[k]
                )
        for k in each(0, self.count):
            i = self.contact[k]
            if not tracker.skins.any_grain:
                self.along[k], self.across[k], self.mu[k] = tracker.tangents(contacts, i)
            self.belt[k] = tracker.belt(contacts, i) if tracker.skins.any_belt else ZERO
            self.copy_geometry(k, i)
            normal, along, across = self.normal[k], self.along[k], self.across[k]
            pushed = self.yielding(k, normal)
            mobility = dot(pushed, normal) + 1e-30
            self.tilt_along[k], self.tilt_across[k] = dot(pushed, along), dot(pushed, across)
            surface = contacts.surface[i]
            self.slip[k] = surfaces.slip[surface] / h
            sideways = dot(self.yielding(k, along), along) + dot(self.yielding(k, across), across)
            self.friction_step[k] = 1.0 / (
                where(tracker.skins.any_grain, 1.0, 0.55) * sideways + self.slip[k] + 1e-30
            )
            soft = surfaces.soft[surface] > 0
            stiffness = where(soft, surfaces.stiffness[surface], 1.0)
            resistance = h * stiffness + surfaces.damping[surface] + 1e-30
            self.bias_rate[k] = where(soft, stiffness / resistance, omega / lag)
            self.softness[k] = where(soft, 1.0 / (h * resistance), mobility / (h * omega * lag))
            self.normal_step[k] = 1.0 / (mobility + self.softness[k])
            contacts.forgiven[i] = maximum(contacts.forgiven[i], minimum(contacts.gap[i], 0.0))
            self.gap[k] = contacts.gap[i] - where(soft, 0.0, contacts.forgiven[i])
            friction = contacts.friction[i]
            sideways = dot(friction, across) / dot(across, across)
            self.impulse[k] = h * Vec3(contacts.force[i], dot(friction, along), sideways)

    @kernel
    def copy_geometry(self, k: int, i: int) -> None:
        contacts, pushes = self.tracker.now(), self.tracker.skins.pushes
        self.body_a[k], self.body_b[k] = contacts.body_a[i], contacts.body_b[i]
        self.on_a[k], self.on_b[k] = pushes[contacts.second[i]], pushes[contacts.first[i]]
        self.lever_a[k], self.lever_b[k] = contacts.lever_a[i], contacts.lever_b[i]
        self.normal[k] = contacts.normal[i]

    @kernel
    def yielding(self, k: int, impulse: Vec3) -> Vec3:
        on_a, on_b = self.on_a[k], self.on_b[k]
        at_a = self.movers.yielding(self.body_a[k], self.lever_a[k], impulse * on_a)
        return at_a + self.movers.yielding(self.body_b[k], self.lever_b[k], impulse * on_b)

    @kernel
    def in_world(self, k: int, impulse: Vec3) -> Vec3:
        return self.normal[k] * impulse.x + self.along[k] * impulse.y + self.across[k] * impulse.z

    @kernel
    def apply(self, k: int, impulse: Vec3) -> None:
        world = self.in_world(k, impulse)
        on_a, on_b = world * -self.on_a[k], world * self.on_b[k]
        self.movers.kick(self.body_a[k], on_a, cross(self.lever_a[k], on_a))
        self.movers.kick(self.body_b[k], on_b, cross(self.lever_b[k], on_b))

    @slot
    @kernel
    def warm_start(self) -> None:
        for batch in range(self.batch_count()):
            for k in each(self.batch_start(batch), self.batch_start(batch + 1)):
                self.apply(k, self.impulse[k])

    @slot
    @kernel
    def sweep(self, h: float) -> None:
        """An open gap may just close, and a closed one is an implicit spring and damper."""
        movers, per_second = self.movers, 1.0 / h
        for batch in range(self.batch_count()):
            for k in each(self.batch_start(batch), self.batch_start(batch + 1)):
                a, b, lever_a, lever_b = (
                    self.body_a[k],
                    self.body_b[k],
                    self.lever_a[k],
                    self.lever_b[k],
                )
                moved = movers.shift[b] + cross(movers.turn[b], lever_b)
                moved -= movers.shift[a] + cross(movers.turn[a], lever_a)
                gap, old = self.gap[k] + dot(moved, self.normal[k]), self.impulse[k]
                parting = movers.velocity[b] + cross(movers.spin[b], lever_b) + self.belt[k]
                parting -= movers.velocity[a] + cross(movers.spin[a], lever_a)
                rate = dot(parting, self.normal[k]) + gap * where(
                    gap > 0.0, per_second, self.bias_rate[k]
                )
                normal = maximum(
                    old.x - self.normal_step[k] * (rate + self.softness[k] * old.x), 0.0
                )
                if largest(normal + abs(old.x) + abs(old.y) + abs(old.z)) == 0.0:
                    continue
                change, step, slip = normal - old.x, self.friction_step[k], self.slip[k]
                y = dot(parting, self.along[k]) + self.tilt_along[k] * change + slip * old.y
                z = dot(parting, self.across[k]) + self.tilt_across[k] * change + slip * old.z
                y, z = old.y - step * y, old.z - step * z
                scale = minimum(1.0, self.mu[k] * normal / (sqrt(y * y + z * z) + TINY))
                new = Vec3(normal, scale * y, scale * z)
                self.impulse[k] = new
                self.apply(k, new - old)

    @slot
    @kernel
    def push(self) -> None:
        """Add this substep's impulses to `bodies`."""
        bodies = self.tracker.bodies
        for k in each(0, self.count):
            world = self.in_world(k, self.impulse[k])
            bodies.push(self.body_a[k], self.lever_a[k], world * -self.on_a[k])
            bodies.push(self.body_b[k], self.lever_b[k], world * self.on_b[k])

    @slot
    @kernel
    def keep_forces(self, h: float, nominal: float, elapsed: float) -> None:
        """A short substep moves the mean forces only in proportion."""
        contacts, share = self.tracker.now(), 1.0 / max(h, nominal)
        for k in each(0, self.count):
            i, impulse = self.contact[k], self.impulse[k]
            friction = self.along[k] * impulse.y + self.across[k] * impulse.z
            force = contacts.force[i] + (impulse.x - h * contacts.force[i]) * share
            contacts.force[i] = where(impulse.x > 0.0, force, 0.0)
            contacts.friction[i] = (
                contacts.friction[i] + (friction - h * contacts.friction[i]) * share
            )
            contacts.slip[i] = ZERO
            contacts.forgiven[i] = minimum(contacts.forgiven[i] + _RECOVERY * elapsed, 0.0)


class Colours(Record):
    start: Ints
    """Where each colour's contacts start; those without one come last."""
    taken: Ints
    """For each body, a bit for each colour that touches it."""

    def __init__(self, body_count: int) -> None:
        self.start = np.zeros(_COLOURS + 2, dtype=np.int64)
        self.taken = np.zeros(body_count, dtype=np.int64)
