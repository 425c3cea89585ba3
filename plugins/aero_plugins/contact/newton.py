"""Solves the lines of one small island exactly, with Coulomb's round cone.

Newton's method on p - project(p - r u) = 0, the Alart-Curnier function, with u = b + A p. A is
singular where a body rests on more points than it needs, so each step is regularised; that
changes the steps and not the solution. Gauss-Seidel sweeps between steps keep it feasible.
"""

from __future__ import annotations

import math

from aero_core.kernels import TINY, Floats, kernel, max_abs, slot
from aero_core.plugin import System
from aero_plugins.contact.lines import DISC, DISC_SECOND, SINGLE, Bounds

_MOST_STEPS = 40
_NEARLY = 100.0
_FIRST_DAMPING, _LEAST_DAMPING = 1e-7, 1e-10
_MOST_PLAIN_STEPS = 12
_KEEPS_MATRIX = 0.03


class Newton(Bounds):
    system: System

    def __init__(self, system: System) -> None:
        super().__init__(capacity=256)
        self.system = system

    @kernel
    def rates(self, a: Floats, b: Floats, p: Floats) -> Floats:
        n, rates = self.count, b.copy()
        for i in range(n):
            rates[i] += a[i * n : (i + 1) * n] @ p
        return rates

    @slot
    @kernel
    def sweep(self, a: Floats, b: Floats, p: Floats, sweeps: int) -> tuple[Floats, Floats, float]:
        """The impulses after some sweeps, their rates, and their error."""
        n, p = self.count, p.copy()
        for _ in range(sweeps):
            for i in range(n):
                if self.kind[i] == SINGLE:
                    p[i], _ = self.projected(i, p, b[i] + a[i * n : (i + 1) * n] @ p, 0.0)
                elif self.kind[i] == DISC:
                    second = b[i + 1] + a[(i + 1) * n : (i + 2) * n] @ p
                    p[i], p[i + 1] = self.projected(i, p, b[i] + a[i * n : (i + 1) * n] @ p, second)
        rates = self.rates(a, b, p)
        return p, rates, self.error(0, n, p, rates)

    @kernel
    def add_row(self, row: Floats, a: Floats, i: int, weight: float, damping: float) -> None:
        """row += weight × the derivative of r u_i."""
        n, scale = self.count, weight * self.step[i]
        row += scale * a[i * n : (i + 1) * n]
        row[i] += weight * damping

    @slot
    @kernel
    def correction(self, a: Floats, p: Floats, rates: Floats, damping: float) -> Floats:
        n = self.count
        matrix, right = self.zeros(n * n), self.zeros(n)
        for i in range(n):
            row, normal = matrix[i * n : (i + 1) * n], self.normal[i]
            j = i if self.kind[i] == SINGLE else i + 1 if self.kind[i] == DISC else i - 1
            x = p[i] - self.step[i] * rates[i]
            y = 0.0 if j == i else p[j] - self.step[i] * rates[j]
            size, bound = math.sqrt(x * x + y * y), self.bound(i, p)
            inside = self.floor(i, p) < x < bound if j == i else size < bound
            if inside:  # The rate is to be zero.
                self.add_row(row, a, i, 1.0, damping)
                right[i] = -self.step[i] * rates[i]
                continue
            x, y = x / (size + TINY), y / (size + TINY)
            row[i] += 1.0
            if normal >= 0 and p[normal] - self.step[normal] * rates[normal] > 0.0:
                row[normal] -= self.upper[i] * x
            if j == i:
                right[i] = (
                    bound if p[i] - self.step[i] * rates[i] >= bound else self.floor(i, p)
                ) - p[i]
                continue
            # On the rim: the derivative of R z / |z| is (R / |z|) (1 - ẑ ẑᵀ).
            own, other = bound / (size + TINY) * y * y, -bound / (size + TINY) * x * y
            row[i] -= own
            row[j] -= other
            self.add_row(row, a, i, own, damping)
            self.add_row(row, a, j, other, damping)
            right[i] = bound * x - p[i]
        return self.system.solve_dense(matrix, right)

    @slot
    @kernel
    def solve(self, a: Floats, start: Floats, rates: Floats, tolerance: float) -> Floats:
        """The best impulses found. If the lines cannot all be met, those stay near `start`."""
        n = self.count
        for i in range(n):
            j = i if self.kind[i] == SINGLE else i + 1 if self.kind[i] == DISC else i - 1
            self.step[i] = 1.0 / (max(a[i * n + i], a[j * n + j]) + 1e-30)
        if max_abs(start) > 0.0:
            near, solved = self.follow(a, start, rates, tolerance)
            if solved:
                return near
        return self.search(a, self.rates(a, rates, -start), start, tolerance)

    @kernel
    def miss(self, p: Floats, rates: Floats) -> tuple[Floats, float]:
        """project(p - r u) - p, and its size as a speed."""
        n, miss, squares = self.count, self.blank(self.count), 0.0
        for i in range(n):
            if self.kind[i] != DISC_SECOND:
                last = i + 1 if self.kind[i] == DISC else i
                x, y = self.projected(i, p, rates[i], rates[last])
                miss[last] = y - p[last]
                miss[i] = x - p[i]
            squares += (miss[i] / self.step[i]) ** 2
        return miss, math.sqrt(squares)

    @slot
    @kernel
    def follow(
        self, a: Floats, start: Floats, start_rates: Floats, tolerance: float
    ) -> tuple[Floats, bool]:
        """Plain Newton steps, which suffice from most warm starts. Returns whether they did.

        A matrix is kept for as long as its steps gain much.
        """
        p, rates, before, setbacks = start.copy(), start_rates, math.inf, 0
        for iteration in range(_MOST_PLAIN_STEPS):
            miss, error = self.miss(p, rates)
            if error <= tolerance:
                return self.feasible(p, rates), True
            setbacks += int(not error < 0.5 * before)
            if setbacks > 2 or not error < math.inf:
                break
            if iteration > 0 and error < _KEEPS_MATRIX * before:
                change = self.system.solve_dense_again(miss)
            else:
                change = self.correction(a, p, rates, _FIRST_DAMPING)
            p += change
            rates, before = self.rates(a, rates, change), error
        return p, False

    @kernel
    def feasible(self, p: Floats, rates: Floats) -> Floats:
        """Move p onto its bounds exactly, since an impulse of 0 tells that a point is open."""
        for i in range(self.count):
            if self.kind[i] == SINGLE:
                p[i], _ = self.projected(i, p, rates[i], 0.0)
            elif self.kind[i] == DISC:
                p[i], p[i + 1] = self.projected(i, p, rates[i], rates[i + 1])
        return p

    @slot
    @kernel
    def search(self, a: Floats, b: Floats, start: Floats, tolerance: float) -> Floats:
        """From the better of a warm and a cold start, and if need be from the other."""
        n = self.count
        warm, _, warm_error = self.sweep(a, b, start, 1)
        cold, _, cold_error = self.sweep(a, b, self.zeros(n), 1)
        # After a hit, the last impulses are a far worse start than none.
        is_warm = warm_error < 0.5 * cold_error
        if not is_warm:
            stuck, _, stuck_error = self.sweep(a, b, self.sticking(a, b), 1)
            cold = stuck if stuck_error < cold_error else cold
        first, second = (warm, cold) if is_warm else (cold, warm)
        best, least = self.descend(a, b, first, tolerance)
        if least <= _NEARLY * tolerance:
            return best
        other, error = self.descend(a, b, second, tolerance)
        return other if error < least else best

    @slot
    @kernel
    def sticking(self, a: Floats, b: Floats) -> Floats:
        """The least impulses that stop every line: they share a load evenly among spare points.

        Sweeps would put it on the first, about which a gripped body could then turn.
        """
        n, matrix = self.count, a.copy()
        for i in range(n):
            matrix[i * n + i] *= 1.0 + 1e-8
        return self.system.solve_dense(matrix, -b)

    @slot
    @kernel
    def descend(
        self, a: Floats, b: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, float]:
        n = self.count
        p, rates, error = self.sweep(a, b, start, 1)
        best, least = p.copy(), error
        damping, misses, restarts, mark = _FIRST_DAMPING, 0, 0, self.mark()
        for _ in range(_MOST_STEPS):
            # Redundant lines agree only so far, and then no step gains any more.
            if least <= tolerance or (misses > 0 and least <= _NEARLY * tolerance) or restarts > 2:
                break
            if misses < 4 and error < math.inf:
                trial = p + self.correction(a, p, rates, damping)
                trial, trial_rates, error = self.sweep(a, b, trial, 1)
            else:  # Start again from the best, with more care.
                trial, trial_rates, error = self.sweep(a, b, best, 10)
                damping, misses, restarts = min(1000.0 * damping, 0.1), 0, restarts + 1
            p[0:n], rates[0:n] = trial, trial_rates
            misses += 1
            if error < 0.9 * least:
                restarts = 0 if error < 0.5 * least else restarts
                best[0:n] = p
                least, misses = error, 0
                damping = max(0.2 * damping, _LEAST_DAMPING)
            self.release(mark)
        return best, least
