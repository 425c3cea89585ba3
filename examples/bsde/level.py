"""Builds the player's level through bsdeBegin and bsdeEnd."""

from pathlib import Path

from aero_plugins import bsde

UNITS_PER_METRE = 36


def add_face(corners):
    bsde.bsdeBegin(bsde.BSDE_BSP_FACE)
    for corner in corners:
        bsde.bsdeVertex3fv(corner)
    bsde.bsdeEnd()


def hall():
    """A floor of tiles, whose seams must not catch the player, within four walls."""
    bsde.bsdeBegin(bsde.BSDE_SOLID_BSP)
    bsde.bsdeBegin(bsde.BSDE_BSP_LEAF)
    for x in range(-20, 20, 4):
        for y in range(-20, 20, 4):
            add_face([(x, y, 0), (x, y + 4, 0), (x + 4, y + 4, 0), (x + 4, y, 0)])
    corners = [(-20, -20), (20, -20), (20, 20), (-20, 20)]
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        add_face([(*start, 0), (*end, 0), (*end, 5), (*start, 5)])
    bsde.bsdeEnd()
    return bsde.bsdeEnd()


def text_bsp(path):
    """A `text-bsp` file: `node` and `leaf` lines open, `end` closes, and leaves hold the faces."""
    lines = (line.split() for line in Path(path).read_text().splitlines() if line.strip())
    bsde.bsdeBegin(bsde.BSDE_SOLID_BSP)
    for words in lines:
        if words[0] == "node":
            x, y, z, d = map(float, words[2:6])
            bsde.bsdeBegin(bsde.BSDE_BSP_NODE)
            bsde.bsdeNormal4f(x, y, z, d / UNITS_PER_METRE)
        elif words[0] == "leaf":
            bsde.bsdeBegin(bsde.BSDE_BSP_LEAF)
        elif words[0] == "leaf-face":
            add_face(
                [[float(x) / UNITS_PER_METRE for x in next(lines)] for _ in range(int(words[1]))]
            )
        elif words[0] == "end":
            bsde.bsdeEnd()
    return bsde.bsdeEnd()
