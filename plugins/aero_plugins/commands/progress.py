"""Shows on standard error how far a run has come."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

SECONDS_BETWEEN_LINES = 5.0


@contextlib.contextmanager
def progress(duration: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the simulated time so far: a bar on a terminal, else lines."""
    if not sys.stderr.isatty():
        yield _line_printer(duration)
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.completed:.2f} of {task.total:g} s"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=Console(file=sys.stderr, markup=False, soft_wrap=True),
        transient=True,
    ) as bar:
        task = bar.add_task("run", total=duration)
        yield lambda done: bar.update(task, completed=done)


def _line_printer(duration: float) -> Callable[[float], None]:
    last = time.monotonic()

    def show(done: float) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"simulated {done:.6g} of {duration:g} s", file=sys.stderr)

    return show
