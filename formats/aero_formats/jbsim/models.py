"""Collision models: a first shape, and numbered operations on it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import shapely

from aero_core import Body, FileError, InputError
from aero_core.errors import choices
from aero_core.formats import Report
from aero_formats.jbsim import regions
from aero_formats.jbsim.options import Extrusion
from aero_formats.jbsim.properties import Entry, read_properties
from aero_formats.jbsim.regions import Region

MAX_DEPTH = 100
MAX_WORK = 5_000_000
"""The corners that go into all the operations of a file, together."""

_OPERATIONS = "add", "subtract", "intersect", "xor"
_CONSTANTS = {"empty": regions.EMPTY, "full": regions.FULL}
_PRIMITIVES = "ellipse", "rect", "poly", *_CONSTANTS
_NUMBERED = re.compile(r"(.*)\.([0-9]+)", re.DOTALL)
_MARGIN = 1.0


def _directives(entries: dict[str, Entry]) -> dict[str, list[Entry]]:
    """For each model, its first shape and then its steps in their order."""
    models = {key: [entry] for key, entry in entries.items() if not _NUMBERED.fullmatch(key)}
    for name in filter(models.__contains__, _PRIMITIVES):
        raise entries[name].error(f"a model cannot have the name of the shape {name!r}")
    steps = [match for key in entries if (match := _NUMBERED.fullmatch(key))]
    for step in sorted(steps, key=lambda step: (len(step[2]), step[2])):
        name, entry = step[1], entries[step[0]]
        if name not in models:
            raise entry.error(f"a step of the unknown model {name!r}; {choices(name, models)}")
        if step[0] != (expected := f"{name}.{len(models[name]) - 1}"):
            raise entry.error(f"expected {expected}, found {step[0]}; steps count up from 0")
        models[name].append(entry)
    return models


def _operation(entry: Entry) -> str:
    if (word := entry.text.partition(",")[0].strip()) not in _OPERATIONS:
        raise entry.error(f"expected an operation, found {word!r}; {choices(word, _OPERATIONS)}")
    return word


class _Models:
    def __init__(self, path: Path, segments: int) -> None:
        self.directives = _directives(read_properties(path))
        self._segments = segments
        self._regions: dict[str, Region] = {}
        self._work = 0

    def region(self, name: str, users: tuple[str, ...] = ()) -> Region:
        """`users` are the models that wait for this one."""
        if name not in self._regions:
            (first, *steps), users = self.directives[name], (*users, name)
            region = self._shape(first, first.words(), users)
            for operation, run in itertools.groupby(steps, _operation):
                entries = list(run)
                others = [self._shape(entry, entry.words()[1:], users) for entry in entries]
                self._charge(entries[0], region)
                try:
                    region = regions.combined(region, operation, others)
                except shapely.errors.GEOSException as error:
                    raise entries[0].error(f"the shapes cannot be combined: {error}") from None
            self._regions[name] = region
        return self._regions[name]

    def _charge(self, entry: Entry, region: Region) -> Region:
        self._work += int(shapely.get_num_coordinates(region))
        if self._work > MAX_WORK:
            raise entry.error(f"the operations take in more than {MAX_WORK:,} corners")
        return region

    def _shape(self, entry: Entry, words: Sequence[str], users: tuple[str, ...]) -> Region:
        name, *arguments = words or [""]
        if name in ("ellipse", "rect", "poly"):
            return self._charge(entry, self._primitive(entry, name, arguments))
        if name not in _CONSTANTS and name not in self.directives:
            known = choices(name, [*_PRIMITIVES, *self.directives])
            raise entry.error(f"expected a shape or a model, found {name[:60]!r}; {known}")
        if arguments:
            raise entry.error(f"expected nothing after {name!r}, found {arguments[0][:60]!r}")
        if name in users:
            raise entry.error(f"a cycle of models: {', '.join(users[users.index(name) :])}, {name}")
        if len(users) > MAX_DEPTH:
            raise entry.error(f"models are nested more than {MAX_DEPTH} deep")
        found = _CONSTANTS[name] if name in _CONSTANTS else self.region(name, users)
        return self._charge(entry, found)

    def _primitive(self, entry: Entry, name: str, arguments: Sequence[str]) -> Region:
        values = [entry.metres(word) for word in arguments]
        if name == "poly":
            if len(values) % 2 or len(values) < 6:
                raise entry.error(
                    f"expected x and y of 3 or more corners, found {len(values)} numbers"
                )
            corners = [
                (float(x), float(-y)) for x, y in zip(values[::2], values[1::2], strict=True)
            ]
            try:
                return regions.polygon(corners)
            except (InputError, shapely.errors.GEOSException) as error:
                raise entry.error(str(error)) from None
        if len(values) != 4:
            raise entry.error(f"expected x, y, width and height, found {len(values)} numbers")
        x, y, width, height = values
        if min(width, height) < 0:
            raise entry.error("a width or a height must not be negative")
        box = x, -y - height, width, height
        return regions.rectangle(*box) if name == "rect" else regions.ellipse(*box, self._segments)


def _bounded(region: Region, name: str, report: Report) -> Region:
    if region.is_empty or region.bounds[2] < regions.EDGE_OF_THE_WORLD:
        return region
    report.lose(name, "an area without bounds", f"cut off {_MARGIN:g} m beyond its last edge")
    gaps = regions.FULL - region
    left, low, right, high = (0, 0, 0, 0) if gaps.is_empty else gaps.bounds
    frame = shapely.box(left - _MARGIN, low - _MARGIN, right + _MARGIN, high + _MARGIN)
    return regions.area_of(region & frame)


def read_model(path: Path, model: str, extrusion: Extrusion, report: Report) -> Body:
    """The body is named after the file. Models that it does not use are checked too."""
    models = _Models(path, extrusion.segments)
    for name in models.directives:
        models.region(name)
    if model not in models.directives:
        known = choices(model, models.directives)
        raise FileError(path, f"expected a model named {model!r}; {known}", 1)
    try:
        body = extrusion.body(path.stem, _bounded(models.region(model), path.stem, report))
    except (InputError, shapely.errors.GEOSException) as error:
        raise models.directives[model][0].error(str(error)) from None
    if not body.shapes:
        report.notice(f"the model {model!r} is empty, so its body is fixed")
    return body
