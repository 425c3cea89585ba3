"""The step of large islands: short substeps with stiff springs, each of one warm-started sweep.

This is the soft step of Macklin et al. (2019) and Catto (2024). The smooth step supplies a mean
acceleration. A body with joints is swept as if it had none, and after each sweep its mechanism
takes the impulses exactly.
"""

from __future__ import annotations

import math

from aero_core.kernels import (
    ZERO,
    Floats,
    Record,
    Table,
    Vec3,
    Vec3s,
    add_at,
    dot,
    each,
    in_shared_lanes,
    kernel,
    minimum,
    slot,
    times,
    transposed_times,
    where,
)
from aero_core.plugin import System
from aero_plugins.contact.batches import Batches
from aero_plugins.contact.islands import Items
from aero_plugins.contact.sweeps import Sweeps

SUBSTEPS = 8
_ROUNDING = 1e-22
"""The square of a change of velocity that may come from rounding alone."""


class Flights(Table):
    """What each body would do without contact, and what contact has given it."""

    velocity: Vec3s
    spin: Vec3s
    """At the step's start."""
    gain: Vec3s
    spin_gain: Vec3s
    """In one substep."""
    last_velocity: Vec3s
    last_spin: Vec3s
    """With contact, after the substep before."""
    impulse: Vec3s
    moment: Vec3s
    """Of the substeps that are over; kept only where there are joints."""
    touched: Floats
    """By mechanism plus one: how many of its bodies contact has changed."""

    @kernel
    def after(self, i: int, substeps: float) -> tuple[Vec3, Vec3]:
        """The velocity and the spin without contact."""
        velocity = self.velocity[i] + substeps * self.gain[i]
        return velocity, self.spin[i] + substeps * self.spin_gain[i]


