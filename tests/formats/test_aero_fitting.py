"""Scenes that AERO has no words for keep their physics, and every change is reported."""

import math

import attrs
import numpy as np
import pytest

import aero_core as aero
from aero_core import Axis, Body, Box, Force, Joint, Material, Pose, Scene, Shape, Sphere
from aero_worlds import rewritten

TILTED = {"position": (1, 2, 3), "orientation": (4, 1, -2, 3)}
MOVING = TILTED | {"velocity": (0.1, 0.2, 0.3), "angular_velocity": (1, -2, 0.5)}
TENSOR = [[1.25, -0.433013, 0], [-0.433013, 1.75, 0], [0, 0, 2.5]]
FRAME = Pose((0.3, -0.2, 0.1), (1, 2, 3, 4))
BALL = Shape(Sphere(0.1))


def axes_of(pose):
    return np.transpose([pose.turn(axis) for axis in np.eye(3)])


def mechanics(body):
    """Mass, and the centre, its velocity and the inertia in world axes, as one vector."""
    turn = axes_of(body.pose)
    velocity = body.velocity + np.cross(body.angular_velocity, turn @ body.com)
    inertia = turn @ body.inertia @ turn.T
    centre = body.pose.apply(body.com)
    return np.hstack([body.mass, centre, velocity, body.angular_velocity, inertia.ravel()])


def text_of(losses):
    return "\n".join(map(str, losses))


BODIES = {
    "no shape": {"mass": 2, "inertia": (1, 2, 2.5)},
    "a full tensor": {"mass": 2, "inertia": TENSOR, "com": (0.1, 0.2, 0.3)},
    "a thin rod": {"mass": 2, "inertia": (0, 1, 1)},
    "a point mass": {"mass": 2, "com": (1, 0, 0)},
    "an inertia of its own": {"shapes": [BALL], "mass": 2, "inertia": TENSOR, "com": (0, 1, 0)},
    "a shape and no inertia": {"shapes": [BALL], "inertia": (0, 0, 0)},
    "an offset shape": {"shapes": [Shape(Box((1, 2, 3)), pose=FRAME)]},
    "a visual shape": {"shapes": [Shape(Sphere(1), role="visual")], "mass": 1, "inertia": TENSOR},
    "a capsule": {"shapes": [Shape(aero.Capsule(0.1, 0.5), pose=FRAME)]},
    "an ellipsoid": {"shapes": [Shape(aero.Ellipsoid((1, 2, 3)))]},
    "a mesh": {"shapes": [Shape(aero.Mesh(*aero.Cylinder(1, 2).triangles(5)), pose=FRAME)]},
    "a group": {"shapes": [Shape(aero.Group([BALL, Shape(Sphere(1), pose=FRAME)]), mass=3)]},
}


@pytest.mark.parametrize("fields", BODIES.values(), ids=BODIES)
def test_mass_centre_inertia_and_motion_are_kept(tmp_path, fields):
    body = Body("K1", **fields, **MOVING)
    scene, _ = rewritten(tmp_path, Scene([body]))
    (written,) = scene.bodies
    np.testing.assert_allclose(mechanics(written), mechanics(body), rtol=1e-11, atol=1e-11)
    assert rewritten(tmp_path, scene) == (scene, [])


def test_what_carries_the_inertia_touches_nothing(tmp_path):
    bodies = [Body("K1", mass=1, inertia=TENSOR), Body("K2", [BALL], mass=1, inertia=TENSOR)]
    scene, losses = rewritten(tmp_path, Scene(bodies))
    assert losses == []
    assert [body.collides for body in scene.bodies] == [False, True]
    assert [s.geometry for s in scene.bodies[1].shapes if s.role == "solid"] == [Sphere(0.1)]


def test_planes_keep_their_place_in_the_world(tmp_path):
    shapes = [Shape(aero.Plane(), pose=FRAME), BALL, Shape(aero.Plane())]
    world = Body("K1", shapes, motion="fixed", **TILTED)
    scene, losses = rewritten(tmp_path, Scene([world]))
    assert [body.motion for body in scene.bodies] == ["kinematic", "fixed", "fixed"]
    assert "a body of its own" in text_of(losses)
    for body, shape in zip(scene.bodies[1:], shapes[::2], strict=True):
        got, wanted = body.pose * body.shapes[0].pose, world.pose * shape.pose
        assert got.position == pytest.approx(wanted.position)
        assert got.turn((0, 0, 1)) == pytest.approx(wanted.turn((0, 0, 1)))


def step(direction, amount):
    axis = np.eye(3)["xyz".index(direction[1])]
    if direction[0] == "t":
        return Pose(axis * amount)
    return Pose((0, 0, 0), (math.cos(amount / 2), *(axis * math.sin(amount / 2))))


