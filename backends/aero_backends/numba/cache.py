"""Machine code for a kernel: from this process, from the disk, or compiled now."""

from __future__ import annotations

import functools
import hashlib
import logging
import os
import tempfile
import threading
import time
from pathlib import Path

import platformdirs

from aero_backends.numba import machine
from aero_backends.numba.fingerprint import fingerprint
from aero_backends.numba.layout import Function

_log = logging.getLogger("aero")
lock = threading.RLock()
"""Held while machine code is made or loaded."""
_loaded: dict[str, int] = {}
_CHECKSUM_BYTES = 32

compile_seconds = 0.0
"""The time that this process has spent on compiling and loading kernels."""


def folder() -> Path:
    chosen = os.environ.get("AERO_CACHE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("aero") / "kernels"


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    code = stored[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == stored[:_CHECKSUM_BYTES] else None


def _write(path: Path, code: bytes) -> None:
    """Renamed into place, so that processes that compile at once never read half a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(hashlib.sha256(code).digest() + code)
        os.replace(draft.name, path)
    except OSError as error:
        _say_once(f"cannot keep compiled kernels in {path.parent}: {error.strerror}")


@functools.cache
def _say_once(message: str) -> None:
    _log.warning(message)


def address_of(function: Function, owner: type) -> int:
    """The entry of a slot's implementation. Raises `NotCompilable`."""
    global compile_seconds
    with lock:
        began = time.perf_counter()
        try:
            key = fingerprint(function, owner)
            if key not in _loaded:
                (_loaded[key],) = machine.load(_code(function, owner, key), f"aero_{key}")
            return _loaded[key]
        finally:
            compile_seconds += time.perf_counter() - began


def _code(function: Function, owner: type, key: str) -> bytes:
    path = folder() / f"{key}.bin"
    code = _read(path)
    if code is None:
        _say_once(
            "compiling the kernels that this scene needs; later runs load them from the cache"
        )
        from aero_backends.numba.compiler.entry import compile_entry  # numba is slow to import.

        began = time.perf_counter()
        code = compile_entry(function, owner, f"aero_{key}")
        _log.info("compiled %s in %.2f s", function.__qualname__, time.perf_counter() - began)
        _write(path, code)
    return code
