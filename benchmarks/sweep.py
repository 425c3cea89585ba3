"""A sweep on two workers against the same sweep on one. It needs two idle cores.

Times are of the wall clock, for the whole call: starting and stopping the cluster count.
"""

import argparse
import time
from pathlib import Path

import aero_core as aero
from aero_plugins.sweep import sweep

TARGET = 1.7
"""The least that two workers must gain."""
SCENE = Path(__file__).parents[1] / "examples" / "chain.world"


def timed(scene, runs, duration, workers):
    """Seconds, and the rows without their own timings."""
    began = time.perf_counter()
    gravities = [-9.0 - run / runs for run in range(runs)]
    found = sweep(scene, {"gravity.y": gravities}, duration=duration, sample=1.0, workers=workers)
    return time.perf_counter() - began, [row | {"wall_time": None} for row in found.rows()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=16)
    parser.add_argument("--duration", type=float, default=10.0, help="simulated seconds a run")
    given = parser.parse_args()
    scene = aero.load(SCENE)
    timed(scene, 1, given.duration, workers=0)  # Fills the cache of kernels.
    (one, first), (two, second) = (timed(scene, given.runs, given.duration, n) for n in (1, 2))
    agree = first == second and all(row["status"] == "finished" for row in first)
    print(f"{given.runs} runs of {SCENE.name}, {given.duration:g} s each, on {first[0]['backend']}")
    print(f"one worker {one:.1f} s, two workers {two:.1f} s: {one / two:.2f} times as fast")
    print(f"target {TARGET}: {'met' if one / two >= TARGET else 'missed'}")
    print(f"rows finished and equal bit for bit: {'yes' if agree else 'NO'}")
    return int(not agree or one / two < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
