"""Gravity that varies at random, as a smooth function of time alone."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from aero_core.hooks import hookimpl
from aero_core.kernels import Floats, Ints, Vec3, add_at, each, kernel, norm
from aero_core.plugin import Bodies, ForceLaw

_MASK = 2**31 - 1


@kernel
def _stirred(x: int, more: int) -> int:
    """A hash on 31 bits, whose products fit in 64, so that Python and compiled code agree."""
    x = (x + (more & _MASK) + 0x3C6EF372) & _MASK
    x = ((x ^ (x >> 15)) * 0x2C1B3C6D) & _MASK
    x = ((x ^ (x >> 12)) * 0x297A2D39) & _MASK
    return x ^ (x >> 15)


@kernel
def _draw(seed: int, knot: int) -> Vec3:
    """A point of the unit ball, uniformly distributed, for each seed and knot."""
    state = _stirred(_stirred(_stirred(0, seed), seed >> 31), knot)
    height = 2.0 * _stirred(state, 1) / _MASK - 1.0
    angle = math.tau * _stirred(state, 2) / _MASK
    ring = math.sqrt(1.0 - height * height)
    radius = math.pow(_stirred(state, 3) / _MASK, 1.0 / 3.0)
    return radius * Vec3(ring * math.cos(angle), ring * math.sin(angle), height)


class RandomGravity(ForceLaw):
    """Adds to gravity a vector of at most `percent` of its size, drawn anew every `interval`.

    Draws are blended with a quintic, so every integrator, step and backend meets the same
    function, and a run that goes on from a saved state meets it too.
    """

    body_count = 0
    defaults: ClassVar[Mapping[str, Any]] = {"seed": 0, "interval": 0.05}
    uses_velocity = False
    percent: Floats
    seed: Ints
    interval: Floats

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for k in range(self.count):
            place = t / max(self.interval[k], 1e-9)
            knot, seed = math.floor(place), int(self.seed[k])
            s = place - knot
            blend = s * s * s * (10.0 + s * (6.0 * s - 15.0))
            draw = (1.0 - blend) * _draw(seed, knot) + blend * _draw(seed, knot + 1)
            change = draw * (0.01 * self.percent[k] * norm(bodies.gravity))
            for i in each(0, bodies.count):
                add_at(bodies.force, i, change * bodies.weight[i])


@hookimpl
def aero_forces() -> Mapping[str, object]:
    return {"random-gravity": RandomGravity}
