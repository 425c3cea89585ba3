"""Short forms of BSDE calls, and worlds that several tests start from."""

import numpy as np

from aero_plugins import bsde as b

G = 10.0
CUBE_CORNERS = [x for k in range(8) for x in (k // 4 - 0.5, k // 2 % 2 - 0.5, k % 2 - 0.5)]
CUBE_FACES = (2, 3, 1, 0), (5, 7, 6, 4), (1, 5, 4, 0), (6, 7, 3, 2), (4, 6, 2, 0), (3, 7, 5, 1)
"""Clockwise seen from outside."""
CUBE_TRIANGLES = [k for p, q, r, s in CUBE_FACES for k in (p, q, r, p, r, s)]


def number(name):
    return getattr(b, name if name.startswith("AERO") else f"BSDE_{name}")


def _write(owner, handle, values):
    for name, value in values.items():
        if np.ndim(value):
            getattr(b, f"bsdeSet{owner}AttrDV")(*handle, number(name), value, len(value))
        else:
            suffix = "I" if isinstance(value, bool) or name == "FRAME_PASSES" else "F"
            getattr(b, f"bsdeSet{owner}Attr{suffix}")(*handle, number(name), value)


def put(solid, **values):
    _write("", [solid], values)
    return solid


def put_joint(handle, **values):
    _write("Joint", [handle], values)
    return handle


def put_world(**values):
    _write("World", [], values)


def get(solid, name, count=3):
    return np.array(b.bsdeGetAttrDV(solid, number(name), None, count))


def get_joint(handle, name):
    return np.array(b.bsdeGetJointAttrDV(handle, number(name), None, 3))


def get_world(name, count=1000):
    return b.bsdeGetWorldAttrDV(number(name), None, count)


def world(gravity=0.0, **values):
    handle = b.bsdeNewWorld()
    put_world(GRAVITY=(0, 0, -gravity), **values)
    return handle


def floor(**values):
    return put(b.bsdeNewPlane(0, 0, 1, 0), **values)


def ball(radius=0.5, **values):
    return put(b.bsdeNewSphere(radius), **values)


def cube(**values):
    return put(b.bsdeNewOBB(-0.5, -0.5, -0.5, 0.5, 0.5, 0.5), **values)


def crate(**values):
    """A unit AABB that stands on z = 0."""
    return put(b.bsdeNewAABB(-0.5, -0.5, 0, 0.5, 0.5, 1), **values)


def pool(**values):
    """Its surface is z = 0."""
    return put(b.bsdeNewAABB(-50, -50, -100, 50, 50, 0), STATIC=True, FLUID=True, **values)


def post(**values):
    """Something to tie to, far from all else."""
    return ball(0.1, **{"ORIGIN": (0, 0, 50), "STATIC": True} | values)


def joint(kind, first, second, **values):
    handle = b.bsdeNewJoint(number(f"JOINT_{kind}"))
    b.bsdeBindJointSolids(handle, first, second)
    return put_joint(handle, **values)


def run(seconds):
    while seconds > 1e-9:
        b.bsdeStepWorld(min(seconds, 0.5))
        seconds -= 0.5


def pairs():
    array = b.bsdeGetTriggerArray()
    return [(array[2 * k], array[2 * k + 1]) for k in range(b.bsdeGetTriggerArrayPos())]
