"""The fields of the scene's classes, for the formats that derive their grammar from them."""

from __future__ import annotations

import functools
import types
import typing
from collections.abc import Callable
from typing import Any

import attrs


@attrs.frozen
class Field:
    """An argument of a class.

    Attributes:
        kind: Its type, without None and without `type`, which stands for a plugin's own class.
        optional: Whether it may be None.
        default: `attrs.NOTHING` if it is required or derived.
        derived: Whether its default follows from the other fields.
    """

    name: str
    kind: Any
    optional: bool
    default: Any
    derived: bool

    @property
    def required(self) -> bool:
        return self.default is attrs.NOTHING and not self.derived


def without_none(hint: Any) -> tuple[Any, bool]:
    """The one type of a union that is data, and whether None is allowed too."""
    if typing.get_origin(hint) not in (typing.Union, types.UnionType):
        return hint, False
    members = typing.get_args(hint)
    (kind,) = (member for member in members if member not in (types.NoneType, type))
    return kind, types.NoneType in members


def _fields_of(owner: Any) -> dict[str, Field]:
    """Those that are data, which leaves out callbacks."""
    hints, fields = typing.get_type_hints(owner), {}
    for field in attrs.fields(owner):
        default, derived = field.default, getattr(field.default, "takes_self", False)
        if hasattr(default, "factory"):
            default = attrs.NOTHING if derived else default.factory()
        kind, optional = without_none(hints[field.name])
        if field.init and typing.get_origin(kind) is not Callable:
            fields[field.name] = Field(field.name, kind, optional, default, derived)
    return fields


fields_of: Callable[[Any], dict[str, Field]] = functools.cache(_fields_of)


def code_fields(owner: Any) -> list[str]:
    """The names of the fields that `fields_of` leaves out."""
    data = fields_of(owner)
    return [field.name for field in attrs.fields(owner) if field.name not in data]
