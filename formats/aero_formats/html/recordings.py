"""Reads the runs that aero has written, to play them."""

from __future__ import annotations

import csv
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from aero_core import FileError, Scene, Trajectory
from aero_core.files import read_lines
from aero_core.formats import Report
from aero_core.kernels import Floats
from aero_formats.aero.bodies import Conventions
from aero_formats.aero.materials import Table
from aero_formats.aero.sections import Contents, Section
from aero_formats.aero.state import StateReader
from aero_formats.csv import HEADER
from aero_formats.npz import VERSION

_ARRAYS = ("position", "orientation", "velocity", "angular_velocity")
_WIDTH = 13


def read_run(path: Path, scene: Scene) -> Trajectory:
    """Only an `.npz` holds the energy. That of the others is NaN."""
    reader = {".npz": _archive, ".csv": _table}.get(path.suffix.lower(), _sequence)
    try:
        time, motion, energy = reader(path, [body.name for body in scene.bodies])
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error
    if not len(time):
        raise FileError(path, "expected a run, found no sample")
    position, orientation, velocity, spin = np.split(motion, [3, 7, 10], axis=2)
    lengths = np.linalg.norm(orientation, axis=2, keepdims=True)
    if not (np.isfinite(time).all() and np.isfinite(motion).all() and lengths.all()):
        raise FileError(path, "expected finite numbers, and quaternions that are not zero")
    if (np.diff(time) < 0).any():
        back = time[1:][np.diff(time) < 0][0]
        raise FileError(path, f"expected samples in order, but the time goes back to {back:g}")
    if energy is None:
        energy = np.full(len(time), np.nan)
    return Trajectory(scene, time, position, orientation / lengths, velocity, spin, energy)


def _check_names(path: Path, found: Sequence[str], names: Sequence[str], line: int | None) -> None:
    if len(found) != len(names):
        raise FileError(path, f"expected the scene's {len(names)} bodies, found {len(found)}", line)
    for name, other in zip(names, found, strict=True):
        if other != name:
            raise FileError(path, f"expected the scene's body {name!r}, found {other!r}", line)


def _sequence(path: Path, names: Sequence[str]) -> tuple[Floats, Floats, None]:
    tables = Contents(path, 0, Report()).sections
    table = Table([tables["M"]] if "M" in tables else [])
    times, motion = [], []
    for section in _states(path):
        state = StateReader(table, Conventions.of("z", "y"), Report()).read(section)
        _check_names(path, [body.name for body in state.bodies], names, section.lines[0][0])
        times.append(state.time)
        rows = [[x for array in _ARRAYS for x in getattr(body, array)] for body in state.bodies]
        motion.append(np.reshape(rows, (-1, _WIDTH)))
    return np.array(times), np.array(motion), None


def _states(path: Path) -> Iterator[Section]:
    """The whole states of a file whose structure `Contents` has checked."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(read_lines(path), 1):
        word = line.partition("#")[0].strip()
        if lines and word == "Q":
            yield Section(path, lines)
            lines = []
        elif lines or word == "Z":
            lines.append((number, line))


def _archive(path: Path, names: Sequence[str]) -> tuple[Floats, Floats, Floats]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            version, found = int(archive["version"]), archive["names"].astype(str).tolist()
            time, energy = (archive[name].astype(float) for name in ("time", "energy"))
            motion = np.concatenate([archive[name] for name in _ARRAYS], axis=2, dtype=float)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(path, f"expected a run as aero writes it: {error}") from error
    if version > VERSION:
        raise FileError(path, f"expected version {VERSION}, found {version}; update aero")
    _check_names(path, found, names, None)
    if not time.shape == energy.shape == motion.shape[:1] or motion.shape[1:] != (len(names), 13):
        raise FileError(path, "expected a row for each sample and body in every array")
    return time, motion, energy


def _table(path: Path, names: Sequence[str]) -> tuple[Floats, Floats, None]:
    numbers: list[Floats] = []
    for line, (time, label, *cells) in _records(path):
        name = names[len(numbers) % len(names)] if names else ""
        # The writer puts an apostrophe before a name that would read as a formula.
        if label.lstrip("'").strip() != name.lstrip("'").strip():
            raise FileError(path, f"expected the scene's body {name!r}, found {label!r}", line)
        try:
            numbers.append(np.array([time, *cells], dtype=float))
        except ValueError as error:
            raise FileError(path, f"expected numbers: {error}", line) from None
    if not names or len(numbers) % len(names):
        raise FileError(path, f"expected a row for each of the scene's {len(names)} bodies")
    rows = np.reshape(numbers, (-1, len(names), 1 + _WIDTH))
    return rows[:, 0, 0], rows[:, :, 1:], None


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Our columns of each row, with its line. A spreadsheet may have moved them, or added some."""
    columns = HEADER.split(",")
    first = next((line for line in read_lines(path) if line.strip()), "")
    lines = (line.rstrip("\n") + "\n" for line in read_lines(path))
    reader = csv.reader(lines, delimiter=max(",;\t", key=first.count))
    rows = (row for row in reader if "".join(row).strip())
    try:
        header = [cell.strip().lower() for cell in next(rows, ())]
        for name in columns:
            if header.count(name) != 1:
                cause = f"expected one column {name!r} in a header such as {HEADER}"
                raise FileError(path, cause, reader.line_num or 1)
        places = [header.index(name) for name in columns]
        for row in rows:
            if len(row) <= max(places) or any(row[len(header) :]):
                cause = f"expected {len(header)} cells, found {len(row)}"
                raise FileError(path, cause, reader.line_num)
            yield reader.line_num, [row[place] for place in places]
    except csv.Error as error:
        raise FileError(path, f"expected CSV: {error}", reader.line_num) from None
