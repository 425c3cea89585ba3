"""All that changes as a simulation runs, as one set of arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from aero_core.errors import InputError
from aero_core.kernels import Record, Table, Vec3, columns_of, fields_of, storage_of


@attrs.frozen(eq=False)
class Snapshot:
    """What `Simulation.snapshot` takes and `Simulation.restore` puts back, bit for bit.

    Attributes:
        arrays: The state, by names that are the engine's own affair.
        setup: Names the bodies, joints and plugins, to which the arrays belong.
        edits: If the simulation has been edited, what has become of its scene; else None.
    """

    time: float
    arrays: Mapping[str, np.ndarray[Any, Any]]
    setup: str
    edits: Any = None


def records_under(root: Record) -> Iterator[tuple[str, Record]]:
    """`root` and every record that it holds, once each, with its path."""
    found: list[tuple[str, Record]] = [("", root)]
    seen = {id(root)}
    for path, record in found:
        yield path, record
        for name in fields_of(type(record)):
            value = vars(record).get(name)
            items = enumerate(value) if isinstance(value, list) else [("", value)]
            for key, item in items:
                if isinstance(item, Record) and id(item) not in seen:
                    seen.add(id(item))
                    found.append((f"{path}{name}{key}.", item))


def _saved(record: Record) -> Iterator[str]:
    yield from dict.fromkeys(
        n for base in type(record).__mro__ for n in vars(base).get("saved", ())
    )


def capture(root: Record) -> dict[str, np.ndarray[Any, Any]]:
    arrays = {}
    for path, record in records_under(root):
        for name in _saved(record):
            value = getattr(record, name)
            array = np.asarray(value.parts() if isinstance(value, Vec3) else storage_of(value))
            if isinstance(record, Table) and name in columns_of(type(record)):
                array = array[: record.count]
            arrays[path + name] = array.copy()
    return arrays


def put_back(root: Record, arrays: Mapping[str, np.ndarray[Any, Any]]) -> None:
    places = [(path + name, r, name) for path, r in records_under(root) for name in _saved(r)]
    if {key for key, _, _ in places} != arrays.keys():
        raise InputError("the snapshot is of a simulation with other plugins")
    for key, record, name in places:
        array = arrays[key]
        if name not in columns_of(type(record)):
            setattr(record, name, Vec3(*array.tolist()) if array.ndim else array.item())
            continue
        if isinstance(record, Table):
            record.reserve(len(array))
        storage_of(getattr(record, name))[: len(array)] = array
    for _, record in records_under(root):
        record.restored()
