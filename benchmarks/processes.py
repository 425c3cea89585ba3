"""Run a function in a fresh process with one thread, so that its peak memory is its own."""

import multiprocessing
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

_THREAD_SWITCHES = "AERO", "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"


def _watched(function, *arguments):
    """The result, and whether kernels were compiled: aero imports numba for nothing else."""
    return function(*arguments), "numba" in sys.modules


def _spawned(function, *arguments):
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREAD_SWITCHES})
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watched, function, *arguments).result()


def isolated(function, *arguments):
    """Repeats a run that had to compile, since its peak memory is the compiler's."""
    result, compiled = _spawned(function, *arguments)
    if compiled:
        print("  that run compiled kernels; running it again", file=sys.stderr)
        result, _ = _spawned(function, *arguments)
    return result


def _proc_field(file, name):
    path = Path("/proc", file)
    lines = path.read_text().splitlines() if path.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), None)


def peak_megabytes():
    """The most that this process has held in memory. Known on Linux only."""
    # getrusage would not do: its peak is inherited from the parent.
    peak = _proc_field("self/status", "VmHWM")
    return int(peak.split()[0]) * 1024 / 1e6 if peak else float("nan")


def machine():
    return {
        "processor": _proc_field("cpuinfo", "model name") or platform.processor(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
