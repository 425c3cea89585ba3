"""MJCF models for tests, and comparisons of scenes with MuJoCo."""

import attrs
import numpy as np
import pytest

import aero_core as aero
from aero_core.formats import Report

BALL = '<geom size=".1"/>'
SMOOTH = (
    '<option><flag contact="disable" limit="disable" frictionloss="disable" actuation="disable"/>'
    "</option>"
)


def saved(folder, world="", rest="", name="model.xml"):
    path = folder / name
    path.write_text(f"<mujoco>\n{rest}\n<worldbody>\n{world}\n</worldbody>\n</mujoco>\n")
    return path


def read(path, **options):
    """The scene, and its losses as text."""
    report = Report()
    return aero.load(path, report=report, **options), "\n".join(map(str, report.losses))


def matrix(quaternion):
    pose = aero.Pose(orientation=quaternion)
    return np.transpose([pose.turn(axis) for axis in np.eye(3)])


class Peer:
    """A file in MuJoCo, at its first keyframe if it is asked for and there is one."""

    def __init__(self, path, key=True):
        self.mujoco = pytest.importorskip("mujoco")
        self.mujoco.set_mju_user_warning(print)  # Otherwise it writes a log file.
        self.model = self.mujoco.MjModel.from_xml_path(str(path))
        self.data = self.mujoco.MjData(self.model)
        if key and self.model.nkey:
            self.mujoco.mj_resetDataKeyframe(self.model, self.data, 0)
        self.forward()

    def forward(self):
        self.mujoco.mj_forward(self.model, self.data)

    def row(self, body):
        """A body without a name is called by its number."""
        found = self.mujoco.mj_name2id(self.model, self.mujoco.mjtObj.mjOBJ_BODY, body.name)
        return found if found >= 0 else int(body.name.removeprefix("body"))

    def twist(self, body):
        """The velocity of its frame, and its spin."""
        found, kind = np.zeros(6), self.mujoco.mjtObj.mjOBJ_XBODY
        self.mujoco.mj_objectVelocity(self.model, self.data, kind, self.row(body), found, 0)
        return found[3:], found[:3]

    def shaken(self, scene, seed):
        """Gives the joints random velocities, and returns the scene with the same."""
        self.data.qvel[:] = np.random.default_rng(seed).uniform(-1, 1, self.model.nv)
        self.forward()
        twists = [self.twist(body) for body in scene.bodies]
        bodies = [
            attrs.evolve(body, velocity=velocity, angular_velocity=spin)
            for body, (velocity, spin) in zip(scene.bodies, twists, strict=True)
        ]
        return attrs.evolve(scene, bodies=bodies)

    def run(self, duration, dt):
        steps = round(duration / dt)
        self.model.opt.timestep = duration / steps
        self.model.opt.integrator = self.mujoco.mjtIntegrator.mjINT_RK4
        self.mujoco.mj_step(self.model, self.data, steps)
        self.forward()

    def mass_error(self, scene):
        """The worst of any body: relative for mass and inertia, in metres for the centre."""
        errors = [0.0]
        for body in scene.bodies:
            row = self.row(body)
            mass, axes = self.model.body_mass[row], matrix(self.model.body_iquat[row])
            errors.append(abs(body.mass - mass) / max(mass, 1e-3))
            if mass > 1e-9:
                tensor = axes * self.model.body_inertia[row] @ axes.T
                errors.append(np.abs(tensor - body.inertia).max() / max(tensor.max(), 1e-5))
                errors.append(np.abs(self.model.body_ipos[row] - body.com).max())
        return max(errors)

    def pose_error(self, scene):
        rows = [self.row(body) for body in scene.bodies]
        position = self.data.xpos[rows] - [body.position for body in scene.bodies]
        turn = self.data.xmat[rows] - [matrix(body.orientation).ravel() for body in scene.bodies]
        return max(np.abs(position).max(), np.abs(turn).max())

    def velocity_error(self, scene):
        ours = [(body.velocity, body.angular_velocity) for body in scene.bodies]
        return np.abs(np.subtract([self.twist(body) for body in scene.bodies], ours)).max()

    def touching(self):
        """The pairs of bodies that have contacts."""
        rows = self.model.geom_bodyid[self.data.contact.geom]
        return {frozenset(self.model.body(row).name for row in pair) for pair in rows}


def after(scene, duration, **settings):
    """The scene after an accurate run."""
    settings = {"integrator": "rk8", "tolerance": 1e-11, "backend": "numpy"} | settings
    simulation = aero.Simulation(scene, **settings)
    simulation.run(duration, sample=duration)
    return simulation.scene


def distance(first, second):
    """The largest difference of pose between the bodies that have the same name."""
    others = {body.name: body for body in second.bodies}
    pairs = [(body, others[body.name]) for body in first.bodies]
    return max(
        max(
            np.abs(np.subtract(a.position, b.position)).max(),
            np.abs(matrix(a.orientation) - matrix(b.orientation)).max(),
        )
        for a, b in pairs
    )
