"""The simulation of a scene."""

from __future__ import annotations

import hashlib
import logging
import math
import numbers
import time
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from aero_core.engine.contact import Contact
from aero_core.engine.driver import ARRIVED, DIVERGED, FASTEST, PAUSED
from aero_core.engine.engine import Engine, chosen_backend, name_of
from aero_core.engine.model import Model
from aero_core.engine.reactions import Reaction, reaction
from aero_core.errors import InputError, SimulationError, choices
from aero_core.kernels import Floats
from aero_core.registry import Registry, default_registry
from aero_core.scene.scene import Scene
from aero_core.scene.settings import Settings
from aero_core.snapshot import Snapshot, capture, put_back
from aero_core.trajectory import Sample, State, Trajectory

_PAUSE_SECONDS = 0.2
"""Compiled code comes back to Python about this often, so that Ctrl-C is seen."""


@attrs.frozen(kw_only=True)
class Summary:
    """What a simulation runs on, and what it has done so far.

    Attributes:
        compiled: Whether the step loop is machine code.
        python_parts: What such a loop calls in Python.
        steps: Steps of `dt`, or the accepted steps of an adaptive integrator.
        internal_steps: The same, counting each part of a subdivided step and each impact.
        subdivided_steps: The steps that had to be taken in shorter parts.
        rejected_steps: Tries that missed the tolerance or did not converge.
        forced_steps: Steps over the tolerance, taken because of `min_dt`.
        early_bounces: Bounces taken at the start of their step, not at their instant.
        wall_time: Seconds spent stepping, without `compile_time`.
        worst_gap: The widest that any joint has stood open after a step, in m or rad.
    """

    backend: str
    integrator: str
    coordinates: str
    contact: str | None
    collision: str | None
    compiled: bool
    python_parts: tuple[str, ...]
    steps: int
    internal_steps: int
    subdivided_steps: int
    rejected_steps: int
    forced_steps: int
    early_bounces: int
    force_evaluations: int
    wall_time: float
    compile_time: float
    initial_energy: float
    energy: float
    worst_gap: float


def _checked_settings(given: dict[str, Any]) -> dict[str, Any]:
    known = attrs.fields_dict(Settings)
    for name in given.keys() - known.keys():
        raise InputError(f"unknown setting {name!r}; {choices(name, known)}")
    return attrs.asdict(Settings(**given), recurse=False)


def _seconds(name: str, value: Any, *, may_be_zero: bool) -> float:
    valid = isinstance(value, numbers.Real) and math.isfinite(value) and float(value) >= 0
    if not valid or not (value or may_be_zero):
        least = "0 or more" if may_be_zero else "more than 0"
        raise InputError(f"{name} must be a finite number of seconds, {least}, not {value!r}")
    return float(value)


