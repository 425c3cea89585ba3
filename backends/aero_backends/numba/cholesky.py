"""Multipliers from a sparse Cholesky factorisation in 3 by 3 blocks. Linear in time on trees."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from aero_backends.numba.blocks import Blocks
from aero_backends.operators.algebra import MaximalMultipliers
from aero_backends.operators.jacobian import Jacobian
from aero_core.kernels import (
    UNIT_X,
    UNIT_Y,
    UNIT_Z,
    ZERO,
    Floats,
    Ints,
    Mat3,
    Mat3s,
    Vec3,
    Vec3s,
    as_vec3s,
    formula,
    kernel,
    product,
    sqrt,
    times,
    transpose,
    transposed_times,
)


@formula
def _inverse_root(a: Mat3) -> Mat3:
    """L⁻¹, where L Lᵀ = a. Unlike a⁻¹ itself, it stays accurate when a is nearly singular."""
    d0 = 1.0 / sqrt(a.x.x)
    l10, l20 = a.x.y * d0, a.x.z * d0
    d1 = 1.0 / sqrt(a.y.y - l10 * l10)
    l21 = (a.y.z - l20 * l10) * d1
    d2 = 1.0 / sqrt(a.z.z - l20 * l20 - l21 * l21)
    m10, m21 = -l10 * d0 * d1, -l21 * d1 * d2
    return Mat3(Vec3(d0, m10, -(l20 * d0 + l21 * m10) * d2), Vec3(0.0, d1, m21), Vec3(0.0, 0.0, d2))


@kernel
def _gram(columns: Vec3s, i: int, j: int) -> Mat3:
    """The products of link i's three columns with link j's."""
    left = Mat3(columns[3 * i], columns[3 * i + 1], columns[3 * i + 2])
    right = Mat3(columns[3 * j], columns[3 * j + 1], columns[3 * j + 2])
    return product(transpose(left), right)


def _ints(values: list[int]) -> Ints:
    return np.array(values, dtype=np.int64)


class BlockCholesky(MaximalMultipliers):
    """Blocks are numbered in the order of elimination.

    `blocks` holds the diagonal ones first, as the inverses of their factors once factored, and
    then those below the diagonal, column by column.
    """

    count: int
    constraint: Ints
    """The constraint in each of a block's three places, or -1."""
    blocks: Mat3s
    column_start: Ints
    row_of: Ints
    update: Ints
    """For each pair of blocks in a column, in turn, the block that their product changes."""

    linear: Vec3s
    angular: Vec3s
    """J M^(-1/2), as three columns for each link."""
    real_columns: int
    """The welds' constant columns come after these."""
    column_a: Ints
    column_b: Ints
    """Where each term of J goes, or -1."""
    linear_scale: Floats
    angular_scale: Vec3s
    """M^(-1/2), by column."""
    pair_link: Ints
    pair_block: Ints
    """Pairs of links on one body, and the block that each pair adds to."""

    def __init__(self, jacobian: Jacobian, chosen: NDArray[np.bool_], share: Floats) -> None:
        super().__init__(jacobian, chosen, share)
        pattern = Blocks(jacobian, self.chosen)
        rank, columns = pattern.eliminate()
        self.count = len(rank)
        self.constraint = np.full(3 * self.count, -1)
        for constraint, (block, place) in pattern.place_of.items():
            self.constraint[3 * rank[block] + place] = constraint
        places = [(j, j) for j in range(self.count)]
        places += [(i, j) for j, rows in enumerate(columns) for i in rows]
        index = {place: k for k, place in enumerate(places)}
        self.blocks = Mat3s.zeros(len(places))
        self.row_of = _ints([i for i, _ in places])
        self.column_start = np.cumsum([self.count, *map(len, columns)])
        self.update = _ints(
            [index[i, j] for rows in columns for k, i in enumerate(rows) for j in rows[: k + 1]]
        )
        at = [rank[link.block] for link in pattern.links]
        pairs = [
            (i, j)
            for links in pattern.links_by_body().values()
            for i, j in itertools.product(links, links)
            if at[i] >= at[j]
        ]
        self.pair_link = _ints([link for pair in pairs for link in pair])
        self.pair_block = _ints([index[at[i], at[j]] for i, j in pairs])
        self._lay_out_links(pattern)

    def _lay_out_links(self, pattern: Blocks) -> None:
        jacobian, links = self.jacobian, pattern.links
        inverse = jacobian.inverse_mass[: 6 * jacobian.body_count].reshape(2, -1, 3)
        copies = np.array([link.copies for link in links])[:, None]
        scale = np.repeat(np.sqrt(copies * inverse[:, _ints([k.body for k in links])]), 3, axis=1)
        self.linear_scale, self.angular_scale = scale[0, :, 0].copy(), Vec3s(scale[1])
        welds = np.reshape([link.weld for link in links], (-1, 2)).T[:, :, None, None] * np.eye(3)
        self.linear, self.angular = map(Vec3s, welds.reshape(2, -1, 3) * scale)
        self.real_columns = 3 * len(pattern.link_of)

        def column(constraint: int, body: int) -> int:
            block, place = pattern.place_of.get(constraint, (-1, 0))
            return (
                3 * pattern.link_of[block, body] + place if (block, body) in pattern.link_of else -1
            )

        targets = jacobian.sums.target.tolist()
        self.column_a = _ints(list(map(column, targets, jacobian.body_a.tolist())))
        self.column_b = _ints(list(map(column, targets, jacobian.body_b.tolist())))

    @kernel
    def add_term(self, column: int, linear: Vec3, angular: Vec3) -> None:
        if column >= 0:
            self.linear[column] += self.linear_scale[column] * linear
            self.angular[column] += times(self.angular_scale[column], angular)

    @kernel
    def assemble(self) -> None:
        jacobian, blocks = self.jacobian, self.blocks
        for column in range(self.real_columns):
            self.linear[column] = ZERO
            self.angular[column] = ZERO
        for term in range(len(self.column_a)):
            self.add_term(self.column_a[term], -jacobian.linear[term], jacobian.angular_a[term])
            self.add_term(self.column_b[term], jacobian.linear[term], jacobian.angular_b[term])
        for k in range(len(blocks)):
            blocks[k] = Mat3(ZERO, ZERO, ZERO)
        for pair in range(len(self.pair_block)):
            i, j = self.pair_link[2 * pair], self.pair_link[2 * pair + 1]
            blocks[self.pair_block[pair]] += _gram(self.linear, i, j) + _gram(self.angular, i, j)
        for j in range(self.count):
            a = blocks[j]
            x = a.x + self.shift_of(3 * j, a.x.x) * UNIT_X
            y = a.y + self.shift_of(3 * j + 1, a.y.y) * UNIT_Y
            blocks[j] = Mat3(x, y, a.z + self.shift_of(3 * j + 2, a.z.z) * UNIT_Z)

    @kernel
    def shift_of(self, place: int, diagonal: float) -> float:
        """An empty place, or a row that nothing can move, gets 1."""
        constraint, shift = self.constraint[place], 0.0
        if constraint >= 0:
            shift = self.share[constraint] * diagonal
            self.shift[constraint] = shift
        return shift if diagonal > 0.0 or math.isnan(diagonal) else 1.0

    @kernel
    def factor(self) -> None:
        self.assemble()
        blocks, next_update = self.blocks, 0
        for j in range(self.count):
            inverse = _inverse_root(blocks[j])
            blocks[j] = inverse
            first = self.column_start[j]
            for k in range(first, self.column_start[j + 1]):
                lower = product(blocks[k], transpose(inverse))
                blocks[k] = lower
                for other in range(first, k + 1):
                    blocks[self.update[next_update]] -= product(lower, transpose(blocks[other]))
                    next_update += 1

    @kernel
    def substitute(self, right: Floats) -> Floats:
        flat, blocks = self.zeros(3 * self.count), self.blocks
        for place in range(len(flat)):
            if self.constraint[place] >= 0:
                flat[place] = right[self.constraint[place]]
        x = as_vec3s(flat)
        for j in range(self.count):
            part = blocks[j] @ x[j]
            x[j] = part
            for k in range(self.column_start[j], self.column_start[j + 1]):
                x[self.row_of[k]] -= blocks[k] @ part
        for j in range(self.count - 1, -1, -1):
            part = x[j]
            for k in range(self.column_start[j], self.column_start[j + 1]):
                part -= transposed_times(blocks[k], x[self.row_of[k]])
            x[j] = transposed_times(blocks[j], part)
        multipliers = self.zeros(len(right))
        for place in range(len(flat)):
            if self.constraint[place] >= 0:
                multipliers[self.constraint[place]] = flat[place]
        return multipliers
