import math

import numpy as np
import pytest

import aero_core as aero
from aero_core import Appearance, Compliance, Force, Settings
from aero_core.formats import Report
from aero_worlds import random_world, read
from shared_files import shared_file

TABLE = "M 4\nm oak 700 0.4 0.5 0.3 1e4 20 65535 0 0 0.1 0.2 0.3\nQ\n"
LINKED = """Z
s 7
K1 nail
K2 mpoint
m 2
V1 K1 K2 rod 2
a 1 2 3
V2 K2 K1 joint
b 4 5 6
V3 K1 K2 spring 0.5 100
V4 K1 K2 damper 3
a 0 1 0
Q
"""


def state(folder, lines, **options):
    return read(folder, f"Z\n{lines}\nQ\n", **options)


def test_the_documents_sample_has_its_rods_nearly_taut():
    scene = aero.load(shared_file("scenes/aero-sample.world"))
    bob, nail = scene.bodies
    stretch = [
        math.dist(
            bob.pose.apply(rod.parent_frame.position), nail.pose.apply(rod.child_frame.position)
        )
        - rod.parameters["length"]
        for rod in scene.joints
    ]
    assert stretch == pytest.approx([0.0030, 0.0021], abs=5e-5)
    assert (scene.time, bob.mass) == (1, 4.08398627)
    assert scene.forces == (
        Force("F1", "constant", "K1", {"force": (0, 0, 4)}, start=1, stop=1.01),
    )


def test_the_quaternion_turns_world_into_body(tmp_path):
    (body,) = state(tmp_path, "K1 point\nq 1 0 0 1").bodies
    assert body.pose.turn((1, 0, 0)) == pytest.approx((0, -1, 0))


def test_body_types(tmp_path):
    lines = "K1 sphere 0.5 iron\nK2 box 1 2 3 wood\nK3 cylinder 1 2 wood\nK4 plane wood\n"
    bodies = state(tmp_path, lines + "K5 nail\nK6 mpoint\nm 3\nK7 point").bodies
    masses = [7800 * math.pi / 6, 3600, 1200 * math.pi, 0, 0, 3, 0]
    assert [body.mass for body in bodies] == pytest.approx(masses)
    assert [body.motion[0] for body in bodies] == list("dddffdk")
    assert np.diag(bodies[1].inertia) == pytest.approx([3900, 3000, 1500])
    assert not np.any(bodies[5].inertia)
    assert bodies[3].shapes[0].pose.turn((0, 0, 1)) == (0, 1, 0)


def test_a_bodys_lines(tmp_path):
    lines = "i 12\nb -gk\nw 7 8 9\nu 0 0 1\nv 4 5 6\na 1 0 0\np 1 2 3\nm 5\nc 0 65535 0"
    (body,) = read(tmp_path, f"{TABLE}Z\nK3 sphere 1 oak\n{lines}\nQ").bodies
    assert (body.position, body.velocity, body.angular_velocity) == (
        (1, 2, 3),
        (4, 5, 6),
        (7, 8, 9),
    )
    assert (body.name, body.gravity, body.collides, body.inertia[0][0]) == ("K3", False, False, 2)
    assert body.shapes[0].appearance == Appearance((0, 1, 0), 0.1, 0.2, 0.3)
    kept = {"id": 12, "acceleration": (1, 0, 0), "angular_acceleration": (0, 0, 1)}
    assert body.extras == {"aero": kept}
    assert state(tmp_path, "K1 sphere 1 iron\nb -m").bodies[0].motion == "kinematic"


