import json

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose

import aero_core
from aero_core.files import LossError
from aero_core.formats import Report
from cli_support import aero, aero_json
from urdf_support import inertial, joint, link, matrix, part, robot_file
from urdf_support import parallelogram as loop


@pytest.fixture
def impossible(tmp_path):
    return robot_file(tmp_path, link("slab", inertial(2, (1, 1, 3), 'xyz="0 0 1" rpy="1 2 3"')))


@pytest.fixture
def looped(tmp_path):
    aero_core.save(loop(), tmp_path / "loop.json")
    return tmp_path / "loop.json"


def test_losses_are_text_and_data(looped, tmp_path):
    outcome = aero("convert", looped, tmp_path / "out.urdf")
    (loss,) = aero_json("convert", looped, tmp_path / "out.urdf")["losses"]
    assert (outcome.code, outcome.out) == (0, "{object}: {what}: {outcome}\n".format(**loss))
    assert loss["object"].startswith("pin")
    assert len(aero_core.load(tmp_path / "out.urdf").joints) == 3


def test_strict_lists_the_losses_and_writes_nothing(looped, tmp_path):
    target = tmp_path / "out.urdf"
    target.write_text("earlier")
    outcome = aero("convert", looped, target, "--strict", "--json")
    result = json.loads(outcome.out)
    assert (outcome.code, result["written"], len(result["losses"])) == (1, False, 1)
    assert "not written" in outcome.err
    assert target.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [looped, target]
    assert aero("convert", looped, tmp_path / "again.json", "--strict").code == 0


def test_strict_counts_what_the_reader_lost(tmp_path):
    source = robot_file(tmp_path, link("a", inertial() + "<contact><contact_erp/></contact>"))
    outcome = aero("convert", source, tmp_path / "out.json", "--strict")
    assert (outcome.code, "contact_erp" in outcome.out) == (1, True)
    assert not (tmp_path / "out.json").exists()


def test_formats_and_their_options(tmp_path):
    capsule = part("collision", '<capsule radius="1" length="2"/>')
    source = robot_file(tmp_path, link("a", inertial() + capsule), name="in.dat")
    options = "--option", "base=fixed", "--write-option", "bullet=true"
    result = aero_json(
        "convert", source, tmp_path / "out", "--from", "urdf", "--to", "urdf", *options
    )
    (body,) = aero_core.load(tmp_path / "out").bodies
    assert (body.motion, body.shapes[0].geometry) == ("fixed", aero_core.Capsule(1, 2))
    assert result["losses"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["robot.urdf"], "also an input"),
        (["out.what"], "no format has the suffix"),
        (["out.csv"], "holds no scene"),
        (["out.urdf", "--to", "udrf"], "did you mean 'urdf'"),
        (["out.urdf", "--inertia", "mend"], "keep, refuse, repair"),
        (["out.urdf", "--write-option", "bulet=1"], "did you mean 'bullet'"),
        (["out.urdf", "--write-option", "path=x"], "not an option"),
        (["missing/out.urdf"], "cannot be written"),
    ],
)
def test_bad_usage(impossible, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    outcome = aero("convert", impossible, *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
    assert list(tmp_path.iterdir()) == [impossible]


def test_an_impossible_inertia_is_named_and_kept(impossible, tmp_path):
    outcome = aero("convert", impossible, tmp_path / "out.urdf")
    assert (outcome.code, outcome.out) == (0, "")
    assert outcome.err.count("slab: impossible principal moments (1, 1, 3)") == 1
    assert aero_core.load(tmp_path / "out.urdf") == aero_core.load(impossible)


def test_or_refused(impossible, tmp_path):
    outcome = aero("convert", impossible, tmp_path / "out.urdf", "--inertia", "refuse")
    assert (outcome.code, "slab" in outcome.err) == (2, True)
    assert not (tmp_path / "out.urdf").exists()


def test_or_repaired_about_the_same_axes(impossible, tmp_path):
    result = aero_json("convert", impossible, tmp_path / "out.urdf", "--inertia", "repair")
    assert [loss["object"] for loss in result["losses"]] == ["slab"]
    (before,) = aero_core.load(impossible).bodies
    (after,) = aero_core.load(tmp_path / "out.urdf", inertia="refuse").bodies
    axis = np.linalg.eigh(before.inertia)[1][:, 2]
    assert_allclose(after.inertia, 1.5 * (np.eye(3) + np.outer(axis, axis)), atol=1e-5)
    assert (after.mass, after.com) == (2, (0, 0, 1))


def test_any_repaired_tensor_is_possible_and_a_possible_one_is_left_alone(tmp_path):
    random = np.random.default_rng(5)
    turns = [matrix(aero_core.Pose(orientation=q)) for q in random.normal(size=(60, 4))]
    moments = np.sort(random.uniform(-0.6, 1, (60, 3)) + np.repeat([0, 1], 30)[:, None])
    bodies = [
        aero_core.Body(str(k), mass=1, inertia=turn * moments[k] @ turn.T)
        for k, turn in enumerate(turns)
    ]
    losses = aero_core.save(aero_core.Scene(bodies), tmp_path / "out.json", inertia="repair")
    faulty = np.flatnonzero(moments[:, 0] + moments[:, 1] < moments[:, 2])
    assert [int(loss.object) for loss in losses] == faulty.tolist()
    for k, body in enumerate(aero_core.load(tmp_path / "out.json").bodies):
        a, b, c = np.linalg.eigvalsh(body.inertia)
        assert a + b > c
        assert (body != bodies[k]) == (k in faulty)


def test_only_massless_bodies_that_can_move_get_mass(tmp_path):
    cube = part("collision", '<box size="0.1 0.1 0.1"/>')
    kinds = {
        "bare": "revolute",
        "frame": "fixed",
        "cube": "revolute",
        "arm": "revolute",
        "tip": "fixed",
    }
    names = ["base", *kinds]
    links = [link(name, {"cube": cube, "arm": inertial(3)}.get(name, "")) for name in names]
    joints = [joint(b, kinds[b], a, b) for a, b in zip(names, kinds, strict=False)]
    scene = aero_core.load(robot_file(tmp_path, *links, *joints))
    with pytest.raises(LossError) as caught:
        aero_core.save(scene, tmp_path / "out.urdf", inertia="repair", strict=True)
    assert [loss.object for loss in caught.value.losses] == ["bare", "cube"]
    repaired = aero_core.load(tmp_path / "robot.urdf", inertia="repair", report=Report())
    assert_allclose([body.mass for body in repaired.bodies], (0, 3e-4, 0, 1, 3, 0))
    assert attrs.evolve(repaired, bodies=scene.bodies) == scene
