"""Runs for the live viewer, computed in a thread of their own while they are being watched."""

from __future__ import annotations

import bisect
import math
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from aero_core import AeroError, InputError, Registry, Sample, Scene, Simulation, Trajectory
from aero_core.kernels import Floats
from aero_formats.drawing.frames import Frames
from aero_formats.drawing.props import Drawing
from aero_formats.drawing.stage import Stage, up_of

RECORDED = "as recorded"
USUAL_DURATION = 10.0
_HEAD_START = 1.5
"""Seconds of computing before the first picture, so that the camera knows where things go."""


class Shot(NamedTuple):
    """`contacts` is (count, 2, 3): the point and the normal of each."""

    time: float
    bodies: Frames
    energy: float
    contacts: Floats

    @classmethod
    def of(cls, sample: Sample, simulation: Simulation | None = None) -> Shot:
        touching = [(c.point, c.normal) for c in simulation.contacts] if simulation else []
        contacts = np.reshape(touching, (-1, 2, 3))
        return cls(sample.time, Frames.of(sample), sample.energy, contacts)


@attrs.define(eq=False)
class Film:
    """A run as far as it is known. One thread appends to it while another reads."""

    integrator: str
    shots: list[Shot]
    status: str
    is_growing: bool = True

    def at(self, instant: float) -> Shot:
        """The last shot that is not later."""
        index = bisect.bisect_right(self.shots, instant + 1e-9, key=lambda shot: shot.time)
        return self.shots[max(index - 1, 0)]


class Projectionist:
    """Holds the `film` on show. What is wrong with the first run is raised on entry."""

    def __init__(
        self,
        content: Scene | Trajectory,
        plan: Mapping[str, Any],
        up: str | None,
        follow: str | None,
    ) -> None:
        self._recording = content if isinstance(content, Trajectory) else None
        self.scene = content if isinstance(content, Scene) else content[0].applied_to(content.scene)
        self._choices = dict(plan)
        self._sample = self._choices.pop("sample", None)
        usual = USUAL_DURATION if isinstance(content, Scene) else float(np.ptp(content.time))
        self.duration: float = self._choices.pop("duration", usual)
        if not 0 <= self.duration < math.inf:
            raise InputError(f"duration must be a finite number from 0, not {self.duration!r}")
        self.follow = None if follow is None else self.scene.body(follow).name
        self.drawing = Drawing(self.scene)
        self.stage = Stage(self.drawing, up_of(self.scene, up))
        self.integrators = [RECORDED] * bool(self._recording) + Registry().names("integrators")
        self._work: queue.SimpleQueue[tuple[Film, Iterator[Shot]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._compute, daemon=True)
        self._is_closing = False

    def __enter__(self) -> Projectionist:
        if self._recording and "integrator" not in self._choices:
            self.switch(RECORDED)
        else:
            self._begin()
        for shot in self.film.shots[:: math.ceil(len(self.film.shots) / 200)]:
            self.stage.include(shot.bodies)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closing = True
        self._work.put(None)
        self._thread.join(timeout=2.0)  # It may be in the middle of compiling.

    def switch(self, integrator: str) -> None:
        """Start again from the beginning. A failure becomes the new film's status."""
        if self._recording and integrator == RECORDED:
            shots = [Shot.of(self._recording[i]) for i in range(len(self._recording))]
            self.film = Film(RECORDED, shots, "recorded", is_growing=False)
            return
        start = Shot(self.scene.time, self.drawing.start, math.nan, np.zeros((0, 2, 3)))
        self.film = Film(integrator, [start], "setting up")
        self._work.put((self.film, self._shots(self.film, integrator=integrator)))

    def _begin(self) -> None:
        self.film = Film("", [], "")
        shots = self._shots(self.film)
        self.film.shots.append(next(shots))
        self._extend(self.film, shots, time.monotonic() + _HEAD_START)
        self._work.put((self.film, shots))

    def _shots(self, film: Film, **changes: Any) -> Iterator[Shot]:
        simulation = Simulation(self.scene, **(self._choices | changes))
        samples = simulation.samples(self.duration, self._sample)
        summary = simulation.summary
        film.integrator = film.integrator or summary.integrator
        film.status = f"{film.integrator} on {summary.backend}"
        first = Shot.of(next(samples), simulation)
        if film.shots:
            film.shots[0] = first
        else:
            yield first
        for sample in samples:
            yield Shot.of(sample, simulation)

    def _compute(self) -> None:
        while work := self._work.get():
            try:
                self._extend(*work)
            except Exception as error:  # Of a plugin. The viewer goes on, and shows it.
                work[0].status, work[0].is_growing = f"{type(error).__name__}: {error}", False

    def _extend(self, film: Film, shots: Iterator[Shot], deadline: float = math.inf) -> None:
        try:
            while film is self.film and not self._is_closing and time.monotonic() < deadline:
                film.shots.append(next(shots))
        except StopIteration:
            film.is_growing = False
        except AeroError as error:
            film.status, film.is_growing = str(error), False
