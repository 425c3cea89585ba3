"""Hands runs to Dask's workers, a few at a time, and brings back what they found."""

from __future__ import annotations

import contextlib
import logging
import os
import queue
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from aero_core import AeroError, InputError
from aero_core.hooks import require
from aero_plugins.sweep.trial import run_trial

Task = tuple[int, tuple[Any, ...]]
"""The number of a run, and the arguments of `run_trial` after the scene."""
Outcomes = Generator[tuple[int, dict[str, Any]], None, None]

_LOOPBACK = "127.0.0.1"
_SECONDS_BETWEEN_LOOKS = 1.0


def outcomes(
    scene: bytes, tasks: Iterable[Task], count: int, workers: int | None, scheduler: Any
) -> Outcomes:
    """In the order in which they finish. Closing the generator cancels the rest."""
    if workers == 0 or not count:
        yield from ((run, run_trial(scene, *arguments)) for run, arguments in tasks)
        return
    dask = require("distributed", "cluster")
    with _client(dask, count, workers, scheduler) as client:
        # A task, unlike scattered data, is done again if the workers that hold its result die.
        shared = client.submit(bytes, scene, pure=False)
        lost: list[Task] = []
        yield from _completed(dask, client, shared, tasks, _room(client), lost.append)
        # Dask blames all runs that a dying worker held. One by one, only the culprit fails.
        for task in lost:
            again: list[Task] = []
            yield from _completed(dask, client, shared, [task], lambda: 1, again.append)
            if again:
                error = "its worker died each time, as after a crash or with too little memory"
                row = {"status": "failed", "error": error}
                yield task[0], {"row": row, "arrays": None, "notices": []}


@contextlib.contextmanager
def _client(dask: Any, count: int, workers: int | None, scheduler: Any) -> Iterator[Any]:
    if isinstance(scheduler, dask.Client):
        yield scheduler
        return
    with contextlib.ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(_same_environment())
            cores = require("dask.system", "cluster").CPU_COUNT
            scheduler = stack.enter_context(_local_cluster(dask, min(workers or cores, count)))
        try:
            client = dask.Client(scheduler, set_as_default=False)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from error
        stack.callback(_close_quietly, client)
        yield client


def _close_quietly(client: Any) -> None:
    """A client that has lost its scheduler logs a traceback as it gives up reconnecting."""
    logger = logging.getLogger("distributed.client")
    before, logger.disabled = logger.disabled, True
    try:
        client.close()
    finally:
        logger.disabled = before


def _local_cluster(dask: Any, workers: int) -> Any:
    """Even with no dashboard, each process has an HTTP server, which is kept on loopback too."""
    try:
        return dask.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            memory_limit=0,  # Dask would pause a worker for ever, since a run cannot be spilled.
            preload=["aero_plugins.sweep.preload"],
            silence_logs=logging.CRITICAL,
        )
    except (OSError, RuntimeError) as error:
        hint = 'a script must call sweep under `if __name__ == "__main__":`'
        raise AeroError(f"the workers did not start ({error}); {hint}") from error


@contextlib.contextmanager
def _same_environment() -> Iterator[None]:
    """Dask sets variables for its workers, such as OMP_NUM_THREADS, in the parent process."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _room(client: Any) -> Callable[[], int]:
    """How many runs may be under way: two for each thread, so that none waits for the next."""
    threads, looked, said = 0, -_SECONDS_BETWEEN_LOOKS, False

    def room() -> int:
        nonlocal threads, looked, said
        if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
            threads, looked = sum(client.nthreads().values()), time.monotonic()
            if not threads and not said:
                said = True
                logging.getLogger("aero").warning("the scheduler has no workers; waiting for one")
        return max(1, 2 * threads)

    return room


def _completed(
    dask: Any,
    client: Any,
    scene: Any,
    tasks: Iterable[Task],
    room: Callable[[], int],
    on_killed: Callable[[Task], None],
) -> Outcomes:
    waiting, under_way = iter(tasks), dict[Any, Task]()
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        while True:
            while len(under_way) < room() and (task := next(waiting, None)):
                future = client.submit(run_trial, scene, *task[1], pure=False)
                under_way[future] = task
                future.add_done_callback(done.put)
            if not under_way:
                return
            with contextlib.suppress(queue.Empty):
                future = done.get(timeout=_SECONDS_BETWEEN_LOOKS)
                task = under_way.pop(future)
                try:
                    yield task[0], future.result()
                except dask.KilledWorker:
                    on_killed(task)
                finally:
                    future.release()
    except Exception as error:  # `run_trial` raises nothing, so this is the cluster's.
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        hint = "is the scheduler up, and has each worker this release of aero?"
        raise AeroError(f"the cluster failed ({cause}); {hint}") from error
    finally:
        for future in under_way:
            future.release()
