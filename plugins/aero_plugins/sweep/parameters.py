"""Sets a value of a scene by a dotted key, such as `K1.velocity.x` or `steel.friction`."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from aero_core import Body, Group, InputError, Material, Registry, Scene, Shape
from aero_core.errors import choices

_KINDS = "bodies", "joints", "forces", "couplings", "materials"
_COMPONENTS = {3: "xyz", 4: "wxyz"}


def with_value(scene: Scene, key: str, value: Any) -> Scene:
    try:
        if key == "seed":
            return _seeded(scene, value)
        if key.partition(".")[0] == "gravity":
            return attrs.evolve(scene, gravity=_set(scene.gravity, key.split(".")[1:], value))
        kind, name, steps = _addressed(scene, key)
        if kind == "materials":
            return _with_material(scene, name, steps, value)
        parts = [
            _set(part, steps, value) if name in (part.name, "*") else part
            for part in getattr(scene, kind)
        ]
        changes: dict[str, Any] = {kind: parts}
        return attrs.evolve(scene, **changes)
    except InputError as error:
        raise InputError(f"{key}={value!r}: {error}") from error


def _seeded(scene: Scene, seed: Any) -> Scene:
    if not isinstance(seed, int) or isinstance(seed, bool):
        raise InputError("a seed must be a whole number")
    seeded = {force.name for force in scene.forces if "seed" in _parameters_of(force)}
    if not seeded:
        raise InputError("no force of the scene has a seed, so all seeds would give the same run")
    forces = [_set(f, ["seed"], seed) if f.name in seeded else f for f in scene.forces]
    return attrs.evolve(scene, forces=forces)


def _parameters_of(part: Any) -> Mapping[str, Any]:
    """Those that it states, and those to which its force law gives a default."""
    law = getattr(part, "law", None)
    return {**(_defaults_of(law) if law else {}), **getattr(part, "parameters", {})}


@functools.cache
def _defaults_of(law: object) -> Mapping[str, Any]:
    return dict(Registry().get("forces", law).defaults)


def _addressed(scene: Scene, key: str) -> tuple[str, str, list[str]]:
    """The kind of part, its name, and the steps within it. A name may have dots in it."""
    first, _, rest = key.partition(".")
    kinds, rest = ([first], rest) if first in _KINDS else (list(_KINDS), key)
    names = {kind: _names(scene, kind) for kind in kinds}
    if first in _KINDS and rest.startswith("*.") and names[first]:
        return first, "*", rest[2:].split(".")
    pieces = rest.split(".")
    for count in range(len(pieces) - 1, 0, -1):
        name = ".".join(pieces[:count])
        found = [kind for kind in kinds if name in names[kind]]
        if len(found) > 1:
            raise InputError(f"write {' or '.join(f'{kind}.{key}' for kind in found)}")
        if found:
            return found[0], name, pieces[count:]
    known = set[str]().union(*names.values())
    if len(pieces) == 1 and first not in _KINDS:
        known = {*attrs.fields_dict(type(scene.settings)), "gravity", "seed", "duration"}
    raise InputError(f"expected a setting, or a part and its field; {choices(pieces[0], known)}")


def _names(scene: Scene, kind: str) -> set[str]:
    names = {part.name for part in getattr(scene, kind)}
    if kind == "materials":
        names = {m.name for body in scene.bodies for m in _materials(body.shapes)}
    return names


def _materials(shapes: Sequence[Shape]) -> list[Material]:
    groups = [shape.geometry for shape in shapes if isinstance(shape.geometry, Group)]
    return [shape.material for shape in shapes] + [m for g in groups for m in _materials(g.shapes)]


def _with_material(scene: Scene, name: str, steps: Sequence[str], value: Any) -> Scene:
    def material(old: Material) -> Material:
        return _set(old, steps, value) if name in (old.name, "*") else old

    def shape(old: Shape) -> Shape:
        geometry = old.geometry
        if isinstance(geometry, Group):
            geometry = Group([*map(shape, geometry.shapes)])
        return attrs.evolve(old, geometry=geometry, material=material(old.material))

    bodies = [_evolved(body, "shapes", [*map(shape, body.shapes)]) for body in scene.bodies]
    return attrs.evolve(scene, bodies=bodies, materials=[*map(material, scene.materials)])


def _set(old: Any, steps: Sequence[str], value: Any) -> Any:
    if not steps:
        if isinstance(old, bool) and not isinstance(value, bool):
            raise InputError("expected true or false")
        if attrs.has(type(old)):
            raise InputError(f"add one of its fields: {', '.join(_fields(old))}")
        return value
    step, *rest = steps
    if attrs.has(type(old)):
        if step in _fields(old):
            return _evolved(old, step, _set(getattr(old, step), rest, value))
        parameters = _parameters_of(old)
        if step not in parameters:
            known = choices(step, [*_fields(old), *parameters])
            raise InputError(f"a {type(old).__name__} has no {step!r}; {known}")
        return _evolved(
            old, "parameters", {**old.parameters, step: _set(parameters[step], rest, value)}
        )
    if isinstance(old, Mapping):
        return {**old, step: _set(old.get(step), rest, value)}
    if isinstance(old, tuple | list):
        index = _index(old, step)
        return [*old[:index], _set(old[index], rest, value), *old[index + 1 :]]
    raise InputError(f"{old!r} has no {step!r}")


def _fields(part: Any) -> list[str]:
    return [f.name for f in attrs.fields(type(part)) if f.init and f.name not in ("name", "extras")]


def _index(items: Sequence[Any], step: str) -> int:
    """By number, by name, by an axis's direction, or as a component of a vector."""
    known = {str(index): index for index in range(len(items))}
    for label in ("direction", "name"):
        known |= {getattr(x, label): i for i, x in enumerate(items) if getattr(x, label, "")}
    if all(isinstance(item, int | float) for item in items):
        known |= {letter: i for i, letter in enumerate(_COMPONENTS.get(len(items), ""))}
    if step not in known:
        raise InputError(f"there is no item {step!r}; {choices(step, known)}")
    return known[step]


def _evolved(old: Any, name: str, value: Any) -> Any:
    """Fields that followed from the changed one go on following it, as mass does from density."""
    new = attrs.evolve(old, **{name: value})
    if isinstance(old, Body) and name == "mass" and old.mass:
        return attrs.evolve(new, inertia=np.multiply(old.inertia, new.mass / old.mass).tolist())
    for field in attrs.fields(type(old)):
        if field.name != name and getattr(field.default, "takes_self", False):
            before, after = field.default.factory(old), field.default.factory(new)
            if before != after and _agree(getattr(old, field.name), before):
                new = attrs.evolve(new, **{field.name: after})
    return new


def _agree(stated: Any, derived: Any) -> bool:
    """To rounding, since a reader may have derived it in another order."""
    scale = np.abs(derived).max(initial=0.0)
    return bool(np.allclose(stated, derived, rtol=0.0, atol=1e-12 * scale))
