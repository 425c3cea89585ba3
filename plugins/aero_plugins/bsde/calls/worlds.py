"""Calls on the library, on worlds and on their trigger arrays."""

from __future__ import annotations

import importlib.metadata
from typing import Any

from aero_core import InputError
from aero_plugins.bsde import constants as c
from aero_plugins.bsde.arguments import Buffer, real, whole
from aero_plugins.bsde.table import WORLD
from aero_plugins.bsde.world import WORLDS, World

__all__ = [
    "bsdeBindWorld",
    "bsdeGetString",
    "bsdeGetTriggerArray",
    "bsdeGetTriggerArrayPos",
    "bsdeGetWorldAttrDV",
    "bsdeGetWorldAttrF",
    "bsdeGetWorldAttrFV",
    "bsdeGetWorldAttrI",
    "bsdeNewWorld",
    "bsdeResetTriggerArray",
    "bsdeSRand",
    "bsdeSRand2",
    "bsdeSetTriggerArray",
    "bsdeSetWorldAttrDV",
    "bsdeSetWorldAttrF",
    "bsdeSetWorldAttrFV",
    "bsdeSetWorldAttrI",
    "bsdeStepWorld",
]

_STRINGS = {
    c.BSDE_NULL: "",
    c.BSDE_CREATOR: "The aero project",
    c.BSDE_ENGINE: "aero",
    c.BSDE_VERSION: "0.02",
    c.BSDE_EXTENSIONS: "AERO_scenes AERO_configure AERO_destroy AERO_breaking AERO_friction_curve",
}


def bsdeSRand(seed: int) -> None:
    """Accepts a seed. Nothing in a BSDE world is random, so every seed gives the same run."""
    whole(seed, "a seed")


def bsdeSRand2(seed1: int, seed2: int) -> None:
    """The same for two seeds."""
    bsdeSRand(seed1)
    bsdeSRand(seed2)


def bsdeGetString(str: int) -> str | None:
    """The string of that number, or None if there is none."""
    if str == c.BSDE_ENGINE_VER:
        return importlib.metadata.version("aero-core")
    return _STRINGS.get(whole(str, "the number of a string"))


def bsdeNewWorld() -> int:
    """Makes an empty world, binds it and returns its handle."""
    return WORLDS.open(World())


def bsdeBindWorld(i: int) -> None:
    """Makes the other calls act on that world."""
    WORLDS.bind(i)


def bsdeStepWorld(dt: float) -> None:
    """Runs the whole steps that fit in `dt` and the time left over, up to MAXFRAME."""
    if (seconds := real(dt, "the time of a frame")) < 0:
        raise InputError(f"the time of a frame must not be negative, but is {dt!r}")
    WORLDS.bound.advance(seconds)


def bsdeGetWorldAttrF(var: int) -> float:
    """Reads a number."""
    return float(WORLD.find(var).get_number(WORLDS.bound, "F"))


def bsdeSetWorldAttrF(var: int, val: float) -> None:
    """Writes a number."""
    row = WORLD.find(var)
    row.put(WORLDS.bound, row.number_from("F", val))


def bsdeGetWorldAttrI(var: int) -> int:
    """Reads a whole number or a flag. For an array, it gives the number of contacts or pairs."""
    return int(WORLD.find(var).get_number(WORLDS.bound, "I"))


def bsdeSetWorldAttrI(var: int, val: int) -> None:
    """Writes a whole number or a flag."""
    row = WORLD.find(var)
    row.put(WORLDS.bound, row.number_from("I", val))


def bsdeGetWorldAttrDV(var: int, val: Buffer, n: int) -> list[Any]:
    """Fills `val` with up to `n` values, and returns them."""
    return WORLD.find(var).get_vector(WORLDS.bound, "FV", val, n)


def bsdeSetWorldAttrDV(var: int, val: Buffer, n: int) -> None:
    """Writes the first `n` values of `val`."""
    row = WORLD.find(var)
    row.put(WORLDS.bound, row.vector_from("FV", val, n))


bsdeGetWorldAttrFV = bsdeGetWorldAttrDV
bsdeSetWorldAttrFV = bsdeSetWorldAttrDV


def bsdeGetTriggerArray() -> Buffer:
    """The array that was set; until then, a list of the world's own that grows."""
    return WORLDS.bound.triggers.array


def bsdeGetTriggerArrayPos() -> int:
    """How many pairs it holds."""
    return len(WORLDS.bound.triggers)


def bsdeResetTriggerArray() -> None:
    """Starts to fill it from the beginning."""
    WORLDS.bound.triggers.reset()


def bsdeSetTriggerArray(arr: Buffer, num: int) -> None:
    """Gathers up to `num` pairs in `arr`, which holds twice as many values."""
    WORLDS.bound.triggers.use(arr, num)
