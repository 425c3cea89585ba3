import random
import struct

import attrs
import pytest

import aero_core as aero
from aero_core import Body, Box, Force, Material, Pose, Scene, Shape, Sphere
from aero_formats.common.numbers import spelled
from aero_worlds import random_world, read, rewritten
from shared_files import shared_file


@pytest.mark.parametrize("seed", range(100))
def test_reading_what_was_written_gives_the_same_scene(tmp_path, seed):
    scene = read(tmp_path, random_world(seed))
    assert rewritten(tmp_path, scene, "again.seq" if seed % 5 == 0 else "again.world") == (
        scene,
        [],
    )


def test_a_composed_body_stays_the_same_wherever_it_has_moved(tmp_path):
    parts = "E box 1 2 3 iron\np 0.1 0.2 0.3\nq 1 2 3 4\nE sphere 0.7 wood\np 3 1 0"
    scene = read(tmp_path, f"Z\nK1 composed\n{parts}\nX\nQ")
    moved = attrs.evolve(scene.bodies[0], position=(1e4 / 3, 0.1, -7), orientation=(4, 1, -2, 3))
    scene = attrs.evolve(scene, bodies=[moved])
    assert rewritten(tmp_path, scene) == (scene, [])


def test_a_scene_built_in_python_in_aeros_terms_is_kept(tmp_path):
    oak = Material("oak", density=700)
    ends = [Shape(Sphere(0.1), oak, pose=Pose((x, 0, 0))) for x in (-1 / 3, 1 / 3)]
    bodies = [Body("K5", ends, position=(0.1, 0.2, 0.3)), Body("K2", [Shape(Box((1, 2, 3)), oak)])]
    scene = Scene(
        bodies, forces=[Force("F1", "local", "K2", {"force": (1, 0, 0)})], materials=[oak]
    )
    assert rewritten(tmp_path, scene) == (scene, [])


@pytest.mark.parametrize("name", ["aero-sample", "andrews", "bricard", "heavy-top", "pendulum"])
def test_reference_worlds(tmp_path, name):
    scene = aero.load(shared_file(f"scenes/{name}.world"))
    assert rewritten(tmp_path, scene) == (scene, [])


@pytest.mark.parametrize("text", ["M 5\nm oak 700 0.4 0.5 0.3 10000 20\nQ\n", "P\na Y 1 2 3\nQ\n"])
def test_a_bare_table_is_written_as_one(tmp_path, text):
    rewritten(tmp_path, read(tmp_path, text))
    assert (tmp_path / "again.world").read_text() == text


def test_numbers_are_written_in_their_shortest_exact_form(tmp_path):
    rewritten(tmp_path, Scene(gravity=(1 / 3, 12345.678901234567, 9.80665)))
    assert (
        "g 0.3333333333333333 12345.678901234567 9.80665\n"
        in (tmp_path / "again.world").read_text()
    )
    assert spelled([10.0, -0.0, 1e-7, 1e22, 1.05, 1e-10]) == "10 0 1e-7 1e22 1.05 1e-10"
    dice = random.Random(0)
    values = [v for v in struct.unpack("2000d", dice.randbytes(16000)) if v == v]
    assert [float(word) for word in spelled(values).split()] == values
