"""What a third party's plugins cost against the built-ins that do the same work.

The plugins here use public names only. Each runs compiled and as plain Python, on a small scene,
where calls cost most, and on a large one. Times are of the processor, the best of the rounds.
"""

import argparse
import logging
import time

import numpy as np
import processes
import report

import aero_core as aero
from aero_core.kernels import Floats, each, kernel, norm, unit
from aero_core.plugin import Bodies, ForceLaw, Integrator, System

TARGET = 1.5
"""The most that a compiled plugin may take, as a multiple of the built-in's time."""


class Classical(Integrator):
    """Runge-Kutta's classical method, written out."""

    order = 4

    @kernel
    def step(
        self, system: System, t: float, q: Floats, v: Floats, h: float, memory: Floats
    ) -> tuple[Floats, Floats, Floats]:
        rate, a = v, system.acceleration(t, q, v)
        rates, accelerations = rate.copy(), a.copy()
        for stage in range(3):
            c, weight = (0.5, 2.0) if stage < 2 else (1.0, 1.0)
            moved, u = c * h * rate, v + c * h * a
            rate = system.dexpinv(moved, u)
            a = system.acceleration(t + c * h, system.retract(q, moved), u)
            rates += weight * rate
            accelerations += weight * a
        return system.retract(q, h / 6 * rates), v + h / 6 * accelerations, memory


class Hooke(ForceLaw):
    body_count = 2
    uses_velocity = False
    length: Floats
    stiffness: Floats

    @kernel
    def apply(self, bodies: Bodies, t: float) -> None:
        for i in each(0, self.count):
            lever_a, lever_b, offset = self.anchors(bodies, i)
            tension = self.stiffness[i] * (norm(offset) - self.length[i])
            self.pull(bodies, i, lever_a, lever_b, tension * unit(offset))


class PlainClassical(Classical):
    def step(self, system, t, q, v, h, memory):
        return Classical.step(self, system, t, q, v, h, memory)


class PlainHooke(Hooke):
    def apply(self, bodies, t):
        Hooke.apply(self, bodies, t)


def _balls(count):
    shapes = [aero.Shape(aero.Sphere(0.02))]
    places = [(0.1 * k + 0.1, 0, 0) for k in range(count)]
    return [aero.Body(f"ball {k}", shapes, position=p, mass=1) for k, p in enumerate(places)]


def _started(scene, integrator):
    return aero.Simulation(
        scene, backend="numba", integrator=integrator, collisions=False, subdivide=False, dt=1e-4
    )


def jointed_chain(count, integrator):
    balls = _balls(count)
    joints = [
        aero.Joint.at(f"joint {k}", "ball", parent, ball, (0.1 * k + 0.05, 0, 0))
        for k, (parent, ball) in enumerate(zip([None, *balls], balls, strict=False))
    ]
    return _started(aero.Scene(balls, joints, gravity=(0, 0, -9.81)), integrator)


def sprung_chain(count, law):
    balls = _balls(count)
    names = [None, *(ball.name for ball in balls)]
    springs = [
        aero.Force(f"spring {k}", law, names[k : k + 2], {"length": 0.1, "stiffness": 1e4})
        for k in range(count)
    ]
    return _started(aero.Scene(balls, (), springs, gravity=(0, 0, -9.81)), "verlet")


STUDIES = {
    "integrator": (jointed_chain, "rk4", Classical, PlainClassical),
    "force law": (sprung_chain, "spring", Hooke, PlainHooke),
}


def _microseconds(simulation, start, steps):
    simulation.restore(start)
    began = time.process_time()
    simulation.step(steps)
    return 1e6 * (time.process_time() - began) / steps


def compared(kind, count, rounds):
    make, *plugins = STUDIES[kind]
    simulations = [make(count, plugin) for plugin in plugins]
    for simulation in simulations:
        simulation.step(100)
        np.testing.assert_allclose(
            simulation.state.velocity, simulations[0].state.velocity, atol=1e-9
        )
    assert not simulations[1].summary.python_parts, simulations[1].summary.python_parts
    starts = [simulation.snapshot() for simulation in simulations]
    steps = 100_000 // count, 100_000 // count, 200
    times = [list(map(_microseconds, simulations, starts, steps)) for _ in range(rounds)]
    built_in, compiled, plain = np.min(times, axis=0).tolist()
    return {
        "plugin": kind,
        "bodies": count,
        "built-in, µs": built_in,
        "compiled, µs": compiled,
        "ratio": compiled / built_in,
        "Python, µs": plain,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-r", "--repeats", type=report.positive(int), default=5, help="rounds (default 5)")
    add("--json", type=report.output_path, metavar="FILE", help="write every figure")
    options = parser.parse_args()
    logging.getLogger("aero").addFilter(lambda record: "run in Python" not in record.getMessage())
    rows = [compared(kind, count, options.repeats) for kind in STUDIES for count in (2, 200)]
    report.print_table("time of a step", rows)
    met = all(row["ratio"] <= TARGET for row in rows)
    print(f"- target: a ratio of at most {TARGET}: {'met' if met else 'MISSED'}\n")
    print("; ".join(map(str, processes.machine().values())))
    report.write_json(options.json, {"version": 1, "machine": processes.machine(), "rows": rows})


if __name__ == "__main__":
    main()
