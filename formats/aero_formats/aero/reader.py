"""Puts a scene together from a file and the tables that go with it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import attrs

from aero_core import Scene
from aero_core.errors import FileError, InputError
from aero_core.formats import Report
from aero_formats.aero.bodies import Conventions
from aero_formats.aero.configuration import configured, read_entries
from aero_formats.aero.materials import Table
from aero_formats.aero.sections import TITLES, Contents, Section
from aero_formats.aero.state import StateReader


def read_scene(
    path: Path,
    report: Report,
    others: Sequence[tuple[Path, str]],
    state: int | str,
    conventions: Conventions,
) -> Scene:
    """`others` are further files, each with the letters of the sections to take from it."""
    sections = _sections_with_state(path, _index(state), report)
    layers = [sections, *(_tables_of(other, letters, report) for other, letters in others)]
    table = Table([layer["M"] for layer in layers if "M" in layer])
    entries = read_entries([layer["P"] for layer in layers if "P" in layer], report)
    reader = StateReader(table, conventions, report)
    scene = reader.read(sections["Z"]) if "Z" in sections else Scene()
    scene = attrs.evolve(scene, materials=table.materials)
    return configured(scene, entries, reader.seed, table.extras)


def _index(state: int | str) -> int:
    try:
        return int(str(state))
    except ValueError:
        raise InputError(f"state must be a whole number, not {state!r}") from None


def _sections_with_state(path: Path, index: int, report: Report) -> dict[str, Section]:
    contents = Contents(path, index, report)
    count = contents.state_count
    if not -max(count, 1) <= index < count:
        raise FileError(path, f"there is no state {index}; the file has {count}, counted from 0")
    if index < -1:  # Reading twice needs no memory for the states that come after it.
        contents = Contents(path, count + index, report)
    return contents.sections


def _tables_of(path: Path, letters: str, report: Report) -> dict[str, Section]:
    sections = Contents(path, -1, report).sections
    found = {letter: sections[letter] for letter in letters if letter in sections}
    # A world's table may be asked for by kind, but a second scene is more likely a slip.
    if not found or ("Z" in sections and len(letters) > 1):
        wanted = " or ".join(f"a {TITLES[letter]}" for letter in letters)
        other = "Z" if "Z" in sections else next(iter(sections))
        cause = f"expected {wanted}, found a {TITLES[other]}"
        raise FileError(path, cause, sections[other].lines[0][0])
    return found
