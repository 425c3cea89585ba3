"""The backends give the same contacts, whatever they were asked before, compiled or not."""

import itertools

import numpy as np
import pytest

import aero_core as aero
from collision_support import (
    CONVEX,
    L_OUTLINE,
    Rig,
    body,
    contacts,
    fixed,
    grid,
    random_orientation,
    turn,
)

BALL = aero.Sphere(0.5)


@pytest.fixture(params=["brute-force", "bvh", "kdtree"])
def backend(request):
    if request.param == "kdtree":
        pytest.importorskip("scipy")
    return load(request.param)


def load(name):
    return aero.Registry().get("collision", name)


def medley(random, count):
    """Every kind of shape, in sizes that differ a thousandfold."""
    balls = [aero.Shape(aero.Sphere(0.2), pose=aero.Pose((x, 0, 0))) for x in (-0.4, 0.4)]
    geometries = [make(random) for make in CONVEX.values()]
    geometries += [
        aero.Prism(L_OUTLINE, 0.2),
        aero.Group([*balls, aero.Shape(aero.Group(balls), pose=aero.Pose((0, 0.4, 0)))]),
    ]
    geometries += [aero.Sphere(radius) for radius in np.geomspace(0.002, 1.0, count)]
    return [
        fixed(aero.Plane(), (0, 0, -1.5)),
        *(body(g, random.uniform(-1.7, 1.7, 3), random_orientation(random)) for g in geometries),
        fixed(aero.HollowSphere(3.0)),
        fixed(grid(2, height=lambda x, y: 0.1 * x * y), (0, 0, 1.5)),
        fixed(aero.Box((50, 1, 50)), (0, 2.2, 0)),
    ]


def pairs_of(found):
    return sorted(set(zip(found.first.tolist(), found.second.tolist(), strict=True)))


@pytest.mark.parametrize("seed", range(2))
def test_all_agree_with_testing_every_pair_while_bodies_move(backend, seed):
    random = np.random.default_rng(seed)
    bodies = medley(random, 14)
    rig, reference = Rig(bodies, backend), Rig(bodies, load("brute-force"))
    positions = np.array([item.position for item in bodies])
    for step in range(8):
        for row in random.choice(len(bodies), 3 if step % 2 else 20):
            positions[row] += random.normal(size=3) * 10 ** random.uniform(-3, -0.5)
            orientation = random_orientation(random) if step % 3 == 0 else bodies[row].orientation
            for each in rig, reference:
                each.move(row, positions[row], orientation)
        margins = random.uniform(0, 0.2 if step == 3 else 0.01, len(rig.colliders))
        found, expected = rig.detect(margins), reference.detect(margins)
        assert len(pairs_of(found)) > 10
        assert (np.diff(found.first * 1000 + found.second) >= 0).all()
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_the_pairs_of_many_spheres_are_those_within_reach(backend):
    random = np.random.default_rng(0)
    radii, centres = 10 ** random.uniform(-2, -0.3, 90), random.uniform(-1, 1, (90, 3))
    rig = Rig([body(aero.Sphere(radius)) for radius in radii], backend)
    for _ in range(12):
        centres += random.normal(size=centres.shape) * 0.004
        rig.bodies.position.array[:] = centres
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) - radii[:, None] - radii
        assert pairs_of(rig.detect(0.01)) == list(map(tuple, np.argwhere(np.triu(gaps <= 0.01, 1))))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("wild", [np.nan, np.inf, 1e200])
def test_a_diverged_pose_leaves_no_trace(backend, wild):
    bodies = medley(np.random.default_rng(0), 6)
    rig = Rig(bodies, backend)
    expected = rig.detect(0.01)
    for row in range(1, 10):
        rig.move(row, (wild, 0, 0))
    rig.detect(0.01)
    for row, item in enumerate(bodies):
        rig.move(row, item.position, item.orientation)
    np.testing.assert_array_equal(rig.detect(0.01).point, expected.point)


def test_a_turning_plane_finds_what_it_sweeps_into(backend):
    rig = Rig([fixed(aero.Plane()), body(BALL, (100, 0, 1.5))], backend)
    assert len(rig.detect().gap) == 0
    rig.move(0, (0, 0, 0), turn((0, 1, 0), -0.011))
    assert len(rig.detect().gap) == 1


def test_filters(backend):
    bits = [(1, 1), (2, 1), (4, 4), (0, 2), (2**62, 2**62), (0, 2**62)]
    bodies = [body(BALL, group=group, mask=mask) for group, mask in bits]
    assert pairs_of(contacts(*bodies, backend=backend)) == [(0, 1), (1, 3), (4, 5)]
    twins = aero.Body("twins", [aero.Shape(BALL)] * 2)
    assert pairs_of(contacts(twins, backend=backend)) == []
    assert pairs_of(contacts(fixed(BALL), fixed(BALL), body(BALL), backend=backend)) == [
        (0, 2),
        (1, 2),
    ]
    every = list(itertools.combinations(range(5), 2))
    assert pairs_of(contacts(*[body(BALL)] * 5, backend=backend, ignored=every[::2])) == every[1::2]


def test_nothing_to_collide(backend):
    for bodies in [], [fixed(aero.Plane())], [body(aero.Prism([], 1)), body(BALL)]:
        assert len(contacts(*bodies, backend=backend).gap) == 0


def test_an_unknown_geometry_is_refused(backend):
    with pytest.raises(aero.SetupError, match="'body 0' has a Geometry"):
        Rig([body(aero.Geometry())], backend)


def test_compiled_code_gives_what_python_gives(backend, monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setenv("AERO_STRICT_COMPILE", "1")
    random = np.random.default_rng(4)
    bodies = medley(random, 4)
    bodies += [body(aero.Box((1, 1, 1)), (0.1 * k, 0, k), turn((0, 0, 1), k)) for k in range(2)]
    plain, compiled = Rig(bodies, backend), Rig(bodies, backend, compiled=True)
    for ours, theirs in zip(compiled.detect(0.3), plain.detect(0.3), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    for origin, direction in random.normal(size=(30, 2, 3)):
        for ours, theirs in zip(
            compiled.cast(origin, direction), plain.cast(origin, direction), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, atol=1e-12)
