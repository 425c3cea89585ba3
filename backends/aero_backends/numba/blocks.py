"""The pattern of J M⁻¹ Jᵀ in 3 by 3 blocks, and an order of elimination with little fill."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict

import attrs

from aero_backends.operators.jacobian import Jacobian
from aero_core.kernels import Ints

_MOST_BLOCKS_ON_A_BODY = 12
_BLOCKS_ON_A_COPY = 3


@attrs.define
class Link:
    """The part of J between one block and one body, or one copy of a body.

    A body with k joints would fill a k by k corner of the matrix. Split into `copies` parts of
    equal mass, welded in a row, it gives the same multipliers and keeps a tree's cost linear.
    """

    block: int
    body: int
    copy: int = 0
    copies: int = 1
    weld: tuple[float, float] = (0.0, 0.0)
    """For a weld's link, the constant factors of the copy's linear and angular velocity."""


class Blocks:
    """Constraints in threes, and the links from those blocks to bodies that can move."""

    def __init__(self, jacobian: Jacobian, chosen: Ints) -> None:
        self.members: list[list[int]] = []
        self.links: list[Link] = []
        self.link_of: dict[tuple[int, int], int] = {}
        self.place_of: dict[int, tuple[int, int]] = {}
        moves = (jacobian.mechanism_of >= 0).tolist()
        first = jacobian.sums.first_term.tolist()
        a, b = jacobian.body_a.tolist(), jacobian.body_b.tolist()
        bodies = {
            c: {
                body
                for body in a[first[c] : first[c + 1]] + b[first[c] : first[c + 1]]
                if moves[body]
            }
            for c in chosen.tolist()
        }
        self._pack(bodies)
        self._split_hubs()

    def _pack(self, bodies: dict[int, set[int]]) -> None:
        """Threes on the same bodies come first; what is left over shares a block if it meets."""
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for constraint, own in bodies.items():
            alike[tuple(sorted(own))].append(constraint)
        unfilled: dict[int, int] = {}
        for touched, constraints in alike.items():
            for start in range(0, len(constraints), 3):
                group = constraints[start : start + 3]
                near = (unfilled[body] for body in touched if body in unfilled)
                roomy = (block for block in near if len(self.members[block]) + len(group) <= 3)
                block = next(roomy, len(self.members))
                if block == len(self.members):
                    self.members.append([])
                for constraint in group:
                    self.place_of[constraint] = block, len(self.members[block])
                    self.members[block].append(constraint)
                for body in touched:
                    if len(self.members[block]) < 3:
                        unfilled[body] = block
                    if self.link_of.setdefault((block, body), len(self.links)) == len(self.links):
                        self.links.append(Link(block, body))

    def _split_hubs(self) -> None:
        for (body, _), indices in self.links_by_body().items():
            if len(indices) <= _MOST_BLOCKS_ON_A_BODY:
                continue
            copies = -(-len(indices) // _BLOCKS_ON_A_COPY)
            for position, index in enumerate(indices):
                self.links[index].copy = position // _BLOCKS_ON_A_COPY
                self.links[index].copies = copies
            for copy, (linear, angular) in itertools.product(range(copies - 1), ((1, 0), (0, 1))):
                block = len(self.members)
                self.members.append([])
                self.links.append(Link(block, body, copy, copies, (-linear, -angular)))
                self.links.append(Link(block, body, copy + 1, copies, (linear, angular)))

    def links_by_body(self) -> dict[tuple[int, int], list[int]]:
        found: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, link in enumerate(self.links):
            found[link.body, link.copy].append(index)
        return found

    def eliminate(self) -> tuple[list[int], list[list[int]]]:
        """Each block's rank in minimum-degree order, and by rank the later ranks that it meets."""
        near: list[set[int]] = [set() for _ in self.members]
        for indices in self.links_by_body().values():
            for i, j in itertools.permutations(indices, 2):
                near[self.links[i].block].add(self.links[j].block)
        # Among equal degrees the longest waiting goes first, which takes a chain from both ends
        # in turn, so that the processor can overlap the two.
        ticket = itertools.count()
        heap = [(len(others), next(ticket), block) for block, others in enumerate(near)]
        heapq.heapify(heap)
        rank, order = [-1] * len(near), list[int]()
        while heap:
            degree, _, block = heapq.heappop(heap)
            if rank[block] < 0 and degree == len(near[block]):
                rank[block] = len(order)
                order.append(block)
                for other in near[block]:
                    near[other] |= near[block]
                    near[other] -= {other, block}
                    heapq.heappush(heap, (len(near[other]), next(ticket), other))
        return rank, [sorted(rank[other] for other in near[block]) for block in order]
