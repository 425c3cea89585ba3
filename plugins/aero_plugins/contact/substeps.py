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
    Ints,
    Record,
    Table,
    Vec3,
    Vec3s,
    dot,
    each,
    kernel,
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
    gain: Vec3s
    spin_gain: Vec3s
    """In one substep."""
    last_velocity: Vec3s
    last_spin: Vec3s
    """With contact, after the substep before."""
    impulse: Vec3s
    moment: Vec3s
    """Of the substeps that are over; kept only where there are joints."""
    touched: Ints
    """By mechanism."""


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
        self.flights = Flights(system.bodies.count)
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
        self.start(q, v, q1, v1, count)
        batches.pack(self.items)
        batches.prepare(part, self.nominal)
        others = self.sweeps.list_others(self.items, part)
        batches.warm_start()
        if others:
            self.sweeps.warm_start()
        mark = self.mark()
        for substep in range(count):
            if self.jointed and substep == 0:
                self.respond_exactly(q, False)
            batches.sweep(part)
            if others:
                self.sweeps.sweep_others(part)
            if self.jointed:
                self.respond_exactly(q, True)
            self.drift(part, 1.0 if substep + 1 < count else 0.0)
            self.release(mark)
        batches.keep_forces(part, self.nominal, h)
        if others:
            self.sweeps.keep_forces(part, self.nominal)
        return self.changes(q, q1, h)

    @kernel
    def start(self, q: Floats, v: Floats, q1: Floats, v1: Floats, count: int) -> None:
        bodies, flights = self.system.bodies, self.flights
        self.system.move(q1, v1)
        for i in each(0, bodies.count):
            flights.gain[i], flights.spin_gain[i] = bodies.velocity[i], bodies.spin[i]
        self.system.move(q, v)
        for i in each(0, bodies.count):
            flights.gain[i] = (flights.gain[i] - bodies.velocity[i]) / count
            flights.spin_gain[i] = (flights.spin_gain[i] - bodies.spin[i]) / count
            flights.last_velocity[i], flights.last_spin[i] = bodies.velocity[i], bodies.spin[i]
            flights.velocity[i] = bodies.velocity[i] = bodies.velocity[i] + flights.gain[i]
            flights.spin[i] = bodies.spin[i] = bodies.spin[i] + flights.spin_gain[i]
            flights.impulse[i], flights.moment[i] = ZERO, ZERO
            flights.touched[i] = 0
        self.batches.movers.prepare(bodies, self.sweeps.lines.mobility)

    @kernel
    def drift(self, h: float, again: float) -> None:
        """Move the bodies; and with `again` 1, start the next substep as this one went.

        The same forces and impulses give the same change of velocity, so that is its warm start.
        """
        movers, flights = self.batches.movers, self.flights
        for i in each(0, movers.count):
            velocity, spin = movers.velocity[i], movers.spin[i]
            movers.shift[i], movers.turn[i] = (
                movers.shift[i] + h * velocity,
                movers.turn[i] + h * spin,
            )
            movers.velocity[i] = velocity + again * (velocity - flights.last_velocity[i])
            movers.spin[i] = spin + again * (spin - flights.last_spin[i])
            flights.last_velocity[i], flights.last_spin[i] = velocity, spin
            flights.velocity[i] = flights.velocity[i] + again * flights.gain[i]
            flights.spin[i] = flights.spin[i] + again * flights.spin_gain[i]

    @slot
    @kernel
    def respond_exactly(self, q: Floats, ends_substep: bool) -> None:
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
            movers.velocity[i] = flights.velocity[i] + bodies.velocity[i]
            movers.spin[i] = flights.spin[i] + bodies.spin[i]

    @kernel
    def load_momentum(self, i: int, velocity: Vec3, spin: Vec3) -> None:
        """Put in `bodies` the impulse that would give body i alone these velocities."""
        bodies = self.system.bodies
        touched = where(
            self.flights.touched[bodies.mechanism[i] * (bodies.mechanism[i] > 0)] > 0, 1.0, 0.0
        )
        own = times(bodies.inertia[i], transposed_times(bodies.rotation[i], spin))
        bodies.force[i] = velocity * (touched * bodies.mass[i])
        bodies.torque[i] = (bodies.rotation[i] @ own) * touched

    @slot
    @kernel
    def changes(self, q: Floats, q1: Floats, h: float) -> tuple[Floats, Floats]:
        """A mechanism that took no impulse keeps the smooth step, and so its full order."""
        system, bodies, flights, movers = (
            self.system,
            self.system.bodies,
            self.flights,
            self.batches.movers,
        )
        for i in range(bodies.count):
            faster, turning = (
                movers.velocity[i] - flights.velocity[i],
                movers.spin[i] - flights.spin[i],
            )
            if bodies.mechanism[i] >= 0 and dot(faster, faster) + dot(turning, turning) > _ROUNDING:
                flights.touched[bodies.mechanism[i]] = 1
        system.move(q, system.difference(q, q1))
        for i in each(0, bodies.count):
            shift, turn = movers.shift[i] - bodies.velocity[i], movers.turn[i] - bodies.spin[i]
            self.load_momentum(i, shift / h, turn / h)
        mean = system.respond(q)
        for i in each(0, bodies.count):
            self.load_momentum(
                i, movers.velocity[i] - flights.velocity[i], movers.spin[i] - flights.spin[i]
            )
        return mean, system.respond(q)
