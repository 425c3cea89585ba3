"""Calls that build a BSP."""

from __future__ import annotations

from typing import Any

from aero_core import InputError
from aero_plugins.bsde import constants as c
from aero_plugins.bsde.arguments import Buffer, read, whole
from aero_plugins.bsde.attribute import Attribute
from aero_plugins.bsde.construction import Construction
from aero_plugins.bsde.table import SOLID
from aero_plugins.bsde.world import WORLDS

__all__ = [
    "bsdeAttrDV",
    "bsdeAttrF",
    "bsdeAttrFV",
    "bsdeAttrI",
    "bsdeAttrIV",
    "bsdeBegin",
    "bsdeEnd",
    "bsdeNormal3d",
    "bsdeNormal3dv",
    "bsdeNormal3f",
    "bsdeNormal3fv",
    "bsdeNormal4d",
    "bsdeNormal4dv",
    "bsdeNormal4f",
    "bsdeNormal4fv",
    "bsdeVertex3d",
    "bsdeVertex3dv",
    "bsdeVertex3f",
    "bsdeVertex3fv",
    "bsdeVertex4d",
    "bsdeVertex4dv",
    "bsdeVertex4f",
    "bsdeVertex4fv",
]


def _begun() -> Construction:
    if (construction := WORLDS.bound.construction) is None:
        raise InputError("nothing is being built; call bsdeBegin first")
    return construction


def bsdeBegin(type: int) -> None:
    """Opens a BSP, or a node, leaf or face within it."""
    world, kind = WORLDS.bound, whole(type, "the type for bsdeBegin")
    if world.construction is None:
        world.construction = Construction(kind)
    else:
        world.construction.begin(kind)


def bsdeEnd() -> int:
    """Closes it. The outermost call returns the handle of the static solid, and others 0."""
    world, construction = WORLDS.bound, _begun()
    if not construction.is_outermost:
        construction.end_part()
        return 0
    world.construction = None
    solid = world.contents.new_solid(c.BSDE_SOLID_BSP, construction.shape())
    for row, value in construction.attributes:
        row.put(solid, value)
    return world.contents.add(solid)


def bsdeVertex3d(x: float, y: float, z: float) -> None:
    """A corner of the open face, which is convex and clockwise seen from the open side."""
    bsdeVertex3dv((x, y, z))


def bsdeVertex4d(x: float, y: float, z: float, w: float) -> None:
    """The corner (x, y, z) / w."""
    bsdeVertex4dv((x, y, z, w))


def bsdeVertex3dv(v: Buffer) -> None:
    """A corner from an array."""
    _begun().vertex(read(v, 3, "a vertex"))


def bsdeVertex4dv(v: Buffer) -> None:
    """A corner with its w from an array."""
    _begun().vertex(read(v, 4, "a vertex"))


def bsdeNormal3d(x: float, y: float, z: float) -> None:
    """The normal of the open node or face. It is checked; collision needs only the corners."""
    bsdeNormal3dv((x, y, z))


def bsdeNormal4d(x: float, y: float, z: float, w: float) -> None:
    """The same with the plane's d."""
    bsdeNormal4dv((x, y, z, w))


def bsdeNormal3dv(v: Buffer) -> None:
    """A normal from an array."""
    _begun().normal(read(v, 3, "a normal"))


def bsdeNormal4dv(v: Buffer) -> None:
    """A plane from an array."""
    _begun().normal(read(v, 4, "a normal"))


bsdeVertex3f = bsdeVertex3d
bsdeVertex4f = bsdeVertex4d
bsdeVertex3fv = bsdeVertex3dv
bsdeVertex4fv = bsdeVertex4dv
bsdeNormal3f = bsdeNormal3d
bsdeNormal4f = bsdeNormal4d
bsdeNormal3fv = bsdeNormal3dv
bsdeNormal4fv = bsdeNormal4dv


def _keep(row: Attribute, value: Any) -> None:
    construction = _begun()
    row.put(construction.trial, value)
    construction.attributes.append((row, value))


def bsdeAttrI(var: int, val: int) -> None:
    """Writes a flag of the solid that is being built."""
    row = SOLID.find(var)
    _keep(row, row.number_from("I", val))


def bsdeAttrF(var: int, val: float) -> None:
    """Writes a number of it."""
    row = SOLID.find(var)
    _keep(row, row.number_from("F", val))


def bsdeAttrIV(var: int, val: Buffer, num: int) -> None:
    """As `bsdeSetAttrIV`."""
    row = SOLID.find(var)
    _keep(row, row.vector_from("IV", val, num))


def bsdeAttrDV(var: int, val: Buffer, num: int) -> None:
    """Writes a vector of it. Within the tree NORMAL is a normal, and MINS and MAXS are unused."""
    construction, row = _begun(), SOLID.find(var)
    values = row.vector_from("FV", val, num)
    if var == c.BSDE_NORMAL:
        construction.normal(values)
    elif not (var in (c.BSDE_MINS, c.BSDE_MAXS) and construction.is_in_tree):
        _keep(row, values)


bsdeAttrFV = bsdeAttrDV
