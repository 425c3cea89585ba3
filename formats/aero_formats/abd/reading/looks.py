"""Views, and the other fields that many nodes share."""

from __future__ import annotations

from typing import Any

from aero_core import Appearance, Pose
from aero_formats.abd.grammar import KEY
from aero_formats.abd.motion import NO_TURN
from aero_formats.abd.nodes import Node

MAX_VIEW_HOPS = 32

_UNMOVED = Pose()


def pose_of(node: Node, translation: str = "translation", rotation: str = "rotation") -> Pose:
    if translation not in node.values and rotation not in node.values:
        return _UNMOVED
    return Pose(node.values.get(translation, (0, 0, 0)), node.values.get(rotation, NO_TURN))


def _view_of(node: Node) -> Node | None:
    holder = node
    for _ in range(MAX_VIEW_HOPS + 1):
        view, other = holder if holder.kind == "View" else holder.one("view"), holder.one("useView")
        if view and other:
            raise holder.flaw("expected a view or a useView, found both", "useView")
        if not view and not other and holder is not node:
            raise node.flaw(f"useView leads to {holder.name!r}, which has no view", "useView")
        if not other:
            return view
        holder = other
    raise node.flaw(f"useView goes in a cycle, or through over {MAX_VIEW_HOPS} nodes", "useView")


def appearance_of(node: Node) -> Appearance | None:
    view = _view_of(node)
    if not view or not view.values.keys() - {"data"}:
        return None
    return Appearance(view.values.get("color"), **view.plain(Appearance))


def arguments_of(node: Node, owner: type, *, shown: bool = False) -> dict[str, Any]:
    """Its plain fields. The extras keep its view, but for an appearance that is `shown`."""
    arguments, view = node.plain(owner), _view_of(node)
    kept = {k: v for k, v in view.values.items() if k == "data" or not shown} if view else {}
    if kept:
        keep(arguments, view=kept)
    return arguments


def keep(arguments: dict[str, Any], **data: Any) -> None:
    """Add to this format's extras."""
    extras = arguments.get("extras", {})
    own = extras.get(KEY)
    arguments["extras"] = extras | {KEY: own | data if isinstance(own, dict) else data}
