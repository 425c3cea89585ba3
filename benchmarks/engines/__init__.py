"""One module for each engine, with a class `Runner(case, scene)` that builds the scene in it."""

import time

import numpy as np

import aero_core as aero


class Unsupported(Exception):
    """The engine cannot run this scene, for the reason given."""


class Peer:
    """A runner that takes fixed steps of `dt`.

    A subclass gives `step(count)`, and `motion(name)`: the position, wxyz orientation, velocity
    and angular velocity of a moving body's frame, in world axes.
    """

    def __init__(self, case, scene):
        self.scene, self.dt, self.steps = scene, case.dt, 0

    @property
    def internal_steps(self):
        return self.steps

    def advance(self, until):
        """Step to the time `until`, and return the seconds that this took."""
        count = round(until / self.dt) - self.steps
        began = time.perf_counter()
        self.step(count)
        self.steps += count
        return time.perf_counter() - began

    def state(self):
        rows = [
            self.motion(body.name)
            if body.motion == "dynamic"
            else (body.position, body.orientation, body.velocity, body.angular_velocity)
            for body in self.scene.bodies
        ]
        columns = (np.array(column, dtype=float) for column in zip(*rows, strict=True))
        return aero.State(self.steps * self.dt, *columns)


def colliding_shapes(body):
    return body.shapes if body.collides else ()


def moments(body):
    """The principal moments. These scenes' bodies have their frames on their principal axes."""
    diagonal = np.diag(body.inertia)
    if any(body.com) or not np.allclose(body.inertia, np.diag(diagonal)):
        raise Unsupported(f"body {body.name!r} is off its principal axes")
    return diagonal.tolist()


def hinges(scene):
    """Each pair of ball joints between two bodies as (parent, child, world point, world axis).

    A fixed parent is given as None.
    """
    points = {}
    for joint in scene.joints:
        point = scene.body(joint.child).pose.apply(joint.child_frame.position)
        ends = [n for n in (joint.parent, joint.child) if n and scene.body(n).motion == "dynamic"]
        points.setdefault((None, *ends)[-2:], []).append(np.array(point))
    return [(*ends, (a + b) / 2, b - a) for ends, (a, b) in points.items()]
