"""Editing a simulation between steps."""

import math

import numpy as np
import pytest

import aero_core as aero
from sample_scenes import BACKENDS, DOWN, G, ball, compiled_only, cube, on_floor, tower


def falling(**more):
    return aero.Simulation(aero.Scene([ball("a")], gravity=DOWN), **more)


def test_a_burst_of_changes_costs_one_rebuild():
    sim = falling()
    sim.step(100)
    for i in range(500):
        sim.add(ball(f"new {i}", position=(1 + i, 0, 0)))
        sim.change(f"new {i}", mass=2.0)
    sim.step(100)
    assert sim.summary.rebuilds == 1
    assert sim.summary.steps == 200
    np.testing.assert_allclose(sim.state.position[[0, -1], 2], [-G * 0.2**2 / 2, -G * 0.1**2 / 2])


@pytest.mark.parametrize("coordinates", ["maximal", "joint"])
def test_moving_a_body_needs_no_rebuild(coordinates):
    sim = falling(coordinates=coordinates)
    sim.step(100)
    sim.change("a", position=(1, 2, 3))
    assert sim.part("a").velocity == pytest.approx((0, 0, -0.1 * G))
    sim.step(100)
    np.testing.assert_allclose(sim.state.position[0], (1, 2, 3 - G * (0.2**2 - 0.1**2) / 2))
    assert sim.summary.rebuilds == 0


def test_many_bodies_are_placed_at_once():
    sim = aero.Simulation(aero.Scene([ball(name, collides=False) for name in "abc"]), dt=0.5)
    sim.place(
        "ca", [(0, 0, 1), (0, 0, 2)], [(2, 0, 0, 0)] * 2, [(1, 0, 0), (0, 1, 0)], np.zeros((2, 3))
    )
    with pytest.raises(aero.InputError, match="position must be 1 rows of 3"):
        sim.place(["b"], [(0, 0)], [(1, 0, 0, 0)], [(0, 0, 0)], [(0, 0, 0)])
    sim.step(2)
    assert sim.state.position.tolist() == [[0, 1, 2], [0, 0, 0], [1, 0, 1]]
    assert sim.summary.rebuilds == 0


def test_a_hidden_body_waits_with_its_joint():
    bob, other = (
        ball("bob", position=(0, 0, -1), velocity=(1, 0, 0)),
        ball("other", position=(5, 0, 0)),
    )
    scene = aero.Scene(
        [bob, other], [aero.Joint.at("pin", "ball", None, bob, (0, 0, 0))], gravity=DOWN
    )
    plain, sim = aero.Simulation(scene), aero.Simulation(scene)
    sim.step(100)
    sim.hide("bob")
    sim.step(50)
    assert [body.name for body in sim.scene.bodies] == ["other"]
    assert sim.scene.joints == ()
    sim.show("bob")
    sim.step(100)
    plain.step(200)
    np.testing.assert_allclose(sim.state.position[0], plain.state.position[0], atol=1e-9)


def test_joints_come_and_go():
    sim = falling()
    sim.add(
        aero.Joint(
            "rod",
            "distance",
            None,
            "a",
            parent_frame=aero.Pose((0, 0, 1)),
            parameters={"length": 1},
        )
    )
    sim.step(50)
    assert sim.reaction("rod").force == pytest.approx([0, 0, G])
    sim.remove("rod")
    sim.step(100)
    assert sim.state.velocity[0, 2] == pytest.approx(-0.1 * G)


