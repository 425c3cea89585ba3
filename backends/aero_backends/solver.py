"""For authors of a backend: aero's operators, around a linear solver of their own."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from aero_backends.operators.algebra import MaximalMultipliers
from aero_backends.operators.backend import OperatorBackend
from aero_backends.operators.jacobian import Jacobian
from aero_core.kernels import Floats, Ints

__all__ = ["Solver", "SolverBackend"]


class Solver:
    """Solves A λ = r for the joints' multipliers, in maximal coordinates.

    A is J M⁻¹ Jᵀ, with a small shift of its diagonal where rows may be redundant. It is symmetric
    and positive definite. Raise `numpy.linalg.LinAlgError` if rounding has made it otherwise.

    Attributes:
        rows, columns: The places of A's entries, in both triangles, sorted by row and then by
            column. They stay the same for the solver's life.
    """

    def __init__(self, size: int, rows: Ints, columns: Ints) -> None:
        self.size, self.rows, self.columns = size, rows, columns

    def factor(self, values: Floats) -> None:
        """Take up A's present entries."""
        raise NotImplementedError

    def solve(self, right: Floats) -> Floats:
        """A⁻¹ `right`, to rounding. The result must not depend on earlier calls."""
        raise NotImplementedError


def _pairs_sharing(labels: Ints) -> tuple[Ints, Ints]:
    """All ordered pairs of indices with the same label."""
    order, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    partners, starts = counts[labels], (np.cumsum(counts) - counts)[labels]
    first = np.repeat(np.arange(len(labels)), partners)
    within = np.arange(len(first)) - (np.cumsum(partners) - partners)[first]
    return first, order[starts[first] + within]


class _SolverMultipliers(MaximalMultipliers):
    """Assembles A for a `Solver`."""

    solver: ClassVar[type[Solver]]

    def __init__(self, jacobian: Jacobian, chosen: NDArray[np.bool_], share: Floats) -> None:
        super().__init__(jacobian, chosen, share)
        rows, columns = jacobian.pattern()
        used = np.flatnonzero(chosen[rows] & (jacobian.inverse_mass[columns] > 0))
        self._first, self._second = (used[side] for side in _pairs_sharing(columns[used]))
        self._weights = jacobian.inverse_mass[columns[self._first]]
        size, row = len(self.chosen), np.searchsorted(self.chosen, rows)
        keys = np.append(np.arange(size) * (size + 1), row[self._first] * size + row[self._second])
        entries, places = np.unique(keys, return_inverse=True)
        self._diagonal, self._places, self._count = places[:size], places[size:], len(entries)
        self._solver = self.solver(size, *np.divmod(entries, size)) if size else None
        self._is_factored = False

    def factor(self) -> None:
        entries, values = self.jacobian.entries(), np.zeros(self._count)
        products = entries[self._first] * self._weights * entries[self._second]
        values += np.bincount(self._places, products, self._count)
        values[self._diagonal] += self.set_shift(values[self._diagonal])
        self._is_factored = False
        if self._solver and np.isfinite(values).all():
            try:
                self._solver.factor(values)
            except np.linalg.LinAlgError:
                return
            self._is_factored = True

    def substitute(self, right: Floats) -> Floats:
        """Not finite where there is no solution, which the driver takes as a divergence."""
        multipliers = np.zeros_like(right)
        try:
            solver = self._solver if self._is_factored else None
            multipliers[self.chosen] = solver.solve(right[self.chosen]) if solver else np.nan
        except np.linalg.LinAlgError:
            multipliers[self.chosen] = np.nan
        return multipliers


class SolverBackend(OperatorBackend):
    """A backend that runs in Python. A subclass names its `solver`."""

    solver: ClassVar[type[Solver]]

    def __init_subclass__(cls) -> None:
        class Multipliers(_SolverMultipliers):
            solver = getattr(cls, "solver", Solver)

        cls.multipliers = Multipliers
