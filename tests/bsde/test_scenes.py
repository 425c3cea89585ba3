"""Between BSDE worlds and scenes, and the choice of plugins."""

from pathlib import Path

import numpy as np
import pytest

import aero_core as aero
from aero_plugins import bsde as b
from bsde_support import G, ball, crate, cube, floor, get, joint, pool, post, put, put_joint, run
from bsde_support import world as new_world
from sample_scenes import BACKENDS

approx = pytest.approx
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def busy_world():
    new_world(G)
    floor(ORIGIN=(0, 0, -20))
    pool(DENSITY=3, VISCOSITY=0.5)
    hook, bob = post(), cube(ORIGIN=(2, 0, 50), MASS_OFFSET=(0.1, 0, 0))
    joint("HINGE", hook, bob, ORIGIN=(0, 0, 50), DIRECTION=(0, 1, 0))
    rocket = ball(ORIGIN=(9, 0, -5), LOCAL_THRUST=(1, 2, 3), ANGULAR_VELOCITY=(1, 0, 0))
    joint("ELASTIC", hook, rocket, CONSTANT_ATTENUATION=2, STRENGTH=3)
    return range(1, crate(ORIGIN=(-9, 0, -20), DENSITY=9, CONTACT_VELOCITY=(1, 0, 0)) + 1)


def origins(solids):
    return np.array([get(solid, "ORIGIN") for solid in solids])


def test_a_saved_world_goes_on_the_same_in_a_simulation_and_in_a_new_world(tmp_path):
    solids = busy_world()
    run(0.02)
    assert aero.save(b.aeroGetScene(), tmp_path / "world.json") == []
    run(0.03)
    expected, scene = origins(solids), aero.load(tmp_path / "world.json")
    assert aero.Simulation(scene).run(0.03).position[-1] == approx(expected, abs=1e-7)
    b.aeroNewWorld(scene)
    run(0.03)
    assert origins(solids) == approx(expected, abs=1e-7)
    assert b.bsdeGetWorldAttrF(b.BSDE_WORLDTIME) == approx(0.05)
    assert get(5, "LOCAL_THRUST") == approx((1, 2, 3))
    assert get(6, "CONTACT_VELOCITY") == approx((1, 0, 0))
    assert b.bsdeGetJointAttrF(2, b.BSDE_CONSTANT_ATTENUATION) == 6
    assert b.bsdeGetAttrI(2, b.BSDE_FLUID) == 1


@pytest.mark.parametrize("suffix", ["world", "abd", "urdf", "glb", "pov"])
def test_it_can_be_saved_in_other_formats(tmp_path, suffix):
    busy_world()
    aero.save(b.aeroGetScene(), tmp_path / f"world.{suffix}")
    assert (tmp_path / f"world.{suffix}").stat().st_size > 500


@pytest.mark.parametrize("name", ["swing.world", "cart.world", "four-bar.abd"])
def test_a_loaded_scene_is_kept_whole(name):
    scene = aero.load(EXAMPLES / name)
    b.aeroNewWorld(scene)
    again = b.aeroGetScene()
    assert (again.joints, again.forces, again.extras) == (scene.joints, scene.forces, scene.extras)
    assert again.bodies == scene.bodies


def sprung_pair():
    slider = aero.Body("slider", [aero.Shape(aero.Ellipsoid((1, 2, 3)))], mass=2)
    load = aero.Body("load", mass=1, inertia=(1, 1, 1), position=(9, 0, 0))
    return aero.Scene(
        [slider, load],
        [aero.Joint("slider", "slider", None, "slider", axes=[aero.Axis("tx", effort=4)])],
        [aero.Force("push", "constant", ["load"], {"force": (0, 5, 0)})],
        ignored_pairs=[("slider", "load")],
    )


def test_a_loaded_scene_can_be_driven():
    b.aeroNewWorld(sprung_pair())
    slider, load = b.aeroFindSolid("slider"), b.aeroFindSolid("load")
    assert b.bsdeGetAttrI(slider, b.BSDE_SOLIDTYPE) == b.BSDE_SOLID_OTHER
    run(0.1)
    assert get(slider, "VELOCITY") == approx((0.2, 0, 0))
    put(slider, MASS=4, VELOCITY=(0, 0, 0))
    put_joint(b.aeroFindJoint("slider"), STRENGTH_2=1000)
    b.bsdeHide(load)
    run(0.1)
    assert get(slider, "VELOCITY") == approx((0.1, 0, 0))
    b.bsdeUnhide(load)
    b.bsdeDestroy(slider)
    run(0.1)
    assert get(load, "VELOCITY") == approx((0, 1, 0))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("integrator", "drop"), [("euler", 0.045), ("rk45", 0.05)])
def test_the_integrator_and_the_backend_can_be_chosen(backend, integrator, drop):
    new_world(G)
    b.aeroConfigure(backend=backend, integrator=integrator)
    dropped = ball()
    run(0.1)
    assert get(dropped, "ORIGIN")[2] == approx(-drop)
    assert b.aeroGetScene().settings.integrator == integrator


@pytest.mark.parametrize(
    ("options", "message"),
    [({"backend": "nmba"}, "nmba"), ({"integrator": "rk5"}, "rk5"), ({"dt": 1}, "BSDE_MAXSTEP")],
)
def test_a_bad_choice_leaves_the_last_one(options, message):
    new_world(G)
    dropped = ball()
    b.aeroConfigure(integrator="euler")
    with pytest.raises(aero.InputError, match=message):
        b.aeroConfigure(**options)
    run(0.1)
    assert get(dropped, "ORIGIN")[2] == approx(-0.045)
