"""Calls on joints."""

from __future__ import annotations

from typing import Any

from aero_core import InputError
from aero_plugins.bsde import constants as c
from aero_plugins.bsde.arguments import Buffer, whole
from aero_plugins.bsde.attribute import Attribute
from aero_plugins.bsde.link import RIGID_TYPES, Link
from aero_plugins.bsde.table import JOINT
from aero_plugins.bsde.world import WORLDS

__all__ = [
    "bsdeBindJointSolids",
    "bsdeGetJointAttrDV",
    "bsdeGetJointAttrF",
    "bsdeGetJointAttrFV",
    "bsdeGetJointAttrI",
    "bsdeNewJoint",
    "bsdeSetJointAttrDV",
    "bsdeSetJointAttrF",
    "bsdeSetJointAttrFV",
    "bsdeSetJointAttrI",
]


def _link(handle: int) -> Link:
    return WORLDS.bound.contents.links[handle]


def _write(handle: int, row: Attribute, value: Any) -> None:
    link = _link(handle)
    row.put(link, value)
    link.touch()


def bsdeNewJoint(type: int) -> int:
    """A ball, hinge, slider, universal, fixed or elastic joint."""
    if whole(type, "a type of joint") not in (*RIGID_TYPES, c.BSDE_JOINT_ELASTIC):
        raise InputError(
            f"{type:#06x} ({type}) is no type of joint from BSDE_JOINT_BALL to BSDE_JOINT_ELASTIC"
        )
    return WORLDS.bound.contents.add_link(int(type))


def bsdeBindJointSolids(obj: int, obja: int, objb: int) -> None:
    """Ties solids A and B, and resets the anchors and axes."""
    solids = WORLDS.bound.contents.solids
    _link(obj).bind(solids[obja], solids[objb])


def bsdeGetJointAttrF(obj: int, var: int) -> float:
    """Reads a number."""
    return float(JOINT.find(var).get_number(_link(obj), "F"))


def bsdeSetJointAttrF(obj: int, var: int, val: float) -> None:
    """Writes a number."""
    row = JOINT.find(var)
    _write(obj, row, row.number_from("F", val))


def bsdeGetJointAttrI(obj: int, var: int) -> int:
    """Reads a whole number or a flag."""
    return int(JOINT.find(var).get_number(_link(obj), "I"))


def bsdeSetJointAttrI(obj: int, var: int, val: int) -> None:
    """Writes a flag."""
    row = JOINT.find(var)
    _write(obj, row, row.number_from("I", val))


def bsdeGetJointAttrDV(obj: int, var: int, val: Buffer, n: int) -> list[Any]:
    """Fills `val` with `n` values, and returns them."""
    return JOINT.find(var).get_vector(_link(obj), "FV", val, n)


def bsdeSetJointAttrDV(obj: int, var: int, val: Buffer, n: int) -> None:
    """Writes the first `n` values of `val`."""
    row = JOINT.find(var)
    _write(obj, row, row.vector_from("FV", val, n))


bsdeGetJointAttrFV = bsdeGetJointAttrDV
bsdeSetJointAttrFV = bsdeSetJointAttrDV
