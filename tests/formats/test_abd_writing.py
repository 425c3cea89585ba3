import itertools
from pathlib import Path

import attrs
import numpy as np
import pytest

import aero_core as aero
from aero_core.plugin import ForceLaw
from sample_scenes import chain, tumbling_pair
from varied_scenes import LARGE, assert_same_motion, loaded, saved_again, varied_scene

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
STATE = "position", "orientation", "velocity", "angular_velocity"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.abd"


def _listed(joint):
    locked = joint.parameters.get("locked")
    return (
        attrs.evolve(joint, parameters={"locked": locked.split()}) if type(locked) is str else joint
    )


def assert_same(scene, again):
    """But for the order of joints, and rounding in the states that follow from them."""
    for ours, theirs in zip(scene.bodies, again.bodies, strict=True):
        assert attrs.evolve(theirs, **{name: getattr(ours, name) for name in STATE}) == ours
        sign = np.sign(np.dot(ours.orientation, theirs.orientation))
        theirs = attrs.evolve(theirs, orientation=sign * np.array(theirs.orientation))
        for name in STATE:
            assert getattr(theirs, name) == pytest.approx(getattr(ours, name), abs=1e-12)
    assert {j.name: j for j in again.joints} == {j.name: _listed(j) for j in scene.joints}
    assert attrs.evolve(again, bodies=scene.bodies, joints=scene.joints) == scene


def test_any_scene_survives(path):
    for seed in range(80):
        again, losses = saved_again(path, varied_scene(seed))
        assert losses == []
        assert_same(varied_scene(seed), again)


@pytest.mark.parametrize(
    "example", sorted([*EXAMPLES.glob("*.abd"), *EXAMPLES.glob("*.world")]), ids=lambda p: p.name
)
def test_examples_survive(path, example):
    scene = aero.load(example)
    again, losses = saved_again(path, scene)
    assert losses == []
    assert_same(scene, again)


def test_any_joint_in_mid_motion_carries_its_child(path):
    dice = np.random.default_rng(0)

    def numbers(field, count):
        return f"{field} {' '.join(map(str, dice.uniform(-3, 3, count)))}" if count else ""

    for chosen in itertools.product([False, True], repeat=6):
        locked = list(itertools.compress(["ti", "tj", "tk", "ri", "rj", "rk"], chosen))
        free, ball = 6 - len(locked), not any(chosen[3:])
        counts = {"transP": 3, "rotP": 4, "transC": 3, "rotC": 4, "velocity": free}
        counts |= {"position": free - 3 * ball, "rotation": 4 * ball}
        fields = " ".join(itertools.starmap(numbers, counts.items()))
        joint = f"Joint {{ locked [ {' '.join(locked)} ] {fields} child Solid {{ }} }}"
        state = f"{numbers('rotation', 4)} {numbers('velocity', 6)}"
        top = f"FreeJoint {{ {state} child Solid {{ children {joint} }} }}"
        scene = loaded(path, f"ArticulatedGroup {{ children {top} }}")
        assert_same(scene, saved_again(path, scene)[0])
        assert "USE" not in path.read_text()
        assert "angularVelocity" not in path.read_text()


def test_a_start_that_breaks_its_joint_moves_as_before(path):
    assert_same_motion(tumbling_pair(), saved_again(path, tumbling_pair())[0], duration=0.02)


def test_a_loop_moves_as_before(path):
    scene = aero.load(EXAMPLES / "four-bar.abd")
    assert_same_motion(scene, saved_again(path, scene)[0], duration=0.05)
    assert path.read_text().count("child USE") == 1


def test_a_long_chain_is_not_indented_without_end(path):
    assert_same(chain(300), saved_again(path, chain(300))[0])
    assert max(map(len, path.read_text().splitlines())) < 150
    assert "FreeJoint" not in path.read_text()


def test_numbers_are_exact_and_short(path):
    shape = aero.Shape(
        aero.Sphere(1), pose=aero.Pose(orientation=(np.cos(0.25), 0, 0, np.sin(0.25)))
    )
    scene = aero.Scene([aero.Body("a", [shape])], gravity=(1 / 3, 12345.678901234567, 9.80665))
    assert saved_again(path, scene) == (scene, [])
    assert "gravity 0.3333333333333333 12345.678901234567 9.80665" in path.read_text()
    assert "rotation 0 0 1 0.5 " in path.read_text()


def test_what_has_no_effect_is_written_back(path):
    text = """DEF all ArticulatedGroup { proximityCheck DummyCheck { } airDamping 1 2
      children PinJoint { position 7 view View { color 0 1 0 data { size 2 } }
      child Solid { } } }"""
    scene = loaded(path, text)
    assert_same(scene, saved_again(path, scene)[0])
    for piece in "DEF all", "DummyCheck {", "airDamping 1 2", "position 7 ", "data { size 2 }":
        assert piece in " ".join(path.read_text().split())


def test_a_mesh_of_many_shapes_is_written_once(path):
    scene = aero.Scene([aero.Body(f"b{k}", [aero.Shape(LARGE[0])]) for k in range(5)])
    assert saved_again(path, scene) == (scene, [])
    assert path.read_text().count("coordIndex") == 1


def test_a_law_that_is_a_class_is_reported(path):
    scene = aero.Scene(forces=[aero.Force("wind", type("Wind", (ForceLaw,), {}))])
    again, [loss] = saved_again(path, scene)
    assert (again.forces, loss.object, loss.outcome) == ((), "wind", "dropped")
