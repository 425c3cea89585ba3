"""Solves many small islands of lines at once, each exactly."""

from __future__ import annotations

from aero_core.kernels import ZERO, Floats, Ints, Record, Table, each, kernel, slot
from aero_core.plugin import System, Wrenches
from aero_plugins.contact.lines import Lines
from aero_plugins.contact.newton import Newton

_ROUNDS = 6
_MOST_SQUEEZE = 4.0
"""The speed that one point may give a one-way body, over the fastest approach in its island."""


class Spans(Table):
    """Islands, as ranges of some table."""

    start: Ints
    stop: Ints
    matrix: Ints
    """Where an island's measured matrix starts, or -1 if the system can give it."""

    @kernel
    def add(self, start: int, stop: int) -> None:
        if stop > start:
            self.reserve(self.count + 1)
            self.start[self.count], self.stop[self.count] = start, stop
            self.count += 1

    @kernel
    def measured_lines(self, island: int) -> int:
        count: int = self.stop[island] - self.start[island] if self.matrix[island] >= 0 else 0
        return count


class Picks(Table):
    line: Ints
    """The lines that are live, island by island."""
    place: Ints
    """For each of all lines, its place among its island's live ones, or -1."""


class Direct(Record):
    """The warm start is checked first, at the cost of one response, and often it is enough.

    The islands where it is not need A = J M⁻¹ Jᵀ of the lines that are live. Where constraints or
    one-way bodies take part, it is measured: islands do not affect each other, so one response of
    the system gives a column for each of them.
    """

    system: System
    lines: Lines
    islands: Spans
    unsolved: Spans
    picks: Picks
    chosen: Wrenches
    newton: Newton
    has_one_way: bool

    def __init__(self, system: System, lines: Lines, has_one_way: bool) -> None:
        self.has_one_way = has_one_way
        self.system, self.lines, self.newton = system, lines, Newton(system)
        self.islands = Spans(capacity=system.bodies.count)
        self.unsolved = Spans(capacity=system.bodies.count)
        self.chosen = Wrenches(capacity=256)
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
        if self.has_one_way:
            self.cap_one_way()
        for i in each(0, self.lines.count):
            self.picks.place[i] = -1
        change = self.evaluate(q)
        for _ in range(_ROUNDS):
            size = self.pick(tolerance)
            if self.unsolved.count == 0:
                break
            mark = self.mark()
            self.improve(q, size, 0.3 * tolerance)
            self.release(mark)
            change = self.evaluate(q)
        return change

    @slot
    @kernel
    def cap_one_way(self) -> None:
        """A one-way body that is squeezed cannot hold the others off, however hard it is pushed."""
        lines, terms, bodies = self.lines, self.lines.terms, self.system.bodies
        for island in range(self.islands.count):
            start, stop, approach = self.islands.start[island], self.islands.stop[island], 0.0
            for i in range(start, stop):
                approach = max(approach, -lines.base[i]) if lines.normal[i] < 0 else approach
            for i in range(start, stop):
                k = lines.first_term[i]
                if lines.normal[i] >= 0 or terms.on_a[k] == terms.on_b[k]:
                    continue
                a, b = terms.body_a[k], terms.body_b[k]
                pusher, pushed = (a, b) if terms.on_a[k] == 0.0 else (b, a)
                if bodies.mechanism[pusher] >= 0 and bodies.jointed[pushed] == 0:
                    given = max(lines.applied[i], lines.lower[i])
                    lines.upper[i] = given + _MOST_SQUEEZE * approach * lines.step[i]
                    lines.impulse[i] = min(lines.impulse[i], lines.upper[i])

    @kernel
    def pick(self, tolerance: float) -> int:
        """List the islands to solve, and their live lines. Returns the room for measuring.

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
                measured = self.needs_measuring(begun, picks.count)
                self.unsolved.matrix[self.unsolved.count - 1] = size if measured else -1
                size += (picks.count - begun) * (picks.count - begun) if measured else 0
        return size

    @kernel
    def needs_measuring(self, start: int, stop: int) -> bool:
        lines, terms, system = self.lines, self.lines.terms, self.system
        for pick in range(start, stop):
            line = self.picks.line[pick]
            for k in range(lines.first_term[line], lines.last_term[line]):
                free = system.unconstrained[terms.body_a[k]] * system.unconstrained[terms.body_b[k]]
                if free == 0 or terms.on_a[k] * terms.on_b[k] == 0.0:
                    return True
        return False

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
        while size > 0 and self.measure(q, column, matrices):
            column += 1
            self.release(mark)
        for island in range(unsolved.count):
            start, at = unsolved.start[island], unsolved.matrix[island]
            n = unsolved.stop[island] - start
            matrix = self.given_matrix(q, start, n) if at < 0 else matrices[at : at + n * n]
            self.solve_island(start, n, matrix, tolerance)
            self.release(mark)

    @kernel
    def given_matrix(self, q: Floats, start: int, n: int) -> Floats:
        lines, terms, chosen = self.lines, self.lines.terms, self.chosen
        chosen.count = 0
        for row in range(n):
            line = self.picks.line[start + row]
            for k in range(lines.first_term[line], lines.last_term[line]):
                to = chosen.count
                chosen.reserve(to + 1)
                chosen.count, chosen.line[to], chosen.linear[to] = to + 1, row, terms.linear[k]
                chosen.body_a[to], chosen.angular_a[to] = terms.body_a[k], terms.angular_a[k]
                chosen.body_b[to], chosen.angular_b[to] = terms.body_b[k], terms.angular_b[k]
        return self.system.compliance(q, chosen, n)

    @slot
    @kernel
    def measure(self, q: Floats, column: int, matrices: Floats) -> bool:
        """Fill in that column of every island's matrix. False if none has so many."""
        lines, bodies, unsolved, any_left = self.lines, self.system.bodies, self.unsolved, False
        for body in each(0, bodies.count):
            bodies.force[body] = ZERO
            bodies.torque[body] = ZERO
        for island in range(unsolved.count):
            if column < unsolved.measured_lines(island):
                line, any_left = self.picks.line[unsolved.start[island] + column], True
                for term in range(lines.first_term[line], lines.last_term[line]):
                    lines.terms.push(bodies, term, 1.0)
        if any_left:
            self.system.move(q, self.system.respond(q))
        for island in range(unsolved.count):
            start, n = unsolved.start[island], unsolved.measured_lines(island)
            for row in range(n if column < n else 0):
                rate = lines.rate_of(self.picks.line[start + row])
                matrices[unsolved.matrix[island] + row * n + column] = rate
        return any_left

    @kernel
    def solve_island(self, start: int, n: int, a: Floats, tolerance: float) -> None:
        lines, newton = self.lines, self.newton
        newton.reserve(n)
        newton.count = n
        p, rates = self.blank(n), self.blank(n)
        for row in range(n):
            i = self.picks.line[start + row]
            newton.kind[row], newton.lower[row] = lines.kind[i], lines.lower[i]
            newton.upper[row], p[row] = lines.upper[i], lines.impulse[i]
            newton.normal[row] = -1 if lines.normal[i] < 0 else self.picks.place[lines.normal[i]]
            rates[row], lines.diagonal[i] = lines.rate[i], a[row * n + row]
            # The floor keeps a line that the joints leave no freedom from taking any impulse.
            a[row * n + row] = max(a[row * n + row] + lines.softness[i], 1e-9 / lines.step[i])
        p = newton.solve(a, p, rates, tolerance)
        for row in range(n):
            lines.impulse[self.picks.line[start + row]] = p[row]
