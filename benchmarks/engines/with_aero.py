"""aero with its defaults, told only the step and what the case names."""

import time

import aero_core as aero
from engines import Unsupported


class Runner:
    def __init__(self, case, scene, backend="numba"):
        try:
            self.simulation = aero.Simulation(scene, backend=backend, dt=case.dt, **case.settings)
        except aero.SetupError as error:
            raise Unsupported(str(error)) from error
        self.adaptive = "tolerance" in case.settings

    @property
    def compile_seconds(self):
        return self.simulation.summary.compile_time

    @property
    def internal_steps(self):
        return self.simulation.summary.internal_steps

    def advance(self, until):
        simulation = self.simulation
        left, compiling = until - simulation.time, self.compile_seconds
        if self.adaptive:
            # `run` also takes samples, which no peer is charged for.
            before = simulation.summary.wall_time
            simulation.run(left, sample=left)
            return simulation.summary.wall_time - before
        began = time.perf_counter()
        simulation.step(round(left / simulation.dt))
        return time.perf_counter() - began - (self.compile_seconds - compiling)

    def state(self):
        return self.simulation.state
