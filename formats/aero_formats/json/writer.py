"""Writes a scene as JSON, with a line for each body, joint and force."""

from __future__ import annotations

import collections
import json
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import attrs
import cattrs
from cattrs.gen import make_dict_unstructure_fn, override

from aero_core import Geometry, Group, InputError, Mesh, Scene, Shape
from aero_core.formats import Report
from aero_formats.common.fields import fields_of
from aero_formats.json.layout import GEOMETRIES, MARK, SHAREABLE, VERSION

_converter = cattrs.Converter()


def _is_numbers_or_data(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin in (Sequence, tuple):
        return _is_numbers_or_data(typing.get_args(hint)[0])
    return origin is Mapping or hint is float


def _class_hook(kind: Any) -> Any:
    """Derived defaults are written, since another machine may round them otherwise."""
    overrides: dict[str, Any] = {
        name: override(omit_if_default=not field.derived) for name, field in fields_of(kind).items()
    }
    return make_dict_unstructure_fn(kind, _converter, **overrides)


_converter.register_unstructure_hook_factory(attrs.has, _class_hook)
_converter.register_unstructure_hook(bool, bool)
# These pass as they are: the encoder takes the former, and asks `_Encoder.default` for the latter.
_converter.register_unstructure_hook_func(_is_numbers_or_data, lambda value: value)
_converter.register_unstructure_hook_func(lambda hint: hint is Geometry, lambda value: value)


def _tagged(geometry: Geometry) -> dict[str, Any]:
    return {"type": type(geometry).__name__, **_converter.unstructure(geometry)}


class _Encoder(json.JSONEncoder):
    def __init__(self, shared: Sequence[Geometry]) -> None:
        super().__init__(ensure_ascii=False, allow_nan=False)
        self._indices = {geometry: index for index, geometry in enumerate(shared)}

    def default(self, o: Any) -> Any:
        if not isinstance(o, Geometry):
            raise InputError(f"the scene holds {o!r} in place of text or a number")
        return self._indices[o] if isinstance(o, SHAREABLE) and o in self._indices else _tagged(o)


def _held_shapes(
    shapes: Sequence[Shape], owner: str, uses: collections.Counter[Geometry], report: Report
) -> Iterator[Shape]:
    """The shapes with only the core's geometries, of which the large ones are counted."""
    for shape in shapes:
        geometry = shape.geometry
        if isinstance(geometry, Group):
            geometry = Group(tuple(_held_shapes(geometry.shapes, owner, uses, report)))
        elif type(geometry) not in GEOMETRIES.values():
            what = f"a shape of the class {type(geometry).__name__}"
            try:
                geometry = Mesh(*geometry.triangles())
            except InputError:
                report.lose(owner, what, "dropped")
                continue
            report.lose(owner, what, "written as a mesh")
        if isinstance(geometry, SHAREABLE):
            uses[geometry] += 1
        yield shape if geometry is shape.geometry else attrs.evolve(shape, geometry=geometry)


def _held(scene: Scene, report: Report) -> tuple[Scene, list[Geometry]]:
    """The scene without what is code, and the geometries to share."""
    uses = collections.Counter[Geometry]()
    bodies = []
    for body in scene.bodies:
        shapes = tuple(_held_shapes(body.shapes, body.name, uses, report))
        bodies.append(body if shapes == body.shapes else attrs.evolve(body, shapes=shapes))
    forces = [force for force in scene.forces if isinstance(force.law, str)]
    for force in scene.forces:
        if not isinstance(force.law, str):
            what = f"the law {getattr(force.law, '__name__', force.law)}, a class and not a name"
            report.lose(force.name, what, "dropped")
    settings = scene.settings
    for name, field in fields_of(type(settings)).items():
        if field.kind is str and not isinstance(getattr(settings, name), str | None):
            report.lose("scene", f"the setting {name}, an object and not a name", "dropped")
            cleared: dict[str, Any] = {name: None}
            settings = attrs.evolve(settings, **cleared)
    shared = [geometry for geometry, count in uses.items() if count > 1]
    return attrs.evolve(scene, bodies=bodies, forces=forces, settings=settings), shared


def _pieces(scene: Scene, shared: Sequence[Geometry]) -> Iterator[str]:
    encode = _Encoder(shared).encode
    members = {"geometries": [_tagged(geometry) for geometry in shared]} if shared else {}
    yield f'{{\n  "format": "{MARK}",\n  "version": {VERSION}'
    for key, value in (members | _converter.unstructure(scene)).items():
        yield f',\n  "{key}": '
        if isinstance(value, list | tuple) and value and isinstance(value[0], dict):
            for index, item in enumerate(value):
                yield f"{',' if index else '['}\n    {encode(item)}"
            yield "\n  ]"
        else:
            yield encode(value)
    yield "\n}\n"


def write_scene(scene: Scene, stream: BinaryIO, report: Report) -> None:
    # A lone surrogate in a name becomes its JSON escape.
    stream.writelines(p.encode(errors="backslashreplace") for p in _pieces(*_held(scene, report)))