class Simulation:
    """A scene in motion.

    Args:
        backend: `numpy`, `scipy`, `numba` or a plugin; `auto` is the fastest that is installed.
        collision: The collision backend; by default `bvh`.
        registry: Where names of plugins are looked up.
        settings: Any field of `Settings`, such as `integrator`, `dt`, `tolerance`, `contact`
            and `coordinates`. Wherever a plugin's name is accepted, so is the plugin itself.
    """

    def __init__(
        self,
        scene: Scene,
        *,
        backend: Any = "auto",
        collision: Any = None,
        registry: Registry | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(scene, Scene):
            raise InputError(f"a Simulation needs a Scene, such as `load` returns, not {scene!r}")
        self._registry = registry or default_registry()
        self._settings = _checked_settings(settings)
        self._collision = collision or "bvh"
        self._backend_name, self._backend = chosen_backend(self._registry, backend or "auto")
        compiling = self._backend.compile_seconds()
        with np.errstate(all="ignore"):
            model = Model(scene, self._registry, self._settings)
            self._engine = Engine(model, self._backend, self._collision)
            self._initial_energy = self.energy
        self._wall_time = 0.0
        self._compile_time = self._backend.compile_seconds() - compiling
        self._budget = max(1, (20_000 if self._backend.compiles else 100) // model.bodies.count)
        if parts := self._engine.python_parts():
            logging.getLogger("aero").warning("these parts run in Python: %s", ", ".join(parts))

    @property
    def dt(self) -> float:
        return self._engine.driver.dt

    @property
    def time(self) -> float:
        return self._engine.driver.t

    @property
    def energy(self) -> float:
        """Kinetic plus potential, J."""
        driver = self._engine.driver
        return float(driver.system.energy(driver.t, driver.q, driver.v))

    @property
    def state(self) -> State:
        """A copy of the bodies' poses and velocities."""
        return State(self.time, *self._motion())

    @property
    def scene(self) -> Scene:
        """The scene as it now stands."""
        return self.state.applied_to(self._engine.model.scene)

    @property
    def contacts(self) -> list[Contact]:
        """The points at which bodies touch."""
        driver = self._engine.driver
        return (
            driver.system.contact.contacts(driver.q, driver.v) if driver.system.has_contact else []
        )

    @property
    def summary(self) -> Summary:
        engine, driver, system = self._engine, self._engine.driver, self._engine.system
        return Summary(
            backend=self._backend_name,
            integrator=name_of(engine.model.setting("integrator")),
            coordinates=engine.model.coordinates,
            contact=engine.contact_name,
            collision=engine.collision_name,
            compiled=self._backend.compiles,
            python_parts=engine.python_parts(),
            steps=driver.steps,
            internal_steps=driver.substeps,
            subdivided_steps=driver.subdivided,
            rejected_steps=driver.rejected,
            forced_steps=driver.control.forced,
            early_bounces=system.contact.early_bounces if system.has_contact else 0,
            force_evaluations=system.evaluations,
            wall_time=self._wall_time,
            compile_time=self._compile_time,
            initial_energy=self._initial_energy,
            energy=self.energy,
            worst_gap=float(driver.worst_gap),
        )

    def reaction(self, name: str) -> Reaction:
        """What the joint or the force of that name now exerts on its last body."""
        return reaction(self._engine, name)

    def step(self, count: int = 1) -> None:
        """Advance by `count` steps of `dt`."""
        if not isinstance(count, int | np.integer) or count < 0:
            raise InputError(f"the number of steps must be a whole number from 0, not {count!r}")
        driver = self._engine.driver
        driver.start_steps_here()
        self._advance(driver.origin + (driver.ticks + count) * driver.dt)

    def samples(
        self, duration: float, sample: float | None = None, *, accelerations: bool = False
    ) -> Iterator[Sample]:
        """Run for `duration` seconds, yielding the start, a state every `sample`, and the end.

        Steps land on the samples. By default those lie the whole number of steps apart that is
        nearest to 0.01 s.
        """
        duration = _seconds("duration", duration, may_be_zero=True)
        if sample is None:
            fixed = not self._engine.system.adaptive
            sample = max(1, round(0.01 / self.dt)) * self.dt if fixed else 0.01
        return self._samples(duration, _seconds("sample", sample, may_be_zero=False), accelerations)

    def _samples(self, duration: float, interval: float, accelerations: bool) -> Iterator[Sample]:
        self._engine.driver.start_steps_here()
        start = self.time
        yield self._sample(accelerations)
        count = math.ceil(duration / interval - 1e-9) or int(duration > 0)
        for index in range(1, count + 1):
            self._advance(start + (duration if index == count else index * interval))
            yield self._sample(accelerations)

    def run(
        self, duration: float, sample: float | None = None, *, accelerations: bool = False
    ) -> Trajectory:
        """The `samples` of a run, kept in memory."""
        scene, kept = self._engine.model.scene, list[Sample]()
        try:
            for found in self.samples(duration, sample, accelerations=accelerations):
                kept.append(found)
        except SimulationError as error:
            error.trajectory = Trajectory.of(scene, kept)
            raise
        return Trajectory.of(scene, kept)

    def snapshot(self) -> Snapshot:
        """All that `restore` needs to go on from here, bit for bit."""
        return Snapshot(self.time, capture(self._engine.driver), self._setup())

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of this simulation, or of another of the same scene and plugins."""
        if snapshot.setup != self._setup():
            raise InputError("the snapshot is of a simulation with other bodies, joints or plugins")
        put_back(self._engine.driver, snapshot.arrays)

    def _setup(self) -> str:
        engine, scene = self._engine, self._engine.model.scene
        names = [part.name for part in (*scene.bodies, *scene.joints, *scene.forces)]
        choice = engine.model.coordinates, engine.contact_name, engine.system.size
        sizes = engine.system.rows.count, engine.system.axes.count
        return hashlib.sha256(repr((names, choice, sizes)).encode()).hexdigest()

    def _motion(self) -> list[Floats]:
        engine, frames = self._engine, self._engine.model.user_frames
        engine.driver.observe()
        count = len(engine.model.scene.bodies)
        columns = frames.position, frames.orientation, frames.velocity, frames.spin
        return [column.array[:count].copy() for column in columns]

    def _sample(self, accelerations: bool) -> Sample:
        position, orientation, velocity, spin = self._motion()
        sample = Sample(self.time, position, orientation, velocity, spin, self.energy)
        if not accelerations:
            return sample
        self._engine.driver.accelerate()
        bodies = self._engine.system.bodies
        linear, angular = (x.array[: len(position)].copy() for x in (bodies.velocity, bodies.spin))
        return attrs.evolve(sample, acceleration=linear, angular_acceleration=angular)

    def _advance(self, until: float) -> None:
        driver, outcome = self._engine.driver, PAUSED
        while outcome == PAUSED:
            began, compiling = time.perf_counter(), self._backend.compile_seconds()
            try:
                with np.errstate(all="ignore"):
                    outcome = driver.advance(until, self._budget)
            finally:
                compiling = self._backend.compile_seconds() - compiling
                spent = time.perf_counter() - began - compiling
                self._wall_time += spent
                self._compile_time += compiling
            if outcome == PAUSED and spent < 0.5 * _PAUSE_SECONDS:
                self._budget *= 2
            elif spent > 2 * _PAUSE_SECONDS:
                self._budget = max(1, self._budget // 2)
        if outcome != ARRIVED:
            raise self._failure(outcome)

    def _failure(self, outcome: int) -> SimulationError:
        """Names the body that the refused step made fastest."""
        engine, driver, bodies = self._engine, self._engine.driver, self._engine.system.bodies
        count = len(engine.model.scene.bodies)
        speed = np.zeros(count)
        # Where the step gave no numbers at all, the state before it tells more.
        for v in (np.nan_to_num(driver.refused, posinf=FASTEST, neginf=-FASTEST), driver.v):
            with np.errstate(all="ignore"):
                engine.system.move(driver.q, v)
                speed = np.abs(np.hstack([bodies.velocity.array, bodies.spin.array])[:count]).max(1)
            if np.isfinite(driver.refused).all():
                break
        body = engine.model.members[int(np.nan_to_num(speed, nan=np.inf).argmax())].name
        what = "diverged" if outcome == DIVERGED else "cannot find a step that is short enough"
        return SimulationError(
            f"the run {what} at t = {self.time:.9g} s, at body {body!r}; "
            "try a shorter step or an implicit integrator",
            self.time,
            body,
        )
