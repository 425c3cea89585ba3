"""MuJoCo: free bodies with stiff `connect` equalities, or a tree of hinges closed by them."""

import mujoco
import numpy as np

import aero_core as aero
from engines import Peer, colliding_shapes, hinges, moments

_STIFF = {"solimp": (0.9999, 0.9999, 0.001, 0.5, 2)}


def _geometry(geometry):
    kinds = mujoco.mjtGeom
    if isinstance(geometry, aero.Sphere):
        return {"type": kinds.mjGEOM_SPHERE, "size": (geometry.radius, 0, 0)}
    if isinstance(geometry, aero.Box):
        return {"type": kinds.mjGEOM_BOX, "size": np.divide(geometry.size, 2)}
    return {"type": kinds.mjGEOM_PLANE, "size": (0, 0, 1)}


def _add_shapes(holder, body, pose):
    for shape in colliding_shapes(body):
        placed = pose * shape.pose
        holder.add_geom(
            pos=placed.position,
            quat=placed.orientation,
            friction=(shape.material.friction, 0, 0),
            **_geometry(shape.geometry),
        )


def _add_body(parent, body, pose):
    added = parent.add_body(
        name=body.name,
        pos=pose.position,
        quat=pose.orientation,
        mass=body.mass,
        ipos=(0, 0, 0),
        inertia=moments(body),
        explicitinertial=True,
    )
    _add_shapes(added, body, aero.Pose())
    return added


def _connect(spec, child, parent, anchor):
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_CONNECT,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1=child,
        name2=parent or "world",
        data=(*anchor, *[0] * (mujoco.mjNEQDATA - 3)),
        solref=(2 * spec.option.timestep, 1),
        **_STIFF,
    )


def _add_free_bodies(spec, scene):
    for body in scene.bodies:
        if body.motion == "dynamic":
            _add_body(spec.worldbody, body, body.pose).add_freejoint()
        else:
            _add_shapes(spec.worldbody, body, body.pose)
    for joint in scene.joints:
        _connect(spec, joint.child, joint.parent, joint.child_frame.position)


def _add_hinge_tree(spec, scene):
    """Returns the starting rate of each hinge, by the name of its child."""
    added, rates = {None: spec.worldbody}, {}
    for parent, child, point, axis in hinges(scene):
        body, above = scene.body(child), scene.body(parent) if parent else aero.Body("world")
        back = body.pose.inverse()
        if child in added:
            _connect(spec, child, parent, back.apply(point))
            continue
        added[child] = _add_body(added[parent], body, above.pose.inverse() * body.pose)
        added[child].add_joint(name=child, pos=back.apply(point), axis=back.turn(axis))
        spin = np.subtract(body.angular_velocity, above.angular_velocity)
        rates[child] = spin @ axis / np.linalg.norm(axis)
    return rates


def _model(case, scene):
    if case.family == "humanoid":
        return mujoco.MjModel.from_xml_path(str(case.source)), {}
    spec, rates = mujoco.MjSpec(), {}
    spec.option.timestep, spec.option.gravity = case.dt, scene.gravity
    if case.family == "four-bar":
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_RK4
        rates = _add_hinge_tree(spec, scene)
    else:
        spec.memory = 2**30  # Reserved, but touched only as far as it is needed.
        _add_free_bodies(spec, scene)
    if case.family == "pile":
        spec.option.solver, spec.option.iterations = mujoco.mjtSolver.mjSOL_CG, 20
    return spec.compile(), rates


class Runner(Peer):
    def __init__(self, case, scene):
        super().__init__(case, scene)
        self.model, rates = _model(case, scene)
        self.data, self.seen = mujoco.MjData(self.model), mujoco.MjData(self.model)
        for name, rate in rates.items():
            self.data.joint(name).qvel = rate
        mujoco.set_mju_user_warning(lambda text: None)  # It would write a log file here.

    def step(self, count):
        mujoco.mj_step(self.model, self.data, count)

    def state(self):
        # MuJoCo resets a run that blows up, and goes on.
        if any(warning.number for warning in self.data.warning):
            raise FloatingPointError("diverges")
        self.seen.qpos, self.seen.qvel = self.data.qpos, self.data.qvel
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(self.model, self.seen)
        return super().state()

    def motion(self, name):
        body, twist = self.seen.body(name), np.zeros(6)
        frame = mujoco.mjtObj.mjOBJ_XBODY
        mujoco.mj_objectVelocity(self.model, self.seen, frame, body.id, twist, 0)
        return body.xpos, body.xquat, twist[3:], twist[:3]