def test_removing_a_body_takes_what_names_it():
    spring = aero.Force("spring", "spring", ["a", "b"], {"stiffness": 1})
    sim = aero.Simulation(aero.Scene([ball("a"), ball("b", position=(1, 0, 0))], forces=[spring]))
    sim.remove("a")
    sim.step(10)
    assert sim.scene.forces == ()
    assert sim.state.position.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sim: sim.add(ball("b"), ball("a")), "named 'a' already"),
        (lambda sim: sim.add(ball("b"), aero.Joint("j", "ball", "b", "c")), "no body is named 'c'"),
        (lambda sim: sim.add("a ball"), "only a Body"),
        (lambda sim: sim.remove("aa"), "did you mean 'a'"),
        (lambda sim: sim.change("a", weight=1), "cannot change 'weight'"),
        (lambda sim: sim.change("a", position=(0, math.nan, 0)), "position must be a finite"),
        (lambda sim: sim.change("a", mass=-1), "mass must not be negative"),
        (lambda sim: sim.configure(dt=0), "dt must be greater than 0"),
        (lambda sim: sim.configure(ignored_pairs=[("a", "z")]), "unknown body 'z'"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, message):
    sim = falling(backend="numpy")
    before = sim.scene
    with pytest.raises(aero.InputError, match=message):
        edit(sim)
    sim.step(0)
    assert sim.scene == before
    assert sim.summary.rebuilds == 0


def test_a_part_that_cannot_run_can_be_taken_out_again():
    sim = falling(backend="numpy")
    sim.add(aero.Body("ghost"))
    with pytest.raises(aero.SetupError, match="'ghost' has no mass"):
        sim.step()
    sim.remove("ghost")
    sim.step(10)
    assert sim.state.velocity[0, 2] == pytest.approx(-0.01 * G)


def test_applied_forces_and_new_gravity_survive_a_rebuild():
    sim = falling()
    sim.apply_force("a", (2, 0, 0), torque=(0, 0.004, 0))
    sim.step(100)
    sim.configure(gravity=(0, 0, 0), integrator="rk4", dt=0.01)
    sim.step(10)
    assert sim.time == pytest.approx(0.2)
    assert sim.state.velocity[0] == pytest.approx([0.4, 0, -0.1 * G])
    assert sim.state.angular_velocity[0] == pytest.approx([0, 0.2, 0])


def test_restoring_undoes_and_redoes_edits():
    sim = falling()
    early = sim.snapshot()
    sim.add(ball("b", position=(1, 0, 0)))
    sim.step(10)
    late = sim.snapshot()
    sim.step(10)
    end = sim.state.position
    sim.restore(early)
    assert (sim.time, len(sim.scene.bodies)) == (0, 1)
    sim.restore(late)
    sim.step(10)
    np.testing.assert_array_equal(sim.state.position, end)


@compiled_only
def test_a_tall_stack_keeps_its_warm_start_and_nothing_compiles_twice():
    from aero_backends.numba import cache

    sim = aero.Simulation(tower(15))
    sim.step(2000)
    sim.add(ball("first", position=(5, 0, 0.1)))
    sim.step(1)
    loaded = len(cache._loaded)
    for i in range(5):
        sim.add(ball(f"far {i}", position=(6 + i, 0, 0.1)))
        sim.step(1)
        assert np.abs(sim.state.velocity).max() < 1e-3  # A cold start would fall at 0.01 m/s.
    assert len(cache._loaded) == loaded


@pytest.mark.parametrize("backend", BACKENDS)
def test_rays(backend):
    sim = aero.Simulation(on_floor(cube("box", position=(0, 0, 1))), backend=backend)
    hit = sim.cast((0.05, 0, 3), (0, 0, -2))
    assert (hit.body, hit.distance, hit.normal) == (
        "box",
        pytest.approx(1.9),
        pytest.approx((0, 0, 1)),
    )
    assert sim.cast((1, 0, 3), (0, 0, -1)).body == "floor"
    assert sim.cast((1, 0, 3), (0, 0, -1), length=2.5) is None


def test_what_is_applied_waits_with_a_hidden_part_and_goes_with_a_removed_one():
    scene = aero.Scene(
        [ball(name, collides=False) for name in "ab"], [aero.Joint("rail", "slider", None, "b")]
    )
    sim = aero.Simulation(scene, dt=0.5)
    sim.apply_force("a", (1, 0, 0))
    sim.joint("rail").effort = 2
    sim.remove("a")
    sim.add(ball("a", collides=False))
    sim.hide("b")
    sim.step()
    sim.show("b")
    sim.step(2)
    assert [sim.part(name).velocity[0] for name in "ab"] == pytest.approx([0, 2])
