"""Scenes to sweep, and what a serial run of them gives."""

import numpy as np

import aero_core as aero
from sample_scenes import DOWN, ball

QUICK = {"backend": "numpy", "duration": 0.05}
ARRAYS = "time", "position", "orientation", "velocity", "angular_velocity", "energy"


def shaken(mass=1.0, seed=0):
    """A ball on a spring, in gravity that varies at random."""
    spring = aero.Force("spring", "spring", (None, "ball"), {"stiffness": 100.0, "length": 0.5})
    noise = aero.Force("noise", "random-gravity", (), {"percent": 20.0, "seed": seed})
    body = ball("ball", mass=mass, position=(1, 0, 0))
    return aero.Scene([body], forces=[spring, noise], gravity=DOWN)


def assert_equals_serial_runs(rows, **choices):
    """Each row and its trajectory, to the last bit, for a sweep of `shaken`."""
    assert rows
    for row in rows:
        scene = shaken(row.get("ball.mass", 1.0), row.get("seed", 0))
        given = {name: row[name] for name in ("integrator", "dt") if name in row}
        run = aero.Simulation(scene, backend="numpy", **given, **choices).run(QUICK["duration"])
        assert (row["status"], row["energy"]) == ("finished", run.energy[-1])
        assert [row[f"end.ball.{x}"] for x in "xyz"] == run.position[-1, 0].tolist()
        with np.load(row["trajectory"]) as arrays:
            for name in ARRAYS:
                assert arrays[name].tobytes() == getattr(run, name).tobytes()
