"""A raft and a stone fall into a static box of fluid, with a trigger on its bed."""

import math

from aero_plugins import bsde

bsde.bsdeNewWorld()
bsde.bsdeSetWorldAttrFV(bsde.BSDE_GRAVITY, [0, 0, -9.8], 3)
triggers = [0] * 16
bsde.bsdeSetTriggerArray(triggers, 8)

pool = bsde.bsdeNewAABB(-10, -10, -6, 10, 10, 0)
bsde.bsdeSetAttrI(pool, bsde.BSDE_STATIC, 1)
bsde.bsdeSetAttrI(pool, bsde.BSDE_FLUID, 1)
bsde.bsdeSetAttrF(pool, bsde.BSDE_DENSITY, 2000)
bsde.bsdeSetAttrF(pool, bsde.BSDE_VISCOSITY, 0.01)

bed = bsde.bsdeNewPlane(0, 0, 1, -6)
bsde.bsdeSetAttrI(bed, bsde.BSDE_TRIGGER, 1)

raft, stone = bsde.bsdeNewOBB(-2, -2, -0.5, 2, 2, 0.5), bsde.bsdeNewSphere(1)
for solid, x, density in (raft, -4, 600), (stone, 4, 3000):
    bsde.bsdeSetAttrFV(solid, bsde.BSDE_ORIGIN, [x, 0, 2], 3)
    bsde.bsdeSetAttrF(solid, bsde.BSDE_DENSITY, density)

sunk = set()
for _ in range(900):
    bsde.bsdeStepWorld(1 / 60)
    for k in range(bsde.bsdeGetTriggerArrayPos()):
        sunk.add((triggers[2 * k], triggers[2 * k + 1]))
    bsde.bsdeResetTriggerArray()

draught = 0.5 - bsde.bsdeGetAttrFV(raft, bsde.BSDE_ORIGIN, [0.0] * 3, 3)[2]
depth = -bsde.bsdeGetAttrFV(stone, bsde.BSDE_ORIGIN, [0.0] * 3, 3)[2]
print(f"the raft draws {draught:.4f} m, and the stone lies {depth:.4f} m down")
assert math.isclose(draught, 600 / 2000, abs_tol=1e-3), "Archimedes' principle"
assert math.isclose(depth, 5, abs_tol=1e-3)
assert sunk == {(bed, stone)}
