"""The multibody community's reference problems, for the tests and the validation table."""

import math
from collections import defaultdict
from pathlib import Path

import attrs
import numpy as np

import aero_core as aero
from sample_scenes import DOWN, about, solid

SCENES = Path(__file__).resolve().parents[1] / "validation" / "scenes"

PENDULUM_BOB = (-0.27508746, -0.96141921)
TOP_ORIENTATION = (0.12295, -0.49108, 0.35043, -0.78799)
FOUR_BAR_TIP = (0.3284581115, 0.9445185382)
ANDREWS_TURN, ANDREWS_RATE = 15.81077119629904 + 0.06171389001427645, 1139.920302151208
GOVERNOR_HEIGHTS = {1: 0.501421, 5: 0.535563, 10: 0.619623}
FREE_BODY_ORIENTATION = (-0.59276758, 0.13217722, -0.28881250, 0.74009670)


def world(name, hinges=False):
    """The AERO file, or the same with a true hinge for each two ball joints that make one."""
    scene = aero.load(SCENES / f"{name}.world")
    if not hinges:
        return scene
    bodies, pairs = {body.name: body for body in scene.bodies}, defaultdict(list)
    for joint in scene.joints:
        pairs[joint.parent, joint.child].append(joint)
    joints = []
    for (parent, child), balls in pairs.items():
        a, b = (np.array(bodies[child].pose.apply(j.child_frame.position)) for j in balls)
        ends = bodies[parent], bodies[child]
        joints.append(aero.Joint.at(balls[0].name, "hinge", *ends, (a + b) / 2, a - b))
    return attrs.evolve(scene, joints=joints)


def free_body():
    body = aero.Body("body", mass=1.0, inertia=(1, 1, 2), angular_velocity=(3, 0, 4))
    return aero.Scene([body], gravity=(0, 0, 0))


def governor():
    """The stiff flyball governor. The slider is the first body."""
    steel, spin = aero.Material(density=3000), np.array([0, 0, 2 * math.pi])

    def box(name, size, position, **more):
        motion = {"velocity": np.cross(spin, position), "angular_velocity": spin}
        return solid(
            name, aero.Box(size), steel, position=position, collides=False, **motion, **more
        )

    slider, shaft = (
        box("slider", (0.1,) * 3, (0, 0, 0.5)),
        box("shaft", (0.01, 0.01, 1), (0, 0, 0.5)),
    )
    bodies, forces = [slider, shaft], []
    joints = [
        aero.Joint.at("bearing", "hinge", None, shaft, (0, 0, 0), (0, 0, 1)),
        aero.Joint.at("sleeve", "slider", shaft, slider, (0, 0, 0.5), (0, 0, 1)),
    ]
    for name, side in ("right", 1), ("left", -1):
        pivot, along = np.array([0.05 * side, 0, 1]), np.array([side * math.sqrt(0.75), 0, -0.5])
        turn = about((0, side, 0), math.radians(30))
        arm = box(name, (1, 0.01, 0.01), pivot + 0.5 * along, orientation=turn)
        # The 5 kg point at its end, by the parallel axis theorem.
        mass = arm.mass + 5
        inertia = arm.inertia + np.diag([0, 1, 1]) * 0.5**2 * arm.mass * 5 / mass
        arm = attrs.evolve(arm, mass=mass, com=(side * 0.5 * 5 / mass, 0, 0), inertia=inertia)
        bodies.append(arm)
        joints.append(aero.Joint.at(f"{name} pivot", "hinge", shaft, arm, pivot, (0, 1, 0)))
        spring = {"stiffness": 8e5, "damping": 4e4, "length": 0.5}
        points = (0.05 * side, 0, 0), (0, 0, 0)
        forces.append(aero.Force(f"{name} link", "spring", ("slider", name), spring, points=points))
    return aero.Scene(bodies, joints, forces=forces, gravity=DOWN)


def rod(name, start, end, radius=0.0, **more):
    """A cylinder of 1 kg."""
    line = np.subtract(end, start)
    along = np.outer(line, line) / (line @ line)
    inertia = line @ line * (np.eye(3) - along) / 12 + radius**2 * (np.eye(3) + along) / 4
    return aero.Body(name, mass=1.0, inertia=inertia, position=start + line / 2, **more)


def parallelogram(angle):
    """Three rods of 1 m that hang in the xz plane on four hinges, `angle` from the vertical."""
    tops = np.array([(0, 0, 0), (1, 0, 0)])
    ends = tops + np.array([math.sin(angle), 0, -math.cos(angle)])
    sides, bar = [rod(f"side {i}", tops[i], ends[i]) for i in range(2)], rod("bar", *ends)
    joints = [
        aero.Joint.at(f"{name} {i}", "hinge", parent, child, anchors[i], (0, 1, 0))
        for i, side in enumerate(sides)
        for name, parent, child, anchors in (("top", None, side, tops), ("end", side, bar, ends))
    ]
    return aero.Scene([*sides, bar], joints, gravity=DOWN)


def turn_about_z(run, body):
    """The unwrapped angle of a body that starts unturned and turns about z."""
    w, _, _, z = run.orientation[:, body].T
    return np.unwrap(2 * np.arctan2(z, w))


def quaternion_distance(found, expected):
    return min(np.abs(found - np.multiply(sign, expected)).max() for sign in (1, -1))


def four_bar_tip(run):
    angle = turn_about_z(run, 0)[-1]
    return run.position[-1, 0, :2] + 0.5 * np.array([-math.sin(angle), math.cos(angle)])


def energy_drift(run):
    return np.abs(run.energy - run.energy[0]).max()
