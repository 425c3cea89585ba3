"""Multipliers from one dense matrix for each mechanism."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from aero_backends.operators.algebra import MaximalMultipliers
from aero_backends.operators.jacobian import Jacobian
from aero_core.kernels import Floats, Ints


def _members(labels: Ints) -> list[Ints]:
    """The indices that carry each label, in the order of the labels."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


class _Mechanism:
    """One mechanism's part of J, as a dense matrix over the entries of v that it can move."""

    def __init__(self, entries: Ints, rows: Ints, columns: Ints) -> None:
        self.entries = entries
        self.constraints, row = np.unique(rows[entries], return_inverse=True)
        self.velocities, column = np.unique(columns[entries], return_inverse=True)
        self.shape = len(self.constraints), len(self.velocities)
        self.places = np.ravel_multi_index((row, column), self.shape)
        self.matrix = np.zeros((0, 0))

    def assemble(self, values: Floats, inverse_mass: Floats) -> None:
        flat = np.bincount(self.places, values[self.entries], self.shape[0] * self.shape[1])
        jacobian = flat.reshape(self.shape)
        self.matrix = (jacobian * inverse_mass[self.velocities]) @ jacobian.T


class DenseMultipliers(MaximalMultipliers):
    def __init__(self, jacobian: Jacobian, chosen: NDArray[np.bool_], share: Floats) -> None:
        super().__init__(jacobian, chosen, share)
        rows, columns = jacobian.pattern()
        used = np.flatnonzero(chosen[rows] & (jacobian.inverse_mass[columns] > 0))
        groups = _members(jacobian.mechanisms()[rows[used]])
        self._mechanisms = [_Mechanism(used[group], rows, columns) for group in groups]

    def factor(self) -> None:
        values, diagonal = self.jacobian.entries(), np.zeros(self.jacobian.size)
        for part in self._mechanisms:
            part.assemble(values, self.jacobian.inverse_mass)
            diagonal[part.constraints] = part.matrix.diagonal()
        diagonal[self.chosen] = self.set_shift(diagonal[self.chosen])
        for part in self._mechanisms:
            part.matrix += np.diag(diagonal[part.constraints])

    def substitute(self, right: Floats) -> Floats:
        multipliers = np.zeros_like(right)
        for part in self._mechanisms:
            try:
                multipliers[part.constraints] = np.linalg.solve(
                    part.matrix, right[part.constraints]
                )
            except np.linalg.LinAlgError:
                multipliers[part.constraints] = np.nan
        return multipliers
