"""The contacts of large islands, packed in batches that share no body, and the sweeps over them."""

from __future__ import annotations

import numpy as np

from aero_core.kernels import (
    TINY,
    ZERO,
    Floats,
    Ints,
    Mat3,
    Mat3s,
    Record,
    Table,
    Vec3,
    Vec3s,
    cross,
    dot,
    each,
    formula,
    in_lanes,
    kernel,
    largest,
    maximum,
    minimum,
    perpendicular,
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


@formula
def _symmetric(m: Mat3) -> Mat3:
    """From the lower triangle alone, so that the rest need not be fetched."""
    return Mat3(m.x, Vec3(m.x.y, m.y.y, m.y.z), Vec3(m.x.z, m.y.z, m.z.z))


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
        self.spin[body] = self.spin[body] + _symmetric(self.inverse_inertia[body]) @ moment

    @kernel
    def yielding(self, body: int, lever: Vec3, impulse: Vec3) -> Vec3:
        """The change of a point's velocity from an impulse there."""
        turning = cross(_symmetric(self.inverse_inertia[body]) @ cross(lever, impulse), lever)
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
                self.mu[k] = tracker.coefficient(contacts, i)
            self.belt[k] = tracker.belt(contacts, i) if tracker.skins.any_belt else ZERO
            self.copy_geometry(k, i)
            surface = contacts.surface[i]
            self.slip[k], soft = surfaces.slip[surface] / h, surfaces.soft[surface] > 0
            self.bias_rate[k], self.softness[k] = omega / lag, 0.0
            self.normal_step[k] = where(soft, 0.0, 1.0 / (h * omega * lag))
            if largest(where(soft, 1.0, 0.0)) > 0.0:
                stiffness = where(soft, surfaces.stiffness[surface], 1.0)
                resistance = h * stiffness + surfaces.damping[surface] + 1e-30
                self.bias_rate[k] = where(soft, stiffness / resistance, omega / lag)
                self.softness[k] = where(soft, 1.0 / (h * resistance), 0.0)
            contacts.forgiven[i] = maximum(contacts.forgiven[i], minimum(contacts.gap[i], 0.0))
            self.gap[k] = contacts.gap[i] - where(soft, 0.0, contacts.forgiven[i])
            self.impulse[k] = h * (
                contacts.friction[i]
                - dot(contacts.friction[i], self.normal[k]) * self.normal[k]
                + contacts.force[i] * self.normal[k]
            )
        if not tracker.skins.any_grain:
            in_lanes(_span_plane, self, 0, self.count, 0.0)
        # Along an ellipse's axes the two mobilities may be far apart, so the step is more careful.
        in_lanes(_weigh, self, 0, self.count, 1.0 if tracker.skins.any_grain else 0.55)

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
            in_lanes(_repeat, self, self.batch_start(batch), self.batch_start(batch + 1), 1.0)

    @slot
    @kernel
    def sweep(self, h: float) -> None:
        for batch in range(self.batch_count()):
            in_lanes(_solve, self, self.batch_start(batch), self.batch_start(batch + 1), 1.0 / h)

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


@kernel
def _span_plane(batches: Batches, k: int, _: float) -> None:
    along = perpendicular(batches.normal[k])
    batches.along[k], batches.across[k] = along, cross(batches.normal[k], along)


@kernel
def _weigh(batches: Batches, k: int, caution: float) -> None:
    """Until now `impulse` was in world axes, and `normal_step` the softness per mobility."""
    normal, along, across = batches.normal[k], batches.along[k], batches.across[k]
    pushed = batches.yielding(k, normal)
    mobility = dot(pushed, normal) + 1e-30
    softness = batches.softness[k] + batches.normal_step[k] * mobility
    sideways = dot(batches.yielding(k, along), along) + dot(batches.yielding(k, across), across)
    batches.tilt_along[k], batches.tilt_across[k] = dot(pushed, along), dot(pushed, across)
    batches.softness[k], batches.normal_step[k] = softness, 1.0 / (mobility + softness)
    batches.friction_step[k] = 1.0 / (caution * sideways + batches.slip[k] + 1e-30)
    world = batches.impulse[k]
    batches.impulse[k] = Vec3(
        dot(world, normal), dot(world, along), dot(world, across) / dot(across, across)
    )


@kernel
def _repeat(batches: Batches, k: int, _: float) -> None:
    batches.apply(k, batches.impulse[k])


@kernel
def _solve(batches: Batches, k: int, per_second: float) -> None:
    """An open gap may just close, and a closed one is an implicit spring and damper."""
    movers, a, b = batches.movers, batches.body_a[k], batches.body_b[k]
    lever_a, lever_b, old = batches.lever_a[k], batches.lever_b[k], batches.impulse[k]
    moved = movers.shift[b] + cross(movers.turn[b], lever_b)
    moved -= movers.shift[a] + cross(movers.turn[a], lever_a)
    gap = batches.gap[k] + dot(moved, batches.normal[k])
    parting = movers.velocity[b] + cross(movers.spin[b], lever_b) + batches.belt[k]
    parting -= movers.velocity[a] + cross(movers.spin[a], lever_a)
    rate = dot(parting, batches.normal[k]) + gap * where(
        gap > 0.0, per_second, batches.bias_rate[k]
    )
    normal = maximum(old.x - batches.normal_step[k] * (rate + batches.softness[k] * old.x), 0.0)
    change, step, slip = normal - old.x, batches.friction_step[k], batches.slip[k]
    y = dot(parting, batches.along[k]) + batches.tilt_along[k] * change + slip * old.y
    z = dot(parting, batches.across[k]) + batches.tilt_across[k] * change + slip * old.z
    y, z = old.y - step * y, old.z - step * z
    scale = minimum(1.0, batches.mu[k] * normal / (sqrt(y * y + z * z) + TINY))
    new = Vec3(normal, scale * y, scale * z)
    batches.apply(k, new - old)
    batches.impulse[k] = new


class Colours(Record):
    start: Ints
    """Where each colour's contacts start; those without one come last."""
    taken: Ints
    """For each body, a bit for each colour that touches it."""

    def __init__(self, body_count: int) -> None:
        self.start = np.zeros(_COLOURS + 2, dtype=np.int64)
        self.taken = np.zeros(body_count, dtype=np.int64)
