"""Writes a file and its side files whole or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from aero_core.errors import FileError


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, and SIGTERM if Python handles it, until the block has ended."""
    handlers = {}
    held: list[int] = []
    try:
        if threading.current_thread() is threading.main_thread():
            for number in (int(signal.SIGINT), int(signal.SIGTERM)):
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, lambda caught, _: held.append(caught))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if held:
        handlers[held[0]](held[0], None)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Blame `path` for an error of the operating system."""
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error


class Draft:
    """Hidden files in the folder of `path`, which take their real names on `commit`.

    Leaving the `with` block removes whatever was not committed.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._drafts: dict[Path, Path] = {}  # By the file that each will become.
        with writing(path):
            self._target = _replaceable(path)
            self.stream = self._open(self._target)

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # On a full disk, closing fails to flush.
            self.stream.close()
        for draft in self._drafts.values():
            draft.unlink(missing_ok=True)

    def attach(self, relative_name: str, data: bytes) -> None:
        name = Path(relative_name)
        if name.anchor or ".." in name.parts or not name.parts or "\0" in relative_name:
            raise FileError(self._path, f"the side file {relative_name!r} is not in its folder")
        path = self._path.parent / name
        with writing(path):
            target = _replaceable(path)
            if target == self._target:
                raise FileError(self._path, "a side file has the same name")
            with self._open(target) as stream:
                stream.write(data)

    def commit(self) -> None:
        """Move the side files into place, and the main file last."""
        with writing(self._path), uninterrupted():
            if not self.stream.closed:
                self.stream.flush()
                os.fsync(self.stream.fileno())
                self.stream.close()
            for target in self._drafts:
                target.parent.mkdir(parents=True, exist_ok=True)
            for target, draft in reversed(self._drafts.items()):
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
            self._drafts.clear()

    def _open(self, target: Path) -> BinaryIO:
        if target in self._drafts:
            return self._drafts[target].open("w+b")
        draft = self._target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
        stream = draft.open("x+b")
        self._drafts[target] = draft
        return stream


def _replaceable(path: Path) -> Path:
    """The file behind `path` and its links, if that may be made or replaced."""
    target = Path(os.path.realpath(path))
    if target.exists():
        if not target.is_file():
            found = "a folder" if target.is_dir() else "a pipe or a device"
            raise FileError(path, f"cannot be written: it is {found}")
        if not os.access(target, os.W_OK):
            raise FileError(path, "cannot be written: it is read-only")
    return target
