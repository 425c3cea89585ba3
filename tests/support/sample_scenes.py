"""Scenes that several tests and the benchmarks share. z is up."""

import importlib.util
import math

import numpy as np
import pytest

import aero_core as aero

G = 9.81
DOWN = (0.0, 0.0, -G)


def _backend(name):
    missing = importlib.util.find_spec(name) is None
    return pytest.param(name, marks=pytest.mark.skipif(missing, reason=f"{name} is not installed"))


BACKENDS = [_backend(name) for name in ("numpy", "scipy", "numba")]
COMPILED = importlib.util.find_spec("numba") is not None
compiled_only = pytest.mark.skipif(not COMPILED, reason="too long without the compiled backend")


def about(axis, angle):
    axis = np.divide(axis, np.linalg.norm(axis))
    return (math.cos(angle / 2), *(math.sin(angle / 2) * axis))


def solid(name, geometry, material=None, **more):
    return aero.Body(name, [aero.Shape(geometry, material or aero.Material())], **more)


def ball(name, radius=0.1, material=None, mass=1.0, **more):
    return solid(name, aero.Sphere(radius), material, mass=mass, **more)


def cube(name, edge=0.2, material=None, mass=1.0, **more):
    return solid(name, aero.Box((edge,) * 3), material, mass=mass, **more)


def floor(material=None, **more):
    return solid("floor", aero.Plane(), material, motion="fixed", **more)


def on_floor(*bodies, material=None, gravity=DOWN, **more):
    """The floor comes last, so that the bodies keep their rows."""
    return aero.Scene([*bodies, floor(material)], gravity=gravity, **more)


def slope(degrees, heading=0.0):
    """Gravity for a floor that falls by `degrees` towards `heading`, and that direction."""
    angle, downhill = math.radians(degrees), np.array([math.cos(heading), math.sin(heading), 0])
    return G * (math.sin(angle) * downhill - (0, 0, math.cos(angle))), downhill


def chain(count, last_mass=1.0):
    links = [
        ball(
            f"link {i}",
            0.02,
            mass=last_mass if i == count - 1 else 1.0,
            position=(0.1 * i + 0.05, 0, 0),
            collides=False,
        )
        for i in range(count)
    ]
    joints = [
        aero.Joint.at(f"joint {i}", "ball", links[i - 1] if i else None, link, (0.1 * i, 0, 0))
        for i, link in enumerate(links)
    ]
    return aero.Scene(links, joints, gravity=DOWN)


def pile(side=10, layers=10):
    jitter = np.random.default_rng(0).uniform(-0.004, 0.004, (layers, side, side, 3))
    middle, half = (side - 1) / 2, 0.055 * side + 0.05
    balls = [
        ball(
            f"ball {k} {j} {i}",
            0.05,
            position=jitter[k, j, i] + (0.11 * (i - middle), 0.11 * (j - middle), 0.1 + 0.11 * k),
        )
        for k, j, i in np.ndindex(layers, side, side)
    ]
    walls = [
        aero.Shape(
            aero.Plane(), pose=aero.Pose((-half * x, -half * y, 0), about((-y, x, 0), math.pi / 2))
        )
        for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    return on_floor(*balls, aero.Body("bin", walls, motion="fixed"))


def pyramid(base=20):
    return on_floor(
        *(
            cube(
                f"cube {row} {i}", position=(0.21 * (i - (base - row - 1) / 2), 0, 0.1 + 0.2 * row)
            )
            for row in range(base)
            for i in range(base - row)
        )
    )


def tower(count, material=None):
    cubes = [
        cube(f"cube {i}", material=material, position=(0, 0, 0.1 + 0.2 * i)) for i in range(count)
    ]
    return on_floor(*cubes, material=material)


def tumbling_pair(kind="hinge", **more):
    """Two asymmetric bodies, off their principal axes and their frames' origins, in free flight."""
    first = aero.Body(
        "first",
        mass=2.0,
        com=(0.05, -0.02, 0.01),
        inertia=[[0.3, 0.02, -0.01], [0.02, 0.2, 0.03], [-0.01, 0.03, 0.4]],
        orientation=about((1, 2, 3), 0.7),
        velocity=(0.1, 0.2, -0.3),
        angular_velocity=(2.0, -3.0, 1.5),
    )
    second = aero.Body(
        "second",
        mass=1.0,
        inertia=(0.05, 0.11, 0.08),
        position=(0.6, 0.1, -0.2),
        orientation=about((-1, 0, 2), 1.1),
        velocity=(1.0, 0.0, 0.5),
        angular_velocity=(-2.0, 1.0, 4.0),
    )
    joint = aero.Joint.at("joint", kind, first, second, (0.3, 0.1, 0.0), (0.2, 1.0, 0.4), **more)
    return aero.Scene([first, second], [joint], gravity=DOWN)


def net(side, crumple=0.03):
    """A square of balls on ball joints, on a hook at one corner. Flat, its pose is singular."""
    heights = np.random.default_rng(0).uniform(-crumple, crumple, (side, side))
    balls = {
        (i, j): ball(
            f"knot {i} {j}",
            0.02,
            mass=0.1,
            position=(0.1 * i, 0.1 * j, heights[i, j]),
            collides=False,
        )
        for i, j in np.ndindex(side, side)
    }
    joints = [
        aero.Joint.at(
            f"tie {a} {b}",
            "ball",
            balls[a],
            balls[b],
            np.add(balls[a].position, balls[b].position) / 2,
        )
        for a in balls
        for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1))
        if b in balls
    ]
    corner = balls[0, 0]
    return aero.Scene(
        balls.values(),
        [aero.Joint.at("hook", "ball", None, corner, (-0.05, -0.05, 0)), *joints],
        gravity=DOWN,
    )
