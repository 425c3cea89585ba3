"""Ten non-solid boxes swing from a static sphere on ball joints."""

import math

from aero_plugins import bsde

bsde.bsdeNewWorld()
bsde.bsdeSetWorldAttrFV(bsde.BSDE_GRAVITY, [0, 0, -9.8], 3)

hook = bsde.bsdeNewSphere(1)
bsde.bsdeSetAttrI(hook, bsde.BSDE_STATIC, 1)
bsde.bsdeSetAttrI(hook, bsde.BSDE_NONSOLID, 1)

boxes, joints = [], []
for k in range(1, 11):
    box = bsde.bsdeNewOBB(-1, -1, -1, 1, 1, 1)
    bsde.bsdeSetAttrFV(box, bsde.BSDE_ORIGIN, [k, 0, -k], 3)
    bsde.bsdeSetAttrF(box, bsde.BSDE_DENSITY, 1000)
    bsde.bsdeSetAttrI(box, bsde.BSDE_NONSOLID, 1)
    joint = bsde.bsdeNewJoint(bsde.BSDE_JOINT_BALL)
    bsde.bsdeBindJointSolids(joint, boxes[-1] if boxes else hook, box)
    bsde.bsdeSetJointAttrFV(joint, bsde.BSDE_ORIGIN_123, [k - 0.5, 0, 0.5 - k], 3)
    boxes.append(box)
    joints.append(joint)


def vector(solid, attribute):
    return bsde.bsdeGetAttrFV(solid, attribute, [0.0] * 3, 3)


def energy():
    """Per kilogram of one box, whose moments of inertia are 2/3 m² for each kilogram."""
    return sum(
        9.8 * vector(box, bsde.BSDE_ORIGIN)[2]
        + math.hypot(*vector(box, bsde.BSDE_VELOCITY)) ** 2 / 2
        + math.hypot(*vector(box, bsde.BSDE_ANGULAR_VELOCITY)) ** 2 / 3
        for box in boxes
    )


def gap(joint):
    ends = bsde.BSDE_ORIGIN_A, bsde.BSDE_ORIGIN_B
    return math.dist(*(bsde.bsdeGetJointAttrFV(joint, end, [0.0] * 3, 3) for end in ends))


start, widest = energy(), 0.0
for _ in range(180):
    bsde.bsdeStepWorld(1 / 60)
    widest = max(widest, *map(gap, joints))

tip = vector(boxes[-1], bsde.BSDE_ORIGIN)
print(f"tip at x = {tip[0]:.2f} m, widest gap {widest:.1e} m, energy {energy() / start - 1:+.1e}")
assert tip[0] < -5, "the chain swings through to the other side"
assert widest < 1e-6
assert math.isclose(energy(), start, rel_tol=1e-3)
