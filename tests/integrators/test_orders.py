"""Each method has the order that it declares."""

import functools
import math

import numpy as np
import pytest

import aero_core as aero
from aero_core.plugin import RungeKutta
from integrator_support import COORDINATES, ORDERS, needs_scipy, particle
from order_study import STEPS, end, order_of, reference


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize(("name", "order"), ORDERS.items())
def test_order_on_a_tumbling_pair(name, order, coordinates):
    assert aero.Registry().get("integrators", name).order == order
    assert order_of(name, STEPS[order], coordinates) == pytest.approx(order, abs=0.3)


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_a_tableau_alone_makes_a_method(coordinates):
    kutta = RungeKutta(a=[[1 / 2], [-1, 2]], b=[1 / 6, 2 / 3, 1 / 6], order=3)
    assert order_of(kutta, 16, coordinates, "ball") == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("name", ["rk45", "rk8", pytest.param("radau", marks=needs_scipy)])
@pytest.mark.parametrize("tolerance", [1e-5, 1e-9])
def test_an_adaptive_method_keeps_near_its_tolerance(name, tolerance):
    found = end("maximal", "hinge", integrator=name, tolerance=tolerance)
    assert np.abs(found - reference("maximal", "hinge")).max() < 10 * tolerance


@functools.cache
def trees(order):
    """The rooted trees with so many nodes, each as the sorted tuple of its subtrees."""
    if order == 1:
        return {()}
    return {
        tuple(sorted((*rest, branch)))
        for size in range(1, order)
        for branch in trees(size)
        for rest in trees(order - size)
    }


def worst_condition(a, b, order):
    """Butcher's conditions: b · Φ(tree) = 1 / γ(tree) for every tree of that order."""

    def measured(tree):
        weights, size, density = np.ones(len(b)), 1, 1
        for branch_weights, branch_size, branch_density in map(measured, tree):
            weights *= a @ branch_weights
            size, density = size + branch_size, density * branch_density
        return weights, size, density * size

    return max(
        abs(b @ weights - 1 / density) for weights, _, density in map(measured, trees(order))
    )


def test_the_trees_are_all_there():
    assert [len(trees(order)) for order in range(1, 9)] == [1, 1, 2, 4, 9, 20, 48, 115]


@pytest.mark.parametrize("name", ["euler", "rk4", "rk45", "rk8"])
def test_a_tableau_meets_the_conditions_of_its_order_and_no_more(name):
    method = aero.Registry().get("integrators", name)
    a, pairs = method.a.reshape(method.stages, -1), [(method.b, method.order)]
    if method.error_order:
        pairs.append((method.b - method.error_weights, method.error_order - 1))
    for b, order in pairs:
        assert max(worst_condition(a, b, k) for k in range(1, order + 1)) < 1e-14
        assert worst_condition(a, b, order + 1) > 1e-7


@pytest.mark.parametrize(
    ("tableau", "cause"),
    [
        ({"a": [[1, 2]], "b": [0.5, 0.5]}, "rows of 1 to 1"),
        ({"a": [[1]], "b": [0.5, 0.6]}, "add up to 1"),
        ({"a": [[1]], "b": [0.5, 0.5], "embedded": [1]}, "2 weights"),
        ({"a": [[math.nan]], "b": [0.5, 0.5]}, "finite"),
    ],
)
def test_a_bad_tableau_is_refused(tableau, cause):
    with pytest.raises(aero.InputError, match=cause):
        RungeKutta(order=2, **tableau)


@pytest.mark.parametrize("first", [1e-3, 0.026, 0.07])
def test_an_easy_run_comes_to_one_step_a_sample(first):
    simulation = aero.Simulation(particle("constant", v=1.0), integrator="rk45", dt=first)
    simulation.run(2.0, 0.1)
    assert simulation.summary.steps <= 20 + 4
