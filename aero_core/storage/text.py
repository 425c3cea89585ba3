"""Reads text however it was saved."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import stat
from collections.abc import Iterator
from typing import TypeAlias

from aero_core.errors import FileError

AnyPath: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 2**30
MAX_LINE_LENGTH = 2**26
HEAD_BYTES = 2**16

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = "expected text, found binary data"


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("aero-latin-1", _as_latin_1)


def read_text(path: AnyPath) -> str:
    """The text of a file of at most 1 GiB, with no BOM and with LF for CRLF and CR.

    It may be UTF-8, UTF-16 (with or without a BOM) or UTF-32; bytes that are not valid UTF-8 are
    taken as Latin-1. A file that is missing, binary or too large raises `FileError`.
    """
    with _open_text(path) as stream:
        size = os.fstat(stream.fileno()).st_size
        if size > MAX_FILE_BYTES:
            raise FileError(path, f"has {size:,} bytes, over the limit of {MAX_FILE_BYTES:,}")
        text = stream.read()
    if "\0" in text:
        raise FileError(path, _NOT_TEXT, text.count("\n", 0, text.index("\0")) + 1)
    return text


def read_lines(path: AnyPath) -> Iterator[str]:
    """The lines of `read_text`, each with its LF, one at a time and from a file of any size.

    A line may have 2²⁶ characters.
    """
    with _open_text(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if "\0" in line:
                raise FileError(path, _NOT_TEXT, number)
            if len(line) > MAX_LINE_LENGTH:
                raise FileError(path, f"a line is over {MAX_LINE_LENGTH:,} characters", number)
            yield line


def read_head(path: AnyPath) -> str:
    """The start of any file, binary too, as text by which to recognise its format."""
    with _open_text(path, strict=False) as stream:
        return stream.read(HEAD_BYTES)


@contextlib.contextmanager
def _open_text(path: AnyPath, *, strict: bool = True) -> Iterator[io.TextIOWrapper]:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            found = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise FileError(path, f"expected a file, found {found}")
        with open(path, "rb") as raw:
            encoding = _encoding(raw.read(HEAD_BYTES))
            raw.seek(0)
            wide_errors = "strict" if strict else "replace"
            errors = "aero-latin-1" if encoding == "utf-8-sig" else wide_errors
            with io.TextIOWrapper(raw, encoding, errors) as stream:
                yield stream
    except UnicodeDecodeError as error:
        raise FileError(path, f"{_NOT_TEXT} or damaged {error.encoding.upper()}") from error
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero high byte of each ASCII character.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 8, 4 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"
