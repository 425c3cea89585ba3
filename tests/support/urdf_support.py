"""Small robots as text, and ways to compare scenes."""

import attrs
import numpy as np

import aero_core as aero
from aero_core.formats import Report

TETRAHEDRON = (
    [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)],
    [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)],
)


def inertial(mass=1, moments=(1, 1, 1), origin=""):
    xx, yy, zz = moments
    return (
        f'<inertial><origin {origin}/><mass value="{mass}"/>'
        f'<inertia ixx="{xx}" ixy="0" ixz="0" iyy="{yy}" iyz="0" izz="{zz}"/></inertial>'
    )


def link(name, inside=None):
    return f'<link name="{name}">{inertial() if inside is None else inside}</link>'


def joint(name, kind, parent, child, inside=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{inside}</joint>'


def part(tag, geometry, inside=""):
    return f"<{tag}><geometry>{geometry}</geometry>{inside}</{tag}>"


def robot_file(folder, *lines, name="robot.urdf"):
    """The first of `lines` is line 2."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / name
    path.write_text("\n".join(['<robot name="robot">', *lines, "</robot>"]), encoding="utf-8")
    return path


def read(folder, *lines, **options):
    return aero.load(robot_file(folder, *lines), **options)


def through(scene, path, **options):
    """The scene after writing and reading, and the losses of both."""
    report = Report()
    aero.save(scene, path, report=report, **options)
    return aero.load(path, report=report), report.losses


def matrix(pose):
    return np.transpose([pose.turn(tuple(axis)) for axis in np.eye(3)])


def world_inertia(body):
    return matrix(body.pose) @ body.inertia @ matrix(body.pose).T


def parallelogram():
    """Three thin rods of 1 kg and 1 m on four hinges, hanging from the ground."""
    upright, level = (1 / 12, 1 / 12, 1e-6), (1e-6, 1 / 12, 1 / 12)
    left = aero.Body("left", mass=1, inertia=upright, position=(0, 0, -0.5))
    bar = aero.Body("bar", mass=1, inertia=level, position=(0.5, 0, -1))
    right = attrs.evolve(left, name="right", position=(1, 0, -0.5))
    pins = [(None, left, 0, 0), (left, bar, 0, -1), (bar, right, 1, -1), (None, right, 1, 0)]
    joints = [
        aero.Joint.at(f"pin {index}", "hinge", parent, child, (x, 0, z), (0, 1, 0))
        for index, (parent, child, x, z) in enumerate(pins)
    ]
    return aero.Scene([left, bar, right], joints, gravity=(0, 0, -9.81))


def assert_same_motion(first, second, names=None, tolerance=1e-9, duration=0.1, backend="numpy"):
    """Each body of `first` moves as the body of `second` that `names` gives, or of its name."""
    settings = {"integrator": "rk8", "tolerance": 1e-12, "collisions": False, "adaptive": True}
    a, b = (
        aero.Simulation(scene, backend=backend, dt=0.05, **settings).run(duration, sample=duration)
        for scene in (first, second)
    )
    row = {body.name: index for index, body in enumerate(second.bodies)}
    rows = [row[(names or {}).get(body.name, body.name)] for body in first.bodies]
    np.testing.assert_allclose(b.position[:, rows], a.position, rtol=0, atol=tolerance)
    turns = b.orientation[:, rows]
    signs = np.sign((turns * a.orientation).sum(axis=-1, keepdims=True))
    np.testing.assert_allclose(signs * turns, a.orientation, rtol=0, atol=tolerance)
    return a
