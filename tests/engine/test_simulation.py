"""Runs, samples, snapshots and failures."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import aero_core as aero
from sample_scenes import BACKENDS, DOWN, G, ball, compiled_only, tower, tumbling_pair

every_backend = pytest.mark.parametrize("backend", BACKENDS)
FALLING = aero.Scene([ball("ball")], gravity=DOWN, time=2.0)


@every_backend
@pytest.mark.parametrize("integrator", ["verlet", "rk45"])
def test_a_run_starts_at_its_start_and_ends_exactly_at_its_end(backend, integrator):
    sim = aero.Simulation(FALLING, backend=backend, integrator=integrator, dt=0.007)
    run = sim.run(0.105, sample=0.02)
    assert run.time.tolist() == [2.0 + 0.02 * i for i in range(6)] + [2.105]
    assert run.position.shape == (7, 1, 3)
    np.testing.assert_allclose(run.position[:, 0, 2], -G / 2 * (run.time - 2) ** 2, atol=1e-13)
    np.testing.assert_allclose(run.energy, 0, atol=1e-12)
    sim.step(3)
    assert sim.time == pytest.approx(2.126, abs=1e-14)


@every_backend
def test_sampling_does_not_change_the_motion(backend):
    sims = [aero.Simulation(tumbling_pair(), backend=backend) for _ in range(3)]
    sims[0].step(30)
    sims[1].run(0.03, 0.005, accelerations=True)
    for _ in range(30):
        sims[2].step()
        sims[2].reaction("joint")
    for sim in sims[1:]:
        np.testing.assert_array_equal(sim.state.position, sims[0].state.position)


def test_states_are_of_the_bodies_own_frames():
    body = aero.Body(
        "a",
        mass=1,
        com=(1, 0, 0),
        inertia=[[2, 0.5, 0], [0.5, 1, 0], [0, 0, 3]],
        velocity=(0, -1, 0),
        angular_velocity=(0, 0, 1),
    )
    sim = aero.Simulation(aero.Scene([body]), dt=0.05)
    run = sim.run(1, accelerations=True)
    assert run.position[-1, 0] == pytest.approx([1 - math.cos(1), -math.sin(1), 0])
    assert run.velocity[-1, 0] == pytest.approx([math.sin(1), -math.cos(1), 0])
    assert run.orientation[-1, 0] == pytest.approx([math.cos(0.5), 0, 0, math.sin(0.5)])
    np.testing.assert_allclose(run.acceleration, 0, atol=1e-12)


@pytest.mark.parametrize("coordinates", ["maximal", "joint"])
def test_the_switches_of_a_body(coordinates):
    moving = {"velocity": (1, 0, 0), "angular_velocity": (0, 0, 1), "collides": False}
    switches = [
        {"gravity": False},
        {"translates": False},
        {"rotates": False},
        {"motion": "kinematic"},
        {"motion": "fixed"},
    ]
    bodies = [ball(str(switch), position=(0, 1, 0), **moving, **switch) for switch in switches]
    sim = aero.Simulation(aero.Scene(bodies, gravity=DOWN), dt=0.1, coordinates=coordinates)
    sim.run(1)
    np.testing.assert_allclose(
        sim.state.position, [(1, 1, 0), (0, 1, 0), (1, 1, -G / 2), (1, 1, 0), (0, 1, 0)], atol=1e-12
    )
    np.testing.assert_allclose(sim.state.angular_velocity[:, 2], [1, 1, 0, 1, 0])


@every_backend
@pytest.mark.parametrize("coordinates", ["maximal", "joint"])
def test_an_empty_scene_runs(backend, coordinates):
    run = aero.Simulation(aero.Scene(), backend=backend, coordinates=coordinates).run(0.02)
    assert run.position.shape == (3, 0, 3)


@pytest.mark.parametrize("integrator", ["verlet", "symplectic-euler", "rk4", "rk45"])
def test_steps_land_where_a_force_switches(integrator):
    kick = aero.Force("kick", "constant", "ball", {"force": (100, 0, 0)}, start=0.0123, stop=0.0171)
    sim = aero.Simulation(aero.Scene([ball("ball")], forces=[kick]), integrator=integrator, dt=0.01)
    sim.step(5)
    assert sim.state.velocity[0, 0] == pytest.approx(0.48, abs=1e-12)


@every_backend
def test_d4_a_diverging_run_names_time_and_body_and_can_be_restored(backend):
    spring = aero.Force("spring", "spring", [None, "wild"], {"stiffness": 1e6})
    bodies = [ball("calm", position=(0, 5, 0), collides=False), ball("wild", position=(1, 0, 0))]
    sim = aero.Simulation(
        aero.Scene(bodies, forces=[spring]), integrator="symplectic-euler", dt=0.01, backend=backend
    )
    start = sim.snapshot()
    with pytest.raises(
        aero.SimulationError, match=r"diverged at t = 0\.0\d s, at body 'wild'"
    ) as caught:
        sim.run(1)
    assert (caught.value.body, caught.value.time) == ("wild", sim.time)
    np.testing.assert_array_equal(caught.value.trajectory.position[-1], sim.state.position)
    assert np.isfinite(sim.state.velocity).all()
    sim.restore(start)
    sim.step()
    assert sim.state.velocity[1, 0] == pytest.approx(-1e4)


REPLAY = """
import sys, numpy as np, aero_core as aero
from sample_scenes import tower
backend, count, integrator, contact, path = sys.argv[1:]
sim = aero.Simulation(tower(int(count), aero.Material(restitution=0.3)), backend=backend, integrator=integrator, contact=contact)
arrays = dict(np.load(path))
sim.restore(aero.Snapshot(0.0, arrays, str(arrays.pop("setup"))))
sim.step(int(arrays["steps"]) if backend == "numpy" else 100)
print(sim.state.position.tobytes().hex())
"""  # noqa: E501


@pytest.mark.parametrize(
    ("backend", "count", "integrator", "contact"),
    [
        ("numpy", 2, "verlet", "rigid"),
        pytest.param("numba", 4, "verlet", "rigid", marks=compiled_only),
        pytest.param("numba", 14, "rk45", "rigid", marks=compiled_only),
        pytest.param("numba", 3, "rk4", "compliant", marks=compiled_only),
    ],
)
def test_k7_a_restored_stack_goes_on_bit_for_bit(backend, count, integrator, contact, tmp_path):
    steps = 20 if backend == "numpy" else 100
    sim = aero.Simulation(
        tower(count, aero.Material(restitution=0.3)),
        backend=backend,
        integrator=integrator,
        contact=contact,
    )
    sim.apply_force("cube 1", (30, 5, 0))
    sim.step(steps)
    saved = sim.snapshot()
    sim.step(steps)
    first = sim.state.position.tobytes()
    sim.restore(saved)
    sim.step(steps)
    assert sim.state.position.tobytes() == first
    np.savez(tmp_path / "saved.npz", setup=saved.setup, **saved.arrays)
    command = [
        sys.executable,
        "-c",
        REPLAY,
        backend,
        str(count),
        integrator,
        contact,
        tmp_path / "saved.npz",
    ]
    support = Path(__file__).parents[1] / "support"
    assert subprocess.check_output(command, text=True, cwd=support).strip() == first.hex()


def test_a_snapshot_of_another_scene_is_refused():
    with pytest.raises(aero.InputError, match="other bodies"):
        aero.Simulation(FALLING).restore(aero.Simulation(tumbling_pair()).snapshot())


def test_a_start_that_breaks_a_joint_is_corrected_with_a_notice(caplog):
    rod = aero.Joint("rod", "distance", None, "a", parameters={"length": 1})
    sim = aero.Simulation(aero.Scene([ball("a", position=(0, 0, -1.5), velocity=(1, 0, 1))], [rod]))
    assert [*sim.state.position[0], *sim.state.velocity[0]] == pytest.approx([0, 0, -1, 1, 0, 0])
    assert "most for 'a': 0.5 m" in caplog.text


def test_the_reaction_of_a_spring():
    spring = aero.Force("spring", "spring", [None, "a"], {"stiffness": 3, "length": 1})
    sim = aero.Simulation(aero.Scene([ball("a", position=(3, 0, 0))], forces=[spring]))
    assert sim.reaction("spring").force == pytest.approx([-6, 0, 0])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: aero.Simulation(FALLING, dt=-1), "dt must be greater than 0"),
        (lambda: aero.Simulation(FALLING, step=1), "unknown setting 'step'"),
        (lambda: aero.Simulation(FALLING, integrator="rk5"), "rk4"),
        (lambda: aero.Simulation(FALLING, integrator=3), "no integrator"),
        (lambda: aero.Simulation(FALLING, contact="soft"), "compliant"),
        (lambda: aero.Simulation(FALLING, collision="grid"), "bvh"),
        (lambda: aero.Simulation(FALLING, backend="gpu"), "numpy"),
        (lambda: aero.Simulation("swing.world"), "needs a Scene"),
        (lambda: aero.Simulation(FALLING).run(math.inf), "duration must be a finite"),
        (lambda: aero.Simulation(FALLING).run(1, sample=0), "sample must be"),
        (lambda: aero.Simulation(FALLING).step(0.5), "whole number"),
        (lambda: aero.Simulation(FALLING).reaction("rod"), "no joint"),
        (
            lambda: aero.Simulation(aero.Scene([ball("a", inertia=(1, -1, 1))])),
            "'a' has a negative moment",
        ),
        (
            lambda: aero.Simulation(
                aero.Scene([ball("a")], forces=[aero.Force("f", "constant", "a", {"force": 1})])
            ),
            "must be 3 numbers",
        ),
    ],
)
def test_bad_use_is_refused_with_its_cause(use, message):
    with pytest.raises(aero.InputError, match=message):
        use()


def test_the_sample_of_the_aero_document_hangs_and_swings_out_of_its_plane():
    from shared_files import shared_file

    scene = aero.load(shared_file("scenes/aero-sample.world"))
    run = aero.Simulation(scene).run(1)
    assert np.linalg.norm(run.position[:, 0] - scene.bodies[0].position, axis=1).max() < 0.015
    assert np.abs(run.position[:, 0, 2]).max() > 1e-3
