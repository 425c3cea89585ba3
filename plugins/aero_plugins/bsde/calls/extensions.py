"""Calls that BSDE does not have."""

from __future__ import annotations

from typing import Any

from aero_core import InputError, Scene
from aero_core.errors import choices
from aero_plugins.bsde.world import WORLDS, World

__all__ = [
    "aeroConfigure",
    "aeroDestroyJoint",
    "aeroDestroyWorld",
    "aeroFindJoint",
    "aeroFindSolid",
    "aeroGetScene",
    "aeroNewWorld",
]


def aeroNewWorld(scene: Scene) -> int:
    """Makes and binds a world of a scene. Its bodies and joints count from 1, in their order."""
    if not isinstance(scene, Scene):
        raise InputError(f"aeroNewWorld needs a Scene, such as `load` returns, not {scene!r}")
    return WORLDS.open(World(scene))


def aeroGetScene() -> Scene:
    """The bound world as it now stands, without its hidden solids."""
    return WORLDS.bound.scene()


def aeroConfigure(**options: Any) -> None:
    """Sets keywords of `Simulation`, such as `integrator` and `backend`. None resets one."""
    WORLDS.bound.configure(options)


def _find(what: str, name: str, handles: dict[str, int]) -> int:
    if name not in handles:
        raise InputError(f"no {what} is named {name!r}; {choices(str(name), handles)}")
    return handles[name]


def aeroFindSolid(name: str) -> int:
    """The handle of the body of that name."""
    solids = WORLDS.bound.contents.solids.items
    return _find("solid", name, {solid.name: handle for handle, solid in solids.items()})


def aeroFindJoint(name: str) -> int:
    """The handle of the joint of that name."""
    links = WORLDS.bound.contents.links.items
    return _find("joint", name, {link.name: handle for handle, link in links.items()})


def aeroDestroyJoint(obj: int) -> None:
    """Removes a joint and frees its handle."""
    WORLDS.bound.contents.links.remove(obj)


def aeroDestroyWorld(i: int) -> None:
    """Removes a world and frees its handle."""
    WORLDS.close(i)
