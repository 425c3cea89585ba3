"""A body's shadow from above."""

from __future__ import annotations

import math

import numpy as np
import shapely

from aero_core import Body, HollowSphere, InputError, Mesh, Pose, Prism, Shape
from aero_core.formats import Report
from aero_core.kernels import IDENTITY, Floats
from aero_formats.jbsim.options import SEGMENTS
from aero_formats.jbsim.properties import MAX_NUMBER
from aero_formats.jbsim.regions import Region, area_of

_GRID = 1e-12
"""Triangles are joined on a grid of this pitch in m, which leaves no cracks between them."""


def up_axis(body: Body, gravity: tuple[float, float, float]) -> Floats:
    """The body's axis that is nearest to up; its z where there is no gravity."""
    down = np.array(body.pose.inverse().turn(gravity) if any(gravity) else (0, 0, -1.0))
    index = 2 - np.abs(down[::-1]).argmax()
    axis: Floats = -np.sign(down[index]) * np.eye(3)[index]
    return axis


def _shadow(shape: Shape, view: Floats) -> shapely.Geometry:
    """`view` has the rows forward and left, in the body's axes."""
    geometry, turn = shape.geometry, Pose(orientation=shape.pose.orientation)
    matrix = view @ np.transpose([turn.turn(IDENTITY[k].parts()) for k in range(3)])
    offset = view @ shape.pose.position
    if isinstance(geometry, Prism) and np.abs(matrix[:, 2]).max() < 1e-15:
        flat = shapely.transform(geometry.footprint, lambda xy: xy @ matrix[:, :2].T + offset)
        return shapely.make_valid(flat)
    vertices, faces = geometry.triangles(SEGMENTS)
    points = vertices @ matrix.T + offset
    if not isinstance(geometry, Mesh | Prism):
        return shapely.convex_hull(shapely.LineString(points))
    triangles = np.asarray(shapely.polygons(points[faces]))
    return shapely.union_all(triangles[shapely.area(triangles) > 0], grid_size=_GRID)


def footprint(body: Body, up: Floats, report: Report) -> Region:
    """Of its solid shapes, with x forward (y if x is up) and y to the left."""
    forward = np.eye(3)[1 if up[0] else 0]
    view, shadows = np.array([forward, np.cross(up, forward)]), []
    for shape in body.placed_shapes():
        what = f"a {shape.role} {type(shape.geometry).__name__}"
        reach = math.hypot(*shape.pose.position) + shape.geometry.bounding_radius
        if shape.role != "solid":
            report.lose(body.name, what, "dropped")
        elif isinstance(shape.geometry, HollowSphere) or reach > MAX_NUMBER / 1000:
            report.lose(body.name, f"{what} without bounds", "dropped")
        else:
            try:
                shadows.append(area_of(_shadow(shape, view)))
            except InputError:
                report.lose(body.name, f"{what} without triangles", "dropped")
    return area_of(shapely.union_all(shadows))
