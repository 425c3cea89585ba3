"""Ten boxes hang from a static one on elastic joints of radius 3."""

import math

from aero_plugins import bsde

MASS, GRAVITY, RADIUS, STIFFNESS = 8000, 9.8, 3, 1e6

bsde.bsdeNewWorld()
bsde.bsdeSetWorldAttrFV(bsde.BSDE_GRAVITY, [0, 0, -GRAVITY], 3)

above = bsde.bsdeNewAABB(-1, -1, -1, 1, 1, 1)
bsde.bsdeSetAttrI(above, bsde.BSDE_STATIC, 1)

boxes = []
for k in range(1, 11):
    box = bsde.bsdeNewOBB(-1, -1, -1, 1, 1, 1)
    bsde.bsdeSetAttrFV(box, bsde.BSDE_ORIGIN, [0, 0, -5 * k], 3)
    bsde.bsdeSetAttrF(box, bsde.BSDE_DENSITY, 1000)
    bsde.bsdeSetAttrI(box, bsde.BSDE_NONSOLID, 1)
    joint = bsde.bsdeNewJoint(bsde.BSDE_JOINT_ELASTIC)
    bsde.bsdeBindJointSolids(joint, above, box)
    bsde.bsdeSetJointAttrFV(joint, bsde.BSDE_ORIGIN_A, [0, 0, 4 - 5 * k], 3)
    bsde.bsdeSetJointAttrFV(joint, bsde.BSDE_ORIGIN_B, [0, 0, 1 - 5 * k], 3)
    # d is the whole distance, so a spring k (d - 3) needs the constant term too.
    bsde.bsdeSetJointAttrF(joint, bsde.BSDE_RADIUS, RADIUS)
    bsde.bsdeSetJointAttrF(joint, bsde.BSDE_STRENGTH, STIFFNESS)
    bsde.bsdeSetJointAttrF(joint, bsde.BSDE_LINEAR_ATTENUATION, 1)
    bsde.bsdeSetJointAttrF(joint, bsde.BSDE_CONSTANT_ATTENUATION, -RADIUS)
    boxes.append(box)
    above = box

origin, velocity = [0.0] * 3, [0.0] * 3
for _ in range(480):
    bsde.bsdeStepWorld(1 / 60)
    for box in boxes:  # The joints lose no energy, so the game damps the bouncing.
        bsde.bsdeGetAttrFV(box, bsde.BSDE_VELOCITY, velocity, 3)
        bsde.bsdeSetAttrFV(box, bsde.BSDE_VELOCITY, [0.95 * v for v in velocity], 3)

bsde.bsdeGetAttrFV(boxes[-1], bsde.BSDE_ORIGIN, origin, 3)
sag, expected = -50 - origin[2], sum(range(1, 11)) * MASS * GRAVITY / STIFFNESS
print(f"the last box sags by {sag:.4f} m; the weights on the springs give {expected:.4f} m")
assert math.isclose(sag, expected, rel_tol=1e-3)