@pytest.mark.parametrize("axis", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_cylinders_axis_and_the_planes_normal_are_options(tmp_path, axis):
    lines = "K1 cylinder 1 2 iron\nK2 plane iron\nK3 composed\nE cylinder 1 2 iron\nX"
    scene = state(tmp_path, lines, cylinder_axis=axis, plane_normal=axis.upper())
    expected = np.eye(3)["xyz".index(axis[-1])] * (-1 if "-" in axis else 1)
    for body in scene.bodies:
        assert body.shapes[0].pose.turn((0, 0, 1)) == tuple(expected)


def test_a_composed_body_is_framed_at_its_centre_of_gravity(tmp_path):
    report = Report()
    parts = "E sphere 1 iron\nm 1\np 10 0 0\nE sphere 1 iron\np 14 0 0\nm 3\nX"
    lines = f"K1 composed\np 9 9 9\nq 1 0 0 1\n{parts}\nv 0 1 0"
    (body,) = state(tmp_path, lines, report=report).bodies
    assert (body.position, body.mass, body.com, body.velocity) == (
        (13, 0, 0),
        4,
        (0, 0, 0),
        (0, 1, 0),
    )
    assert body.shapes[0].pose.position == pytest.approx((0, -3, 0))
    assert np.diag(body.inertia) == pytest.approx([1.6 + 12, 1.6, 1.6 + 12])
    assert "its own p, which is ignored" in report.notices[0]


def test_a_parts_lines_win_over_a_stale_comment(tmp_path):
    parts = (
        "E sphere 1 iron # in body: -1 0 0 1 0 0 0\np -2 0 0\nE sphere 1 iron # in body: ?\np 2 0 0"
    )
    (body,) = state(tmp_path, f"K1 composed\n{parts}\nX").bodies
    assert [shape.pose.position[0] for shape in body.shapes] == [-2, 2]


def test_links(tmp_path):
    scene = read(tmp_path, LINKED)
    rod, ball = scene.joints
    assert (rod.name, rod.type, rod.parameters, rod.collide) == ("V1", "distance", {"length": 2}, 1)
    assert (ball.type, ball.parent, ball.child, ball.collide) == ("ball", "K2", "K1", False)
    assert (rod.parent_frame.position, ball.child_frame.position) == ((1, 2, 3), (4, 5, 6))
    assert scene.forces == (
        Force("V3", "spring", ("K1", "K2"), {"length": 0.5, "stiffness": 100}),
        Force("V4", "damper", ("K1", "K2"), {"damping": 3}, points=[(0, 1, 0), (0, 0, 0)]),
    )


def test_forces_may_come_before_their_bodies(tmp_path):
    lines = "F 0 1 K1 1 0 0 local 0 2 0\nF 1 2 K1 guided 5 K2 0 0 3\nK1 mpoint\nK2 nail"
    points = [(0, 0, 0), (0, 0, 3)]
    assert state(tmp_path, lines).forces == (
        Force("F1", "local", "K1", {"force": (0, 2, 0)}, points=[(1, 0, 0)], start=0, stop=1),
        Force("F2", "guided", ("K1", "K2"), {"force": 5}, points=points, start=1, stop=2),
    )


def test_the_other_spelling_of_a_force_gets_a_notice(tmp_path):
    report = Report()
    other = state(tmp_path, "K1 mpoint\nF1 K1 0 1 0 2 0 inertial 10 0 0", report=report)
    assert other == state(tmp_path, "K1 mpoint\nF 0 1 K1 0 2 0 inertial 10 0 0")
    assert ":3: " in report.notices[0]


def test_a_configuration(tmp_path):
    lines = "h 0.002 1e-6 0.01\ne Y 1e-8\nk N 1e-4\nb 0.1 0.001\nu 0.02 0.03\ng Y 5\nr 1e4 10\n"
    lines += "j 2e4 20\nm 0.5\nq 0.6\ns Y\na Y 0.4 1.1 0.8"
    report = Report()
    scene = read(tmp_path, f"P\n{lines}\nQ\n{LINKED}", report=report)
    assert scene.settings == Settings(
        dt=0.002, min_dt=1e-6, max_dt=0.01, integrator="rk45", tolerance=1e-8, collisions=False,
        contact_dt=1e-4, bounce_speed=0.1, overlap=0.001, stick_speed=0.02, roll_speed=0.03,
        contact="compliant",
    )  # fmt: skip
    assert [joint.compliance for joint in scene.joints] == [
        Compliance(1e4, 10),
        Compliance(2e4, 20),
    ]
    assert {force.law: force.parameters for force in scene.forces[2:]} == {
        "drag": {"sphere": 0.4, "box": 1.1, "cylinder": 0.8},
        "random-gravity": {"percent": 5, "seed": 7},
    }
    assert ["no effect" in notice for notice in report.notices] == [True, True]


def test_what_a_configuration_switches_off_has_no_effect(tmp_path):
    scene = read(tmp_path, "P\ne N 1e-3\ng N 5\na N 1 1 1\ns N\nQ\nZ\nQ")
    assert (scene.settings, scene.forces) == (Settings(contact="rigid"), ())


def test_separate_tables_override_the_files_own(tmp_path):
    table, config = tmp_path / "table.txt", tmp_path / "config"
    table.write_text("M 2\nm oak 900 0 0 0 1 1\nm tin 7300 0 0 0 1 1\nQ")
    config.write_text("P\nh 0.5\nQ")
    text = f"{TABLE}P\nh 0.1\ns Y\nQ\nZ\nK1 box 1 1 1 oak\nK2 box 1 1 1 tin\nQ"
    scene = read(tmp_path, text, materials=str(table), config=config)
    assert [body.mass for body in scene.bodies] == [900, 7300]
    assert scene.settings == Settings(dt=0.5, contact="compliant")
    assert read(tmp_path, text, tables=[config, str(table)]) == scene
    with pytest.raises(aero.FileError, match="config:1: expected a material table, found a conf"):
        read(tmp_path, text, materials=config)
    with pytest.raises(aero.FileError, match="found a state"):
        read(tmp_path, text, tables=tmp_path / "scene.world")


def test_records_may_wrap_and_words_may_have_any_case(tmp_path):
    clean = read(tmp_path, f"{TABLE}P\ns Y\nQ\nZ\nK1 box 1 2 3 oak\nb -g\nQ")
    wrapped = TABLE.replace(" 0.5 ", "\n  0.5 # static\n\n")
    assert read(tmp_path, f"{wrapped}P\ns y\nQ\nZ\nK01 BOX 1 2 3 Oak\nb -G\nQ") == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_files_as_people_save_them(tmp_path, encoding):
    text = random_world(3)
    path = tmp_path / "SAVED.WORLD"
    saved = "# Würfel\n\n" + text.rstrip().replace(" ", "\t")
    path.write_bytes(saved.replace("\n", " \r\n").encode(encoding))
    assert aero.load(path, report=Report()) == read(tmp_path, text)


def test_the_format_is_told_by_content(tmp_path):
    assert read(tmp_path, f"# links\n{LINKED}", name="scene.txt") == read(tmp_path, LINKED)
