"""A player, an off-centre AABB, drops into a BSP level and walks a square.

python player.py [LEVEL]     LEVEL is a `text-bsp` file; by default a tiled hall.
"""

import math
import sys

import level

from aero_plugins import bsde

SPEED, FRAME = 5, 1 / 60


def new_player(eye):
    player = bsde.bsdeNewAABB(-0.5, -0.5, -1.75, 0.5, 0.5, 0.25)
    bsde.bsdeSetAttrF(player, bsde.BSDE_DENSITY, 1000)
    bsde.bsdeSetAttrF(player, bsde.BSDE_FRICTION, 0.8)
    bsde.bsdeSetAttrF(player, bsde.BSDE_CONTACT_POWER, 500)
    bsde.bsdeSetAttrFV(player, bsde.BSDE_ORIGIN, eye, 3)
    return player


def walk(player, heading, seconds):
    """Where the player's eye is after each frame."""
    path = []
    for _ in range(round(seconds / FRAME)):
        velocity = [SPEED * heading[0], SPEED * heading[1], 0]
        bsde.bsdeSetAttrFV(player, bsde.BSDE_CONTACT_VELOCITY, velocity, 3)
        bsde.bsdeStepWorld(FRAME)
        path.append(bsde.bsdeGetAttrFV(player, bsde.BSDE_ORIGIN, [0.0] * 3, 3))
    return path


def main(level_file=None):
    bsde.bsdeNewWorld()
    bsde.bsdeSetWorldAttrFV(bsde.BSDE_GRAVITY, [0, 0, -9.8], 3)
    level.text_bsp(level_file) if level_file else level.hall()
    player = new_player([-10, -10, 3])
    start = walk(player, (0, 0), 2)[-1]
    # Friction of 0.8 x 0.5 takes as long to stop the player as to bring it up to speed.
    braking = SPEED / (0.4 * 9.8)
    for heading in (1, 0), (0, 1), (-1, 0), (0, -1):
        path = walk(player, heading, 4) + walk(player, (0, 0), braking + 0.1)
        print(
            f"walked {math.dist(start, path[-1]):.2f} m to ({path[-1][0]:.2f}, {path[-1][1]:.2f})"
        )
        assert all(abs(eye[2] - start[2]) < 2e-3 for eye in path), "it stays on the floor"
        assert math.isclose(math.dist(start, path[-1]), 4 * SPEED, abs_tol=0.1), "nothing holds it"
        start = path[-1]


if __name__ == "__main__":
    main(*sys.argv[1:])