def gaps(scene, child_pose):
    """The errors of all links with the scene's second body at that pose."""
    poses = {body.name: body.pose for body in scene.bodies} | {scene.bodies[1].name: child_pose}
    errors = []
    for link in scene.joints:
        a = poses[link.parent].apply(link.parent_frame.position)
        b = poses[link.child].apply(link.child_frame.position)
        is_rod = link.type == "distance"
        errors += [math.dist(a, b) - link.parameters["length"]] if is_rod else [*np.subtract(a, b)]
    return np.array(errors)


ASKEW = Pose((0, 0, 0.2), (3, 0, 0, 1))
JOINTS = [
    ("hinge", ["rx"], 1e-12),
    ("fixed", [], 1e-12),
    ("universal", ["rx", "ry"], 1e-12),
    ("general", ["rz"], 1e-12),
    ("slider", ["tx"], 1e-3),
    ("cylindrical", ["tx", "rx"], 1e-3),
    ("planar", ["ty", "tz", "rx"], 1e-3),
    ("serial", [Axis("ry", frame=FRAME)], 1e-12),
    ("serial", [Axis("rz"), Axis("rx", frame=ASKEW)], 1e-12),
    ("serial", [Axis("rx"), Axis("ry", frame=ASKEW)], 1e-12),
    ("serial", ["rz", "ry", "rx"], 1e-12),
    ("serial", ["tx", "tz", Axis("ry", frame=Pose((0, 0, 1)))], 1e-3),
]


@pytest.mark.parametrize("parent", ["K1", None])
@pytest.mark.parametrize(("kind", "free", "tolerance"), JOINTS)
def test_links_allow_a_joints_motion_and_no_other(tmp_path, parent, kind, free, tolerance):
    axes = [axis if isinstance(axis, Axis) else Axis(axis) for axis in free]
    base = Body("K1", mass=1, inertia=(1, 1, 1), **TILTED)
    on_child = Pose((0.5, 0, 0.2), (2, 1, 0, 1))

    def child_pose(amount):
        pose = base.pose * FRAME if parent else FRAME
        for index, axis in enumerate(axes):
            pose = pose * axis.frame * step(axis.direction, amount * (1 + index / 2))
        return pose * on_child.inverse()

    start = child_pose(0.1)
    child = Body("K2", mass=1, inertia=(0.1, 0.1, 0.1), **attrs.asdict(start))
    locked = {"locked": ["tx", "ty", "tz", "rx", "ry"]} if kind == "general" else {}
    frames = {"parent_frame": FRAME, "child_frame": on_child}
    joint = Joint("V1", kind, parent, "K2", parameters=locked, axes=axes, **frames)
    scene, losses = rewritten(tmp_path, Scene([base, child], [joint]))
    assert bool(losses) == (tolerance > 1e-12)
    assert np.abs(gaps(scene, start)).max() < 1e-12
    assert np.abs(gaps(scene, child_pose(0.6))).max() < tolerance
    nudges = [step(kind + axis, 1e-6) for kind in "tr" for axis in "xyz"]
    jacobian = [gaps(scene, start * nudge) / 1e-6 for nudge in nudges]
    assert np.linalg.matrix_rank(jacobian, tol=1e-4) == 6 - len(axes)


def test_points_follow_a_frame_that_moves_to_the_centre(tmp_path):
    body = Body("arm", mass=1, com=(1, 0, 0), **TILTED)
    joint = Joint("pin", "ball", None, "arm", parent_frame=FRAME, child_frame=Pose((0, 2, 0)))
    parameters = {"length": 1, "stiffness": 5, "damping": 2}
    spring = Force("coil", "spring", ("arm", None), parameters, points=[(3, 0, 0), (0, 0, 4)])
    scene, losses = rewritten(tmp_path, Scene([body], [joint], [spring]))
    assert scene.bodies[1] == Body("K2", motion="fixed")
    assert scene.joints[0].child_frame.position == (-1, 2, 0)
    points = [(2, 0, 0), (0, 0, 4)]
    assert scene.forces == (
        Force("V2", "spring", ("K1", "K2"), {"length": 1, "stiffness": 5}, points=points),
        Force("V3", "damper", ("K1", "K2"), {"damping": 2}, points=points),
    )
    assert text_of(losses).splitlines() == [
        "arm: its own frame: moved to the centre",
        "arm: name: renamed K1",
        "pin: name: renamed V1",
        "coil: name: renamed V2, V3",
    ]


def test_a_torque_becomes_a_couple_and_density_joins_cw(tmp_path):
    motor = Force("F1", "local", "K1", {"force": (1, 0, 0), "torque": (1, 2, 3)}, stop=2)
    drag = Force("drag", "drag", (), {"sphere": 0.5, "density": 2.408})
    scene, losses = rewritten(tmp_path, Scene([Body("K1", [BALL])], forces=[motor, drag]))
    *pushes, air = scene.forces
    forces = [push.parameters["force"] for push in pushes]
    assert np.sum(forces, axis=0) == pytest.approx((1, 0, 0))
    assert np.cross([push.points[0] for push in pushes], forces).sum(0) == pytest.approx((1, 2, 3))
    assert {(push.start, push.stop) for push in pushes} == {(None, 2)}
    assert (air.parameters["sphere"], losses) == (1, [])


