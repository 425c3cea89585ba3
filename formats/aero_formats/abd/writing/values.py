"""The fields that many nodes share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from aero_core import Appearance, Pose
from aero_core.formats import Report
from aero_formats.abd.grammar import GRAMMAR, KEY, PLAIN, Value
from aero_formats.abd.motion import NO_TURN
from aero_formats.abd.nodes import Node
from aero_formats.common.unheld import report_unheld

_PLAIN_NAMES = {owner: " ".join(f.name for f in fields.values()) for owner, fields in PLAIN.items()}


def fits(value: Any, kind: object) -> bool:
    """Whether a field of that type holds the piece of data exactly."""
    if kind is Value.VECTOR:
        is_triple = isinstance(value, tuple) and len(value) == 3
        return is_triple and all(fits(part, Value.NUMBER) for part in value)
    if kind is Value.NUMBER:
        return type(value) is float or (type(value) is int and abs(value) <= 2**53)
    return kind is Value.DATA and isinstance(value, Mapping)


def placing(
    pose: Pose, translation: str = "translation", rotation: str = "rotation"
) -> dict[str, Any]:
    values: dict[str, Any] = {translation: pose.position} if any(pose.position) else {}
    return values if pose.orientation == NO_TURN else values | {rotation: pose.orientation}


def plain(item: Any, owner: type) -> dict[str, Any]:
    values = ((key, getattr(item, field.name), field) for key, field in PLAIN[owner].items())
    return {key: value for key, value, field in values if value != field.default}


def take_kept(values: dict[str, Any], key: str, is_sound: Any) -> Any:
    """Move what the reader kept out of the extras among `values`, if it passes the test."""
    own = values.get("extras", {}).get(KEY)
    if not isinstance(own, Mapping) or key not in own or not is_sound(own[key]):
        return None
    rest = {name: value for name, value in own.items() if name != key}
    extras = {name: value for name, value in values.pop("extras").items() if name != KEY}
    if extras := extras | ({KEY: rest} if rest else {}):
        values["extras"] = extras
    return own[key]


def _is_view(kept: Any) -> bool:
    fields = GRAMMAR["View"]
    return isinstance(kept, Mapping) and all(fits(v, fields.get(k)) for k, v in kept.items())


def _look(appearance: Appearance) -> dict[str, Any]:
    colour = {"color": appearance.colour} if appearance.colour else {}
    return colour | plain(appearance, Appearance) or {"transparency": 0.0}


def node_of(kind: str, item: Any, owner: type, held: str, title: str, report: Report) -> Node:
    """A node with the item's name, plain fields and view. The caller adds the `held` fields.

    Args:
        owner: The item's class.
        title: The name under which any other field is reported as lost.
    """
    report_unheld(report, title, item, f"name appearance {_PLAIN_NAMES[owner]} {held}", format=KEY)
    values = plain(item, owner)
    view = dict(take_kept(values, "view", _is_view) or {})
    if appearance := getattr(item, "appearance", None):
        view |= _look(appearance)
    named = {"name": item.name} if getattr(item, "name", "") else {}
    return Node(kind, named | values | ({"view": Node("View", view)} if view else {}))
