"""The small dense algebra of contact, against numpy and against the system's own response."""

import numpy as np
import pytest

import aero_core as aero
from aero_core.plugin import Wrenches
from sample_scenes import BACKENDS, chain


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 8, 13, 31, 64])
@pytest.mark.parametrize("backend", BACKENDS)
def test_solve_dense(backend, size):
    system = aero.Simulation(chain(1), backend=backend)._engine.system
    random = np.random.default_rng(size)
    full = random.normal(size=(size, size))
    shuffled_sparse = (full * (abs(full) > 1.5) + 5 * np.eye(size))[random.permutation(size)]
    for matrix in (full, shuffled_sparse):
        first, second = random.normal(size=(2, size))
        assert matrix @ system.solve_dense(matrix.ravel(), first) == pytest.approx(first, abs=1e-9)
        assert matrix @ system.solve_dense_again(second) == pytest.approx(second, abs=1e-9)
    assert not np.isfinite(system.solve_dense(np.zeros(size * size), np.ones(size))).all()


def branching_tree(random):
    """Two trees of hinges, sliders and balls, one on the ground, and a loose body."""
    bodies = [
        aero.Body(f"b{k}", mass=1 + k, inertia=(1, 1.5, 2), position=random.normal(size=3))
        for k in range(9)
    ]
    parents = {0: None, 1: 0, 2: 0, 3: 1, 5: 4, 6: 4, 7: 6}
    joints = [
        aero.Joint.at(
            f"j{k}",
            ("hinge", "slider", "ball")[k % 3],
            None if parent is None else bodies[parent],
            bodies[k],
            random.normal(size=3),
            random.normal(size=3),
        )
        for k, parent in parents.items()
    ]
    return bodies, joints


@pytest.mark.parametrize("coordinates", ["maximal", "joint"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_compliance_is_the_response_to_each_line(backend, coordinates):
    random, lines = np.random.default_rng(0), 11
    bodies, joints = branching_tree(random)
    scene = aero.Scene(bodies, joints if coordinates == "joint" else [])
    engine = aero.Simulation(scene, backend=backend, coordinates=coordinates)._engine
    system, q, terms = engine.system, engine.driver.q, Wrenches(20)
    terms.line[:] = np.arange(20) % lines
    terms.body_a[:], terms.body_b[:] = np.transpose([random.permutation(10)[:2] for _ in range(20)])
    for column in (terms.linear, terms.angular_a, terms.angular_b):
        column.array[:] = random.normal(size=(20, 3))
    jacobian = np.zeros((lines, 2, 10, 3))
    for k, (line, a, b) in enumerate(zip(terms.line, terms.body_a, terms.body_b, strict=True)):
        jacobian[line, :, a] += -terms.linear.array[k], terms.angular_a.array[k]
        jacobian[line, :, b] += terms.linear.array[k], terms.angular_b.array[k]
    expected = []
    for row in jacobian:
        system.bodies.force.array[:], system.bodies.torque.array[:] = row
        system.move(q, system.respond(q))
        twists = np.array([system.bodies.velocity.array, system.bodies.spin.array])
        expected.append((jacobian * twists).sum(axis=(1, 2, 3)))
    found = system.compliance(q, terms, lines).reshape(lines, lines)
    assert found == pytest.approx(np.array(expected), abs=1e-11)
