import errno
import os
import signal

import numpy as np
import pytest

import aero_core as aero
from aero_core.files import LossError, write_run
from aero_core.formats import Format, RunWriter

SCENE = aero.Scene()
FULL_DISK = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def sample(time):
    return aero.Sample(time, *(np.zeros((0, width)) for width in (3, 4, 3, 3)), energy=0.0)


class Times(RunWriter):
    def __init__(self, stream, midway):
        self.stream, self.midway = stream, midway

    def write(self, sample):
        self.stream.write(b"(")
        self.midway()
        self.stream.write(b"%g)" % sample.time)

    def finish(self):
        self.stream.write(b"end")


class Toy(Format):
    def write(self, scene, stream, path, report, *, side="meshes/a.obj", error=None):
        stream.write(b"new")
        report.attach(side, "mesh")
        report.lose("scene", "a view", "dropped")
        if error:
            raise error

    def start_run(self, scene, stream, path, report, *, midway=lambda: None):
        return Times(stream, midway)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "out").write_text("old")
    return tmp_path / "out"


def assert_alone(path, content):
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == content


def test_save_writes_side_files_and_returns_losses(path):
    assert aero.save(SCENE, path, Toy) == [aero.Loss("scene", "a view", "dropped")]
    files = {p.relative_to(path.parent).as_posix() for p in path.parent.rglob("*")}
    assert files == {"out", "meshes", "meshes/a.obj"}
    assert (path.read_text(), (path.parent / "meshes/a.obj").read_text()) == ("new", "mesh")


def test_strict_writes_nothing(path):
    with pytest.raises(LossError, match="scene: a view: dropped") as caught:
        aero.save(SCENE, path, Toy, strict=True)
    assert caught.value.losses == [aero.Loss("scene", "a view", "dropped")]
    assert_alone(path, "old")


@pytest.mark.parametrize(
    ("error", "raised"), [(FULL_DISK, aero.FileError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_save_spoils_no_earlier_file(path, error, raised):
    with pytest.raises(raised):
        aero.save(SCENE, path, Toy, error=error)
    assert_alone(path, "old")


@pytest.mark.parametrize("side", ["../escaped", "{folder}/absolute", "", "out", "out/below"])
def test_a_side_file_stays_in_the_folder_and_off_the_main_file(path, side):
    with pytest.raises(aero.FileError):
        aero.save(SCENE, path, Toy, side=side.format(folder=path.parent))
    assert_alone(path, "old")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    aero.save(SCENE, link, Toy)
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


def test_save_writes_a_trajectory(path):
    aero.save(aero.Trajectory.of(SCENE, [sample(0), sample(0.5)]), path, Toy)
    assert_alone(path, "(0)(0.5)end")


@pytest.mark.parametrize(("name", "cause"), [("absent/out", "No such file"), (".", "a folder")])
def test_an_unwritable_path_fails_before_the_run(tmp_path, name, cause):
    with pytest.raises(aero.FileError, match=cause):
        write_run(SCENE, tmp_path / name, Toy).__enter__()


def record(path, times, error=None, **options):
    with write_run(SCENE, path, Toy, **options) as writer:
        for time in times:
            writer.write(sample(time))
        if error:
            raise error


@pytest.mark.parametrize(
    ("times", "error", "content"),
    [
        ([0, 1], KeyboardInterrupt(), "(0)(1)end"),
        ([0, 1], aero.SimulationError("diverged", 1.5), "(0)(1)end"),
        ([], KeyboardInterrupt(), "old"),
        ([0], aero.SetupError("refused"), "old"),
    ],
)
def test_a_run_that_stops_keeps_its_samples_or_the_earlier_file(path, times, error, content):
    with pytest.raises(type(error)):
        record(path, times, error)
    assert_alone(path, content)


def test_ctrl_c_waits_for_the_end_of_the_sample(path):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            record(path, [0, 1], midway=lambda: signal.raise_signal(signal.SIGINT))
    finally:
        assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert_alone(path, "(0)end")


def test_a_full_disk_during_a_run_names_the_file(path):
    def fail():
        raise FULL_DISK

    with pytest.raises(aero.FileError, match="out: cannot be written: No space"):
        record(path, [0], midway=fail)
    assert_alone(path, "old")