class Substeps(Record):
    system: System
    items: Items
    batches: Batches
    sweeps: Sweeps
    flights: Flights
    jointed: bool
    nominal: float

    def __init__(
        self, system: System, items: Items, sweeps: Sweeps, batches: Batches, dt: float
    ) -> None:
        self.system, self.items, self.sweeps, self.batches = system, items, sweeps, batches
        self.flights = Flights(system.bodies.count + 1)
        self.jointed = bool(system.bodies.jointed.any())
        self.nominal = dt / SUBSTEPS

    @slot
    @kernel
    def solve(
        self, q: Floats, v: Floats, q1: Floats, v1: Floats, h: float
    ) -> tuple[Floats, Floats]:
        """The changes of the smooth step's mean velocity and of its last."""
        batches, count = self.batches, max(1, math.ceil(h / self.nominal - 1e-6))
        part = h / count
        self.start(q, v, q1, v1, 1.0 / count)
        batches.prepare(self.items, part, self.nominal)
        others = self.sweeps.list_others(self.items, part)
        batches.warm_start()
        if others:
            self.sweeps.warm_start()
        mark = self.mark()
        for substep in range(count):
            if self.jointed and substep == 0:
                self.respond_exactly(q, 1.0, False)
            batches.sweep(1.0 / part)
            if others:
                self.sweeps.sweep_others(part)
            if self.jointed:
                self.respond_exactly(q, substep + 1.0, True)
            again = 1.0 if substep + 1 < count else 0.0
            in_shared_lanes(self._drift, 0, batches.movers.count, part, again)
            self.release(mark)
        batches.keep_forces(part, self.nominal, h)
        if others:
            self.sweeps.keep_forces(part, self.nominal)
        return self.changes(q, q1, h, float(count))

    @kernel
    def start(self, q: Floats, v: Floats, q1: Floats, v1: Floats, share: float) -> None:
        bodies = self.system.bodies
        self.system.move(q1, v1)
        in_shared_lanes(self._note_end, 0, bodies.count)
        self.system.move(q, v)
        in_shared_lanes(self._take_off, 0, bodies.count, share)
        for i in each(0, bodies.count if self.jointed else 0):
            self.flights.impulse[i], self.flights.moment[i] = ZERO, ZERO
        self.batches.movers.prepare(bodies, self.sweeps.lines.mobility)

    @kernel
    def _note_end(self, i: int) -> None:
        bodies = self.system.bodies
        self.flights.gain[i], self.flights.spin_gain[i] = bodies.velocity[i], bodies.spin[i]

    @kernel
    def _take_off(self, i: int, share: float) -> None:
        bodies, flights = self.system.bodies, self.flights
        velocity, spin = bodies.velocity[i], bodies.spin[i]
        gain, spin_gain = (
            (flights.gain[i] - velocity) * share,
            (flights.spin_gain[i] - spin) * share,
        )
        flights.velocity[i], flights.spin[i] = velocity, spin
        flights.last_velocity[i], flights.last_spin[i] = velocity, spin
        flights.gain[i], flights.spin_gain[i] = gain, spin_gain
        bodies.velocity[i], bodies.spin[i] = velocity + gain, spin + spin_gain

    @kernel
    def _drift(self, i: int, h: float, again: float) -> None:
        """Move a body; and with `again` 1, start the next substep as this one went.

        The same forces and impulses give the same change of velocity, so that is its warm start.
        """
        movers, flights = self.batches.movers, self.flights
        velocity, spin = movers.velocity[i], movers.spin[i]
        movers.shift[i], movers.turn[i] = movers.shift[i] + h * velocity, movers.turn[i] + h * spin
        movers.velocity[i] = velocity + again * (velocity - flights.last_velocity[i])
        movers.spin[i] = spin + again * (spin - flights.last_spin[i])
        flights.last_velocity[i], flights.last_spin[i] = velocity, spin

    @slot
    @kernel
    def respond_exactly(self, q: Floats, substeps: float, ends_substep: bool) -> None:
        bodies, flights, movers = self.system.bodies, self.flights, self.batches.movers
        lines = self.sweeps.lines
        lines.load(lines.impulse[0 : lines.count])
        self.batches.push()
        for i in each(0, bodies.count):
            bodies.force[i] = bodies.force[i] + flights.impulse[i]
            bodies.torque[i] = bodies.torque[i] + flights.moment[i]
            if ends_substep:
                flights.impulse[i], flights.moment[i] = bodies.force[i], bodies.torque[i]
        self.system.move(q, self.system.respond(q))
        for i in each(0, bodies.count):
            velocity, spin = flights.after(i, substeps)
            movers.velocity[i], movers.spin[i] = (
                velocity + bodies.velocity[i],
                spin + bodies.spin[i],
            )

    @kernel
    def gained(self, i: int, substeps: float) -> tuple[Vec3, Vec3]:
        """What contact has added to a body's velocity and spin."""
        velocity, spin = self.flights.after(i, substeps)
        return self.batches.movers.velocity[i] - velocity, self.batches.movers.spin[i] - spin

    @kernel
    def load_momentum(self, i: int, velocity: Vec3, spin: Vec3) -> None:
        """Put in `bodies` the impulse that would give body i alone these velocities."""
        bodies = self.system.bodies
        touched = minimum(self.flights.touched[bodies.mechanism[i] + 1], 1.0)
        own = times(bodies.inertia[i], transposed_times(bodies.rotation[i], spin))
        bodies.force[i] = velocity * (touched * bodies.mass[i])
        bodies.torque[i] = (bodies.rotation[i] @ own) * touched

    @kernel
    def _load_mean(self, i: int, per_second: float) -> None:
        bodies, movers = self.system.bodies, self.batches.movers
        shift, turn = movers.shift[i] - bodies.velocity[i], movers.turn[i] - bodies.spin[i]
        self.load_momentum(i, shift * per_second, turn * per_second)

    @kernel
    def _load_last(self, i: int, substeps: float) -> None:
        faster, turning = self.gained(i, substeps)
        self.load_momentum(i, faster, turning)

    @slot
    @kernel
    def changes(self, q: Floats, q1: Floats, h: float, substeps: float) -> tuple[Floats, Floats]:
        """A mechanism that took no impulse keeps the smooth step, and so its full order."""
        system, bodies, touched = self.system, self.system.bodies, self.flights.touched
        touched[0 : len(touched)] = 0.0
        for i in each(0, bodies.count):
            faster, turning = self.gained(i, substeps)
            changed = dot(faster, faster) + dot(turning, turning) > _ROUNDING
            add_at(touched, bodies.mechanism[i] + 1, where(changed, 1.0, 0.0))
        touched[0] = 0.0
        system.move(q, system.difference(q, q1))
        in_shared_lanes(self._load_mean, 0, bodies.count, 1.0 / h)
        mean = system.respond(q)
        in_shared_lanes(self._load_last, 0, bodies.count, substeps)
        return mean, system.respond(q)
