"""Areas of the plane, in metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
import shapely

from aero_core import InputError
from aero_core.kernels import Floats

Region: TypeAlias = shapely.MultiPolygon

EMPTY = shapely.MultiPolygon()
EDGE_OF_THE_WORLD = 1e7
FULL = shapely.MultiPolygon([shapely.Point(0, 0).buffer(EDGE_OF_THE_WORLD, cap_style="square")])
"""Stands for the whole plane: it is wider than any shape that a file can state."""

MAX_CROSSINGS = 10_000
"""Of a polygon that meets itself. That is also the most corners that it may have."""


def area_of(geometry: shapely.Geometry) -> Region:
    """Without the lines and points that are left where two regions only touch."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon([p for p in parts if isinstance(p, shapely.Polygon) and p.area])


def rectangle(x: Fraction, y: Fraction, width: Fraction, height: Fraction) -> Region:
    return area_of(shapely.box(float(x), float(y), float(x + width), float(y + height)))


def ellipse(x: Fraction, y: Fraction, width: Fraction, height: Fraction, segments: int) -> Region:
    """A polygon within the ellipse, which touches each side of the box exactly."""
    quarter = np.sin(np.linspace(0, math.pi / 2, segments // 4 + 1))
    half = np.concatenate([quarter[:-1], quarter[:0:-1]])
    sines = np.concatenate([half, -half])

    def across(low: Fraction, size: Fraction, waves: Floats) -> Floats:
        values = float(low + size / 2) + float(size / 2) * waves
        values[waves == -1], values[waves == 1] = float(low), float(low + size)
        return values

    xs, ys = across(x, width, np.roll(sines, segments // 4)), across(y, height, sines)
    return area_of(shapely.convex_hull(shapely.LineString(np.column_stack([xs, ys]))))


def _winding(corners: Floats, point: Floats) -> int:
    """Edges that cross the ray from the point along +x, upward less downward."""
    x, y = (corners - point).T
    next_x, next_y = np.roll(x, -1), np.roll(y, -1)
    side = x * next_y - y * next_x
    upward, downward = (y <= 0) & (next_y > 0), (y > 0) & (next_y <= 0)
    return int(np.sum(upward & (side > 0)) - np.sum(downward & (side < 0)))


def _check_crossings(corners: Floats) -> None:
    if len(corners) > MAX_CROSSINGS:
        raise InputError(f"a polygon that meets itself has over {MAX_CROSSINGS:,} corners")
    ends = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
    edges = [shapely.LineString(pair) for pair in ends]
    tree, crossings = shapely.STRtree(edges), 0
    for edge in edges:
        crossings += len(tree.query(edge, predicate="crosses"))
        if crossings > 2 * MAX_CROSSINGS:
            raise InputError(f"a polygon crosses itself over {MAX_CROSSINGS:,} times")


def polygon(points: Sequence[tuple[float, float]]) -> Region:
    """All that its outline winds around, whichever way and however often."""
    corners = np.array(points)
    if (simple := shapely.Polygon(corners)).is_valid:
        return area_of(simple)
    _check_crossings(corners)
    edges = shapely.union_all([shapely.LineString([*points, points[0]])])
    faces = shapely.get_parts(shapely.polygonize([edges]))
    inner = shapely.get_coordinates(shapely.point_on_surface(faces))
    wound = [face for face, point in zip(faces, inner, strict=True) if _winding(corners, point)]
    return area_of(shapely.union_all(wound))


def _xor_all(regions: Sequence[Region]) -> Region:
    if len(regions) == 1:
        return regions[0]
    middle = len(regions) // 2
    return area_of(_xor_all(regions[:middle]) ^ _xor_all(regions[middle:]))


def combined(region: Region, operation: str, others: Sequence[Region]) -> Region:
    """After the same operation with each of the others."""
    if operation == "xor":
        return _xor_all([region, *others])
    if operation == "add":
        return area_of(shapely.union_all([region, *others]))
    if operation == "subtract":
        return area_of(region - shapely.union_all(others))
    for other in others:
        region = area_of(region & other)
    return region
