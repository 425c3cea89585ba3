"""Dask runs this in each local worker as it starts."""

import signal


def dask_setup(worker: object) -> None:
    """A terminal sends Ctrl-C to the workers too. It is the sweep that stops them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
