"""MSC Adams runs from Project Chrono's tests: a body of 1 kg on each of six joints, for 5 s."""

import math

import attrs
import numpy as np

import aero_core as aero
from sample_scenes import about

CASES = {
    "hinge": "Revolute_Case02",
    "ball": "Spherical_Case02",
    "slider": "Prismatic_Case02",
    "cylindrical": "Cylindrical_Case03",
    "universal": "Universal_Case03",
    "distance": "Distance_Case03",
}
QUANTITIES = ("Pos", "Quat", "Vel", "Avel", "Rforce", "Rtorque")
ACCURACY = 1e-3
"""The data's own: in 5 s its energy drifts by up to 0.008 J of the 20 J that a swing exchanges."""


def scene(kind):
    """As the model files have it."""
    inertia = (0.04, 0.1, 0.1)
    if kind == "distance":
        pose = aero.Pose((0, 4, 0), about((0, 0, 1), -math.pi / 2))
        anchor = pose.inverse() * aero.Pose((0, 2, 0))
        joint = aero.Joint(
            "joint", kind, None, "body", child_frame=anchor, parameters={"length": 2}
        )
    elif kind == "universal":
        # The ground holds the marker's x axis, and the body its y axis.
        marker, inertia = aero.Pose(orientation=about((1, -1, 0), math.pi / 2)), inertia[::-1]
        pose = attrs.evolve(marker, position=(math.sqrt(2), math.sqrt(2), 0))
        frames = {"parent_frame": marker, "child_frame": pose.inverse() * marker}
        joint = aero.Joint("joint", kind, None, "body", **frames)
    else:
        pose = aero.Pose((3, 2, 3), about((1, 0, 0), -math.pi / 4))
    where = {"position": pose.position, "orientation": pose.orientation}
    body = aero.Body("body", mass=1.0, inertia=inertia, **where)
    if kind not in ("distance", "universal"):
        joint = aero.Joint.at("joint", kind, None, body, (1, 2, 3), (0, 1, 1))
    return aero.Scene([body], [joint], gravity=(0, 0, -9.80665))


def recorded(folder, kind):
    """Each quantity every 0.01 s. The reactions are those on the ground, about its anchor."""
    files = {name: folder / f"{CASES[kind]}_ADAMS_{name}.txt" for name in QUANTITIES}
    return {name: np.loadtxt(path, skiprows=3)[:, 1:] for name, path in files.items()}


def simulated(kind, duration, every=1, **settings):
    """The same from aero, at every so many of those samples."""
    model, rows = scene(kind), []
    simulation = aero.Simulation(model, integrator="rk8", tolerance=1e-9, **settings)
    joint = model.joints[0]
    for sample in simulation.samples(duration, 0.01 * every):
        reaction = simulation.reaction("joint")
        anchor = aero.Pose(sample.position[0], sample.orientation[0]).apply(
            joint.child_frame.position
        )
        lever = np.subtract(anchor, joint.parent_frame.position)
        torque = reaction.torque + np.cross(lever, reaction.force)
        motion = sample.position, sample.orientation, sample.velocity, sample.angular_velocity
        rows.append([*(part[0] for part in motion), -reaction.force, -torque])
    return dict(zip(QUANTITIES, map(np.array, zip(*rows, strict=True)), strict=True))


def differences(folder, kind, duration, every=1, **settings):
    """For each quantity, the largest difference as a share of the data's range, or of 1."""
    ours, found = simulated(kind, duration, every, **settings), {}
    for name, data in recorded(folder, kind).items():
        theirs = data[::every][: len(ours[name])]
        if name == "Quat":
            theirs = theirs * np.sign(np.sum(theirs * ours[name], axis=1))[:, None]
        found[name] = np.abs(ours[name] - theirs).max() / max(np.ptp(theirs, axis=0).max(), 1.0)
    return found
