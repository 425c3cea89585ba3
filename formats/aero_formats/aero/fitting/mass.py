"""Gives a body any mass, centre and inertia by means of its shapes, as AERO must."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs
import numpy as np

from aero_core import Body, Box, Material, Pose, Shape, Sphere
from aero_core.kernels import Floats
from aero_formats.aero.bodies import ROUNDING, rounding_of, weighed
from aero_formats.aero.fitting.ledger import Ledger
from aero_formats.aero.records import NO_TURN
from aero_formats.common.turns import quaternion_of

BALLAST = Material("ballast")
# Corners of a tetrahedron. Each coordinate, and each product of two, sums to zero.
_CORNERS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])


def follows_from(shapes: Sequence[Shape], body: Body) -> bool:
    """Whether the shapes, scaled to the body's mass, have its centre and inertia."""
    natural = weighed(shapes, mass=body.mass)
    miss = max(map(math.dist, natural.inertia, body.inertia))
    largest = max(abs(body.inertia[axis][axis]) for axis in range(3))
    return math.dist(natural.com, body.com) <= rounding_of(shapes) and miss <= ROUNDING * largest


def _spread(body: Body, ledger: Ledger) -> tuple[Floats, Floats]:
    """The principal axes as columns, and the root mean square extent of the mass along each.

    The second moments are S = tr(I)/2 - I. No real body has a negative one.
    """
    inertia = np.array(body.inertia)
    moments, axes = np.diag(inertia), np.eye(3)
    if np.any(inertia != np.diag(moments)):
        moments, axes = np.linalg.eigh(inertia)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
    second = moments.sum() / 2 - moments
    if second.min() < -ROUNDING * np.abs(moments).max():
        what = f"impossible principal moments {tuple(moments.tolist())}"
        ledger.lose(body.name, what, "raised to those of a flat body")
    return axes, np.sqrt(np.maximum(second, 0) / body.mass)


def stand_in_box(body: Body, ledger: Ledger) -> Shape:
    """A box with the body's centre and inertia. An edge l has the mean square extent l²/12."""
    axes, extent = _spread(body, ledger)
    turn = NO_TURN if np.array_equal(axes, np.eye(3)) else quaternion_of(axes)
    ledger.equivalent(body.name, "written as a box of the same inertia that does not collide")
    return Shape(Box(math.sqrt(12) * extent), BALLAST, pose=Pose(body.com, turn))


def with_point_masses(shapes: Sequence[Shape], body: Body, ledger: Ledger) -> list[Shape]:
    """The shapes without mass, and point masses that have the body's centre and inertia."""
    axes, extent = _spread(body, ledger)
    offsets = (_CORNERS * extent) @ axes.T if extent.any() else np.zeros((1, 3))
    ledger.equivalent(body.name, "point masses carry an inertia other than that of the shapes")
    mass = body.mass / len(offsets)
    return [attrs.evolve(shape, mass=0.0) for shape in shapes] + [
        Shape(Sphere(0), BALLAST, pose=Pose(body.com + offset), mass=mass, role="visual")
        for offset in offsets
    ]
