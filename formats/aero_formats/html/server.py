"""Starts viser where only this machine can reach it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import rich

from aero_core.hooks import require

if TYPE_CHECKING:
    import viser


@contextlib.contextmanager
def _without_banner() -> Iterator[None]:
    """viser prints through rich, which in a notebook goes past a redirected standard output."""
    console = rich.get_console()
    was_quiet, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = was_quiet


@contextlib.contextmanager
def loopback_server(port: int = 0) -> Iterator[viser.ViserServer]:
    """On `port` or the next one that is free; for 0, on any."""
    with _without_banner():
        server = require("viser", "view").ViserServer("127.0.0.1", port, "aero", verbose=False)
    try:
        # The share button would open a tunnel from the internet.
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        yield server
    finally:
        with _without_banner():
            server.stop()
