"""PyBullet, in maximal coordinates, with its damping off and nothing asleep."""

import math

import pybullet as bullet

import aero_core as aero
from engines import Peer, Unsupported, colliding_shapes, moments


def _xyzw(wxyz):
    return (*wxyz[1:], wxyz[0])


def _collision_shape(geometry):
    if isinstance(geometry, aero.Sphere):
        return bullet.createCollisionShape(bullet.GEOM_SPHERE, radius=geometry.radius)
    if isinstance(geometry, aero.Box):
        halves = [edge / 2 for edge in geometry.size]
        return bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=halves)
    return bullet.createCollisionShape(bullet.GEOM_PLANE)


class Runner(Peer):
    def __init__(self, case, scene):
        if case.family == "humanoid":
            raise Unsupported("the benchmark builds only free bodies and ball joints in PyBullet")
        super().__init__(case, scene)
        bullet.connect(bullet.DIRECT)
        bullet.setGravity(*scene.gravity)
        bullet.setTimeStep(case.dt)
        self.shapes, self.ids = {}, {None: self._add(0.0, aero.Pose(), None)}
        for body in scene.bodies:
            self._add_body(body)
        for joint in scene.joints:
            ends = self.ids[joint.parent], -1, self.ids[joint.child], -1
            anchors = joint.parent_frame.position, joint.child_frame.position
            ball = bullet.createConstraint(*ends, bullet.JOINT_POINT2POINT, (0, 0, 0), *anchors)
            bullet.changeConstraint(ball, maxForce=1e12)

    def _add(self, mass, pose, shape):
        if shape and shape.geometry not in self.shapes:
            self.shapes[shape.geometry] = _collision_shape(shape.geometry)
        added = bullet.createMultiBody(
            mass,
            self.shapes[shape.geometry] if shape else -1,
            basePosition=pose.position,
            baseOrientation=_xyzw(pose.orientation),
            useMaximalCoordinates=True,
        )
        if shape:  # Bullet multiplies the two sides' coefficients.
            bullet.changeDynamics(added, -1, lateralFriction=math.sqrt(shape.material.friction))
        else:
            bullet.setCollisionFilterGroupMask(added, -1, 0, 0)
        return added

    def _add_body(self, body):
        shapes = colliding_shapes(body)
        if body.motion != "dynamic":
            self.ids[body.name] = self._add(0.0, body.pose, None)
            for shape in shapes:
                self._add(0.0, body.pose * shape.pose, shape)
            return
        added = self.ids[body.name] = self._add(body.mass, body.pose, shapes[0] if shapes else None)
        bullet.changeDynamics(
            added,
            -1,
            mass=body.mass,
            localInertiaDiagonal=moments(body),
            linearDamping=0,
            angularDamping=0,
            activationState=bullet.ACTIVATION_STATE_DISABLE_SLEEPING,
        )
        bullet.resetBaseVelocity(added, body.velocity, body.angular_velocity)

    def step(self, count):
        for _ in range(count):
            bullet.stepSimulation()

    def motion(self, name):
        position, (x, y, z, w) = bullet.getBasePositionAndOrientation(self.ids[name])
        return position, (w, x, y, z), *bullet.getBaseVelocity(self.ids[name])
