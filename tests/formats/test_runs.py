"""The formats that hold a run: .seq, .csv and .npz."""

import csv
import tracemalloc

import attrs
import numpy as np
import pytest

import aero_core as aero
from aero_core import Body, Joint, Pose, Sample, Scene, Shape, Sphere, Trajectory
from aero_core.files import write_run
from aero_core.formats import Report
from aero_worlds import random_world, read, rewritten

ARRAYS = ("position", "orientation", "velocity", "angular_velocity")


def samples(scene, count, accelerations=True):
    dice = np.random.default_rng(0)
    for index in range(count):
        p, v, w, a, u = dice.normal(size=(5, len(scene.bodies), 3))
        q = dice.normal(size=(len(scene.bodies), 4))
        q /= np.linalg.norm(q, axis=1, keepdims=True)
        yield Sample(index / 3, p, q, v, w, dice.normal(), *[a, u] * accelerations)


def saved(scene, path, count=4, **more):
    run = Trajectory.of(scene, samples(scene, count, **more))
    return run, aero.save(run, path)


def beads(*names):
    return Scene([Body(name, mass=1) for name in names])


def without_extras(scene):
    return attrs.evolve(scene, bodies=[attrs.evolve(body, extras={}) for body in scene.bodies])


@pytest.mark.parametrize("seed", range(12))
def test_each_state_of_a_sequence_is_the_scene_at_that_sample(tmp_path, seed):
    scene, path = read(tmp_path, random_world(seed)), tmp_path / "run.seq"
    run, losses = saved(scene, path)
    assert losses == []
    for option, index in [({}, 3), ({"state": 0}, 0), ({"state": "2"}, 2), ({"state": -3}, 1)]:
        state = aero.load(path, report=Report(), **option)
        assert without_extras(state) == without_extras(run[index].applied_to(scene))
        kept = [body.extras["aero"] for body in state.bodies]
        assert np.array_equal([k["acceleration"] for k in kept], run.acceleration[index])
        assert np.array_equal(
            [k["angular_acceleration"] for k in kept], run.angular_acceleration[index]
        )


def test_a_sequence_of_any_scene_agrees_with_its_worlds(tmp_path):
    arm = Body("arm", [Shape(Sphere(1), pose=Pose((1, 2, 3), (1, 2, 3, 4)))], inertia=(1, 2, 2))
    floor = Body("floor", [Shape(aero.Plane())], motion="fixed")
    scene = Scene([arm, floor], [Joint("pin", "hinge", None, "arm")])
    run, _ = saved(scene, tmp_path / "run.seq", accelerations=False)
    state = aero.load(tmp_path / "run.seq")
    world, _ = rewritten(tmp_path, run[-1].applied_to(scene))
    assert (state.joints, len(state.bodies)) == (world.joints, 3)
    for got, wanted in zip(state.bodies, world.bodies, strict=True):
        assert (got.shapes, got.extras) == (wanted.shapes, {})
        for name in ARRAYS:
            assert getattr(got, name) == pytest.approx(getattr(wanted, name))


def test_a_run_saved_as_a_world_is_its_last_state(tmp_path):
    for name in "end.world", "run.seq":
        saved(beads("K1"), tmp_path / name)
    assert aero.load(tmp_path / "end.world") == aero.load(tmp_path / "run.seq")
    assert (tmp_path / "end.world").read_text().count("Z") == 1


def test_the_whole_states_of_a_cut_sequence_can_be_read(tmp_path):
    path, report = tmp_path / "run.seq", Report()
    saved(beads("K1"), path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(aero.FileError, match=r"expected Q.*state=2"):
        aero.load(path)
    assert aero.load(path, state=2, report=report).time == 2 / 3
    assert "expected Q" in report.notices[0]


def test_csv_has_a_row_for_each_sample_and_body(tmp_path):
    names = ["K1", 'a "b", c\nd', "Würfel; 2"]
    run, losses = saved(beads(*names), tmp_path / "run.csv")
    with open(tmp_path / "run.csv", newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    assert (",".join(header), losses) == ("t,body,x,y,z,qw,qx,qy,qz,vx,vy,vz,wx,wy,wz", [])
    assert [(float(row[0]), row[1]) for row in rows] == [(t, n) for t in run.time for n in names]
    numbers = np.concatenate([getattr(run, name) for name in ARRAYS], axis=2).reshape(-1, 13)
    assert np.array_equal(np.array([row[2:] for row in rows], float), numbers)


def test_a_name_never_becomes_a_formula(tmp_path):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "\uff1d1", "'=1+1"]
    _, losses = saved(beads(*names), tmp_path / "run.csv", count=1)
    with open(tmp_path / "run.csv", newline="", encoding="utf-8") as stream:
        cells = [row["body"] for row in csv.DictReader(stream)]
    assert cells == ["''=1+1", *[f"'{name}" for name in names[1:-1]], "'=1+1"]
    assert [loss.object for loss in losses] == names[:-1]


@pytest.mark.parametrize(("bodies", "count"), [(3, 4), (0, 2), (2, 0), (100, 60)])
def test_npz_holds_the_arrays_of_the_run(tmp_path, bodies, count):
    names = [f"Würfel {index}" for index in range(bodies)]
    run, _ = saved(beads(*names), tmp_path / "run.npz", count)
    with np.load(tmp_path / "run.npz", allow_pickle=False) as archive:
        assert (archive["version"], archive["names"].tolist()) == (1, names)
        for name in "time", "energy", *ARRAYS:
            assert np.array_equal(archive[name], getattr(run, name))
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("suffix", "short"), [("seq", 20), ("csv", 20), ("npz", 300)])
def test_memory_does_not_grow_with_a_runs_length(tmp_path, suffix, short):
    scene, path = beads(*[f"K{number}" for number in range(20)]), tmp_path / f"run.{suffix}"

    def write(count):
        with write_run(scene, path) as writer:
            for sample in samples(scene, count):
                writer.write(sample)

    write(1)
    first = peak_memory(lambda: write(short))
    growth = peak_memory(lambda: write(5 * short)) - first
    # Keeping the samples would cost most of the file's size. Python's free lists fill a little.
    assert growth < path.stat().st_size / 8


@pytest.mark.parametrize("state", [-1, -20, 3])
def test_memory_does_not_grow_with_a_sequences_length(tmp_path, state):
    paths = [tmp_path / "short.seq", tmp_path / "long.seq"]
    for path, count in zip(paths, (25, 125), strict=True):
        saved(beads(*[f"K{number}" for number in range(10)]), path, count)
    short, long = (peak_memory(lambda p=path: aero.load(p, state=state)) for path in paths)
    assert long < 1.2 * short
