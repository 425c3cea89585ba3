"""Chooses the format for a file, and checks what is asked of it."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs

from aero_core.errors import FileError, InputError, PluginError, choices
from aero_core.formats import Format
from aero_core.registry import Registry
from aero_core.storage.text import read_head

Action: TypeAlias = Literal["read", "write", "start_run"]
FormatChoice: TypeAlias = str | Format | type[Format] | None

_REFUSALS = {"read": "cannot be read", "write": "holds no scene", "start_run": "holds no run"}


@attrs.frozen
class _Candidate:
    name: str
    format: Format

    def has(self, method: str) -> bool:
        return getattr(type(self.format), method) is not getattr(Format, method)


def method_for(
    action: Action, path: Path, format: FormatChoice, registry: Registry, options: Mapping[str, Any]
) -> Any:
    """The method that does `action` to `path`, once it is known to take the options."""
    if format is not None:
        chosen = _candidate(registry, format)
    elif action == "read":
        chosen = _reader(path, registry)
    else:
        chosen = _writer(action, path, registry)
    if not chosen.has(action):
        raise FileError(path, f"the format {chosen.name!r} {_REFUSALS[action]}")
    method = getattr(chosen.format, action)
    parameters = inspect.signature(method).parameters.values()
    known = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    for option in options:
        if option not in known:
            raise InputError(
                f"the format {chosen.name!r} has no option {option!r}; {choices(option, known)}"
            )
    return method


def _candidate(registry: Registry, format: FormatChoice) -> _Candidate:
    found = registry.get("formats", format)
    instance = found() if isinstance(found, type) else found
    name = format if isinstance(format, str) else type(instance).__name__
    if not isinstance(instance, Format):
        raise PluginError(f"the format {name!r} is not an aero_core.formats.Format")
    return _Candidate(name, instance)


def _load(registry: Registry, names: Iterable[str]) -> tuple[list[_Candidate], list[PluginError]]:
    loaded, failures = [], []
    for name in names:
        try:
            loaded.append(_candidate(registry, name))
        except PluginError as error:
            failures.append(error)
    return loaded, failures


def _claimants(path: Path, registry: Registry) -> tuple[list[_Candidate], list[PluginError]]:
    return _load(registry, registry.suffixes().get(path.suffix[1:].lower(), []))


def _recognising(candidates: list[_Candidate], head: str) -> list[_Candidate]:
    found = []
    for candidate in candidates:
        try:
            if candidate.has("read") and candidate.format.recognises(head):
                found.append(candidate)
        except Exception:  # A format that trips over a foreign file has not recognised it.
            continue
    return found


def _only(path: Path, candidates: list[_Candidate]) -> _Candidate:
    if len(candidates) > 1:
        names = " or ".join(repr(candidate.name) for candidate in candidates)
        raise FileError(path, f"the format could be {names}; name the one that is meant")
    return candidates[0]


def _reader(path: Path, registry: Registry) -> _Candidate:
    head = read_head(path)
    claimants, failures = _claimants(path, registry)
    if found := _recognising(claimants, head):
        return _only(path, found)
    if failures:
        raise failures[0]
    readers = [claimant for claimant in claimants if claimant.has("read")]
    if found := [reader for reader in readers if not reader.has("recognises")]:
        return _only(path, found)
    everything, _ = _load(registry, registry.names("formats"))
    if found := _recognising(everything, head):
        return _only(path, found)
    if len(readers or claimants) == 1:  # It can say best what is wrong with the file.
        return (readers or claimants)[0]
    known = ", ".join(candidate.name for candidate in everything if candidate.has("read"))
    raise FileError(path, f"no format recognises this file; those that can be read: {known}")


def _writer(action: Action, path: Path, registry: Registry) -> _Candidate:
    claimants, failures = _claimants(path, registry)
    if able := [claimant for claimant in claimants if claimant.has(action)]:
        return _only(path, able)
    if failures:
        raise failures[0]
    if claimants:
        return claimants[0]
    known = choices(path.suffix.lower(), (f".{suffix}" for suffix in registry.suffixes()))
    raise FileError(path, f"no format has the suffix {path.suffix!r}; {known}")
