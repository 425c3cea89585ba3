"""Sweeps on real Dask processes, all on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import time

import pytest

import aero_core as aero
from aero_plugins.sweep import sweep
from cli_support import PYTHON
from sweep_support import QUICK, assert_equals_serial_runs, shaken

dask = pytest.importorskip("dask")
psutil = pytest.importorskip("psutil")
distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and two workers, in a folder of their own. Dask retries nothing."""
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    with contextlib.ExitStack() as stack:

        def start(kind, *options):
            command = [*PYTHON, "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *options]
            command += ["--scheduler-file", "scheduler.json"]
            process = subprocess.Popen(command, cwd=folder, env=environment)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        options = "--no-nanny", "--nthreads", "1", "--local-directory", str(folder)
        workers = [start("worker", *options) for _ in range(2)]
        address = None
        while address is None:
            assert scheduler.poll() is None
            time.sleep(0.05)
            with contextlib.suppress(OSError, ValueError):
                address = json.loads((folder / "scheduler.json").read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_real_cluster_equals_serial_runs_though_a_worker_is_killed(cluster):
    address, workers = cluster

    def kill_one(found):
        if len(found) == 3:
            workers[0].kill()

    vary = {"ball.mass": [1, 2], "seed": range(3), "integrator": ["verlet", "rk4"]}
    found = sweep(
        shaken(), vary, scheduler=address, trajectories="runs", progress=kill_one, dt=0.002, **QUICK
    )
    assert [worker.poll() is None for worker in workers] == [False, True]
    assert [row["run"] for row in found.rows()] == list(range(12))
    assert_equals_serial_runs(found.rows(), dt=0.002)
    assert not os.path.exists("elsewhere/runs")

    with distributed.Client(address, set_as_default=False) as client:
        assert len(sweep(shaken(), {"dt": [0.01]}, scheduler=client, **QUICK)) == 1
        assert client.status == "running"


def test_the_local_cluster_listens_on_loopback_and_leaves_nothing_behind():
    def listening():
        processes = psutil.Process(), *psutil.Process().children(recursive=True)
        found = [c for process in processes for c in process.net_connections()]
        return {tuple(c.laddr) for c in found if c.status == psutil.CONN_LISTEN}

    environment, before, seen = dict(os.environ), listening(), set()
    found = sweep(
        shaken(),
        {"seed": [1, 2], "dt": [0.01]},
        workers=2,
        trajectories="runs",
        progress=lambda _: seen.update(listening()),
        **QUICK,
    )
    assert_equals_serial_runs(found.rows())
    assert {host for host, _ in seen - before} == {"127.0.0.1"}
    assert listening() <= before
    assert dict(os.environ) == environment


def test_a_scheduler_that_does_not_answer_is_named():
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(aero.InputError, match=f"cannot reach a Dask scheduler at '{address}"):
            sweep(shaken(), {"dt": [0.01]}, scheduler=address, **QUICK)
