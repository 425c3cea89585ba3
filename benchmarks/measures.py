"""How accurate a run was. Each measure sees only the scene and the states that an engine gave."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import aero_core as aero


def _turns(state):
    return Rotation.from_quat(state.orientation, scalar_first=True)


def _moving(scene):
    return [row for row, body in enumerate(scene.bodies) if body.motion == "dynamic"]


def joint_gap(scene, states):
    """The widest that a ball joint stands open in any state, m."""
    ground = len(scene.bodies)
    rows = {body.name: row for row, body in enumerate(scene.bodies)} | {None: ground}
    ends = np.array([(rows[joint.parent], rows[joint.child]) for joint in scene.joints]).ravel()
    anchors = np.reshape(
        [(joint.parent_frame.position, joint.child_frame.position) for joint in scene.joints],
        (-1, 3),
    )
    gaps = []
    for state in states:
        turns = Rotation.concatenate([_turns(state), Rotation.identity()])
        points = np.vstack([state.position, np.zeros(3)])[ends] + turns[ends].apply(anchors)
        gaps.append(np.linalg.norm(points[::2] - points[1::2], axis=1).max())
    return max(gaps)


def energy_error(scene, states):
    """The largest change of kinetic plus gravitational energy, J."""
    rows = _moving(scene)
    mass, com, inertia = (
        np.array([getattr(scene.bodies[row], name) for row in rows])
        for name in ("mass", "com", "inertia")
    )
    energies = []
    for state in states:
        turns, spin = _turns(state)[rows], state.angular_velocity[rows]
        arm, own_spin = turns.apply(com), turns.inv().apply(spin)
        velocity = state.velocity[rows] + np.cross(spin, arm)
        per_kg = 0.5 * (velocity**2).sum(1) - (state.position[rows] + arm) @ scene.gravity
        energies.append(mass @ per_kg + 0.5 * np.einsum("bi,bij,bj", own_spin, inertia, own_spin))
    return np.abs(np.subtract(energies, energies[0])).max()


def energy_drift(scene, states):
    """`energy_error` in percent of Σ m g x, which a level chain gives up by hanging down."""
    scale = np.linalg.norm(scene.gravity) * sum(b.mass * b.position[0] for b in scene.bodies)
    return 100 * energy_error(scene, states) / scale


def overlap(scene, states):
    """The deepest overlap at the end, among equal spheres and between them and planes, mm."""
    rows = _moving(scene)
    centres, radius = states[-1].position[rows], scene.bodies[rows[0]].shapes[0].geometry.radius
    depths = [0.0, 2 * radius - KDTree(centres).query(centres, k=2)[0][:, 1].min()]
    for body in scene.bodies:
        for shape in body.shapes:
            if isinstance(shape.geometry, aero.Plane):
                pose = body.pose * shape.pose
                depths.append(radius - ((centres - pose.position) @ pose.turn((0, 0, 1))).min())
    return 1e3 * max(depths)


def top_drift(scene, states):
    """How far the body that started highest ends from its start, mm."""
    top = states[0].position[:, 2].argmax()
    return 1e3 * np.linalg.norm(states[-1].position[top] - states[0].position[top])


def last_speed(scene, states):
    """The speed of the fastest body at the end, m/s."""
    return np.linalg.norm(states[-1].velocity, axis=1).max()


def last_height(scene, states):
    """The height of the highest moving body at the end, m."""
    return states[-1].position[_moving(scene), 2].max()