def test_names_stay_distinct_words(tmp_path):
    names = ["soft rubber", "soft#rubber", "soft rubber", "a\nQ"]
    shapes = [Shape(Sphere(1), Material(name, density=1 + i)) for i, name in enumerate(names)]
    bodies = [Body(name, [s]) for name, s in zip(["x", "K1", "K01", "K3"], shapes, strict=True)]
    scene, losses = rewritten(tmp_path, Scene(bodies))
    assert [body.name for body in scene.bodies] == ["K2", "K1", "K4", "K3"]
    assert [body.shapes[0].material.density for body in scene.bodies] == [1, 2, 3, 4]
    assert len(losses) == 6


def pair(joint=None, force=None, body=None, **more):
    bodies = [Body("K1", [BALL]), Body("K2", **{"shapes": [BALL]} | (body or {}))]
    joints = [Joint("V1", parent="K1", child="K2", **joint)] if joint else []
    return Scene(bodies, joints, [force] if force else [], **more)


def shaped(*geometry, **fields):
    return pair(body={"shapes": [BALL, Shape(*geometry or [Sphere(1)], **fields)]})


LOSSES = {
    "K2: impossible principal moments": pair(body={"inertia": (1, 1, 3)}),
    "K2: the inertia of a massless body": pair(body={"mass": 0, "inertia": (1, 1, 1)}),
    "K2: no rotation": pair(body={"rotates": False}),
    "K2: solid False": pair(body={"solid": False}),
    "K2: data of the format 'urdf'": pair(body={"extras": {"urdf": {"a": 1}}}),
    "K2: a plane that moves": shaped(aero.Plane()),
    "K2: a HollowSphere shape: dropped": shaped(aero.HollowSphere(1)),
    "K2: a BoundedPlane shape: written as its bounding box": shaped(aero.BoundedPlane((1, 2))),
    "K2: a trigger shape": shaped(role="trigger"),
    "K2: visual shapes": shaped(role="visual"),
    "K2: a shape's mask 2": shaped(mask=2),
    "K2: colour": shaped(appearance=aero.Appearance((0.5, 0.5, 2))),
    "K2: shapes with different surface": shaped(appearance=aero.Appearance(transparency=0.5)),
    "tyre: rolling_resistance": shaped(material=Material("tyre", rolling_resistance=0.01)),
    "V1: axis rx: upper 1.0": pair({"type": "hinge", "axes": [Axis("rx", upper=1)]}),
    "V1: collision between": pair({"type": "ball", "collide": True}),
    "V1: no collision between": pair({"type": "distance", "parameters": {"length": 1}}),
    "V1: a slack rope": pair({"type": "rope", "parameters": {"length": 1}}),
    "V1: screw joint: dropped": pair({"type": "screw"}),
    "V1: the lock on rx": pair({"type": "general", "parameters": {"locked": ["rx"]}}),
    "air: force law 'air-damping'": pair(force=Force("air", "air-damping", (), {"linear": 1})),
    "V1: stop 1.0": pair(force=Force("V1", "damper", ("K1", "K2"), {"damping": 1}, stop=1)),
    "F1: a torque in world": pair(force=Force("F1", "constant", "K1", {"torque": (0, 0, 1)})),
    "scene: the setting integrator 'rk4'": pair(settings=aero.Settings(integrator="rk4")),
    "scene: the setting overlap": pair(settings=aero.Settings(overlap=0.1)),
    "scene: the setting drift": pair(settings=aero.Settings(drift="none")),
    "gears: coupling": pair(
        {"type": "hinge"}, couplings=[aero.Coupling("gears", [aero.Term("V1")])]
    ),
}


@pytest.mark.parametrize(("expected", "scene"), LOSSES.items(), ids=LOSSES)
def test_losses_are_reported_and_the_file_reads(tmp_path, expected, scene):
    written, losses = rewritten(tmp_path, scene)
    assert expected in text_of(losses)
    assert [body.mass for body in written.bodies] == pytest.approx([b.mass for b in scene.bodies])


def test_one_soft_joint_does_not_soften_the_others(tmp_path):
    soft = Joint("V1", "ball", None, "K1", compliance=aero.Compliance(10))
    scene, losses = rewritten(
        tmp_path, attrs.evolve(pair(), joints=[soft, Joint("V2", "ball", None, "K2")])
    )
    assert [joint.compliance for joint in scene.joints] == [None, None]
    assert text_of(losses) == "V1: a compliance of its own: written as exact"


def test_a_body_that_does_not_translate_is_pinned(tmp_path):
    scene, losses = rewritten(tmp_path, pair(body={"translates": False, **MOVING}))
    (pin,) = scene.joints
    assert (pin.type, pin.parent_frame.position, pin.child) == ("ball", (1, 2, 3), "K2")
    assert (scene.bodies[1].velocity, losses) == ((0, 0, 0), [])
