"""Solves many small islands of lines at once, each exactly."""

from __future__ import annotations

from aero_core.kernels import ZERO, Floats, Ints, Record, Table, each, kernel, slot
from aero_core.plugin import System
from aero_plugins.contact.lines import Lines
from aero_plugins.contact.newton import Newton

_ROUNDS = 6


class Spans(Table):
    """Islands, as ranges of some table."""

    start: Ints
    stop: Ints
    matrix: Ints
    """Where an island's matrix starts."""

    @kernel
    def add(self, start: int, stop: int) -> None:
        if stop > start:
            self.reserve(self.count + 1)
            self.start[self.count], self.stop[self.count] = start, stop
            self.count += 1


class Picks(Table):
    line: Ints
    """The lines that are live, island by island."""
    place: Ints
    """For each of all lines, its place among its island's live ones, or -1."""


class Direct(Record):
    """The warm start is checked first, at the cost of one response, and often it is enough.

    For the islands where it is not, A = J M⁻¹ Jᵀ is measured on the lines that are live. Islands
    do not affect each other, so one response of the system gives a column for each of them.
    """

    system: System
    lines: Lines
    islands: Spans
    unsolved: Spans
    picks: Picks
    newton: Newton

    def __init__(self, system: System, lines: Lines) -> None:
        self.system, self.lines, self.newton = system, lines, Newton(system)
        self.islands = Spans(capacity=system.bodies.count)
        self.unsolved = Spans(capacity=system.bodies.count)
        self.picks = Picks(capacity=lines.capacity)

    @kernel
    def clear(self) -> None:
        self.lines.clear()
        self.islands.count = 0

    @slot
    @kernel
    def evaluate(self, q: Floats) -> Floats:
        """The change of v from the lines' impulses. Sets their rates."""
        lines, n = self.lines, self.lines.count
        lines.load(lines.impulse[0:n] - lines.applied[0:n])
        change = self.system.respond(q)
        self.system.move(q, change)
        lines.rate[0:n] = lines.base[0:n] + lines.softness[0:n] * lines.impulse[0:n] + lines.rates()
        return change

    @slot
    @kernel
    def solve(self, q: Floats, tolerance: float) -> Floats:
        """Solve for the lines' impulses, to `tolerance` in m/s, and return the change of v."""
        self.system.place(q)
        self.lines.estimate_steps()
        self.picks.reserve(self.lines.count)
        for i in each(0, self.lines.count):
            self.picks.place[i] = -1
        change = self.evaluate(q)
        for _ in range(_ROUNDS):
            size = self.pick(tolerance)
            if size == 0:
                break
            mark = self.mark()
            self.improve(q, size, 0.3 * tolerance)
            self.release(mark)
            change = self.evaluate(q)
        return change

    @kernel
    def pick(self, tolerance: float) -> int:
        """List the islands to solve, and their live lines. Returns their matrices' size in all.

        A line is live if it pushes, or may come to. An island is solved again only if that has
        left out a line that turns out to be needed.
        """
        lines, picks, size = self.lines, self.picks, 0
        self.unsolved.count, picks.count = 0, 0
        for island in range(self.islands.count):
            start, stop = self.islands.start[island], self.islands.stop[island]
            error = lines.error(start, stop, lines.impulse, lines.rate)
            if error <= tolerance:
                continue
            begun, grown = picks.count, False
            for i in range(start, stop):
                if lines.normal[i] >= 0:
                    live = picks.place[lines.normal[i]] >= 0 or lines.impulse[i] != 0.0
                else:
                    live = lines.impulse[i] != 0.0 or lines.lower[i] != 0.0 or lines.rate[i] < error
                    live = live or self.has_friction(i, stop)
                    grown = grown or (live and picks.place[i] < 0)
                if live or picks.place[i] >= 0:
                    picks.place[i], picks.line[picks.count] = picks.count - begun, i
                    picks.count += 1
            if grown:
                self.unsolved.add(begun, picks.count)
                self.unsolved.matrix[self.unsolved.count - 1] = size
                size += (picks.count - begun) * (picks.count - begun)
        return size

    @kernel
    def has_friction(self, normal: int, stop: int) -> bool:
        """Whether a line that this one bounds has an impulse left from the warm start."""
        i = normal + 1
        while i < stop and self.lines.normal[i] == normal:
            if self.lines.impulse[i] != 0.0:
                return True
            i += 1
        return False

    @slot
    @kernel
    def improve(self, q: Floats, size: int, tolerance: float) -> None:
        matrices, unsolved = self.zeros(size), self.unsolved
        column, mark = 0, self.mark()
        while self.measure(q, column, matrices):
            column += 1
            self.release(mark)
        for island in range(unsolved.count):
            n, at = unsolved.stop[island] - unsolved.start[island], unsolved.matrix[island]
            self.solve_island(unsolved.start[island], n, matrices[at : at + n * n], tolerance)
            self.release(mark)

    @kernel
    def measure(self, q: Floats, column: int, matrices: Floats) -> bool:
        """Fill in that column of every island's matrix. False if none has so many."""
        lines, bodies, unsolved, any_left = self.lines, self.system.bodies, self.unsolved, False
        for body in each(0, bodies.count):
            bodies.force[body] = ZERO
            bodies.torque[body] = ZERO
        for island in range(unsolved.count):
            if unsolved.start[island] + column < unsolved.stop[island]:
                line, any_left = self.picks.line[unsolved.start[island] + column], True
                for term in range(lines.first_term[line], lines.last_term[line]):
                    lines.terms.push(bodies, term, 1.0)
        if any_left:
            self.system.move(q, self.system.respond(q))
        for island in range(unsolved.count):
            start, n = unsolved.start[island], unsolved.stop[island] - unsolved.start[island]
            for row in range(n if column < n else 0):
                rate = lines.rate_of(self.picks.line[start + row])
                matrices[unsolved.matrix[island] + row * n + column] = rate
        return any_left

    @kernel
    def solve_island(self, start: int, n: int, a: Floats, tolerance: float) -> None:
        lines, newton = self.lines, self.newton
        newton.reserve(n)
        newton.count = n
        p, b = self.zeros(n), self.zeros(n)
        for row in range(n):
            i = self.picks.line[start + row]
            newton.kind[row], newton.lower[row] = lines.kind[i], lines.lower[i]
            newton.upper[row], p[row] = lines.upper[i], lines.impulse[i]
            newton.normal[row] = -1 if lines.normal[i] < 0 else self.picks.place[lines.normal[i]]
            lines.diagonal[i] = a[row * n + row]
            # The floor keeps a line that the joints leave no freedom from taking any impulse.
            a[row * n + row] = max(a[row * n + row] + lines.softness[i], 1e-9 / lines.step[i])
        for row in range(n):
            b[row] = lines.rate[self.picks.line[start + row]] - a[row * n : (row + 1) * n] @ p
        p = newton.solve(a, b, p, tolerance)
        for row in range(n):
            lines.impulse[self.picks.line[start + row]] = p[row]
