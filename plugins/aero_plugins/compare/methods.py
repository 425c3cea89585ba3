"""The integrators to compare: from names, objects and Python files."""

from __future__ import annotations

import ast
import hashlib
import os
import sys
import traceback
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from aero_core import FileError, InputError, Registry
from aero_core.files import read_text


def labelled(given: Any, registry: Registry) -> dict[str, Any]:
    """Each integrator under a label of its own. `given` is one, several, or a mapping of labels."""
    if isinstance(given, Mapping):
        pairs = [pair for key, item in given.items() for pair in _named(item, registry, str(key))]
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        pairs = [
            pair for item in (given if several else [given]) for pair in _named(item, registry)
        ]
    if not pairs:
        raise InputError("there is no integrator to compare")
    found: dict[str, Any] = {}
    for name, method in pairs:
        if not _is_integrator(method):
            raise InputError(f"{name} is no integrator: it needs an `order` and a `step` method")
        label, count = name, 1
        while label in found:
            count += 1
            label = f"{name} ({count})"
        found[label] = method
    return found


def _named(item: Any, registry: Registry, label: str = "") -> list[tuple[str, Any]]:
    if isinstance(item, os.PathLike) or (isinstance(item, str) and item.lower().endswith(".py")):
        found = _from_file(Path(item))
        return [(label or name, method) for name, method in found.items()]
    if isinstance(item, str):
        return [(label or item, _made(item, registry.get("integrators", item)))]
    name = str(getattr(item, "name", None) or getattr(item, "__name__", type(item).__name__))
    return [(label or name, _made(name, item))]


def _made(name: str, method: Any) -> Any:
    """A class stays one, so that each run gets a new object; but it must be able to make one."""
    try:
        instance(method)
    except TypeError as error:
        raise InputError(f"the integrator {name} cannot be made: {error}") from error
    return method


def instance(method: Any) -> Any:
    return method() if isinstance(method, type) else method


def _is_integrator(method: Any) -> bool:
    made = instance(method)
    return callable(getattr(made, "step", None)) and hasattr(made, "order")


def _from_file(path: Path) -> dict[str, Any]:
    """What the file's `aero_integrators()` gives, or else the integrators that it defines."""
    source = read_text(path)
    try:
        tree = ast.parse(source, str(path))
        names = _executed(tree, path)
        hook = names.get("aero_integrators")
        found = dict(hook()) if hook else _defined(tree, names)
        found = {name: method for name, method in found.items() if hook or _is_integrator(method)}
    except SyntaxError as error:
        raise FileError(
            error.filename or path, f"SyntaxError: {error.msg}", error.lineno
        ) from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        cause = f"{type(error).__name__}: {error}"
        raise FileError(path, cause, lines[-1] if lines else None) from error
    if not found:
        raise FileError(path, "expected a class or an object with an `order` and a `step` method")
    return found


def _executed(tree: ast.Module, path: Path) -> dict[str, Any]:
    digest = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:12]
    module = types.ModuleType(f"aero_integrator_{digest}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Annotations are looked up there.
    exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
    return vars(module)


def _defined(tree: ast.Module, names: Mapping[str, Any]) -> dict[str, Any]:
    """Its own public objects that have a `step`, but for classes that others are made from."""
    imported = {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    own = {
        name: value
        for name, value in names.items()
        if not name.startswith("_")
        and name not in imported
        and callable(getattr(value, "step", None))
        and (not isinstance(value, type) or value.__module__ == names["__name__"])
    }
    used = {type(value) for value in own.values()}
    return {n: value for n, value in own.items() if not (isinstance(value, type) and value in used)}
