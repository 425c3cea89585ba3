"""Dense LU factorisation with row pivoting, as a kernel."""

from __future__ import annotations

from aero_backends.operators.algebra import Dense
from aero_core.kernels import Floats, Table, kernel


class Scratch(Table):
    values: Floats


class DenseLU(Dense):
    factors: Scratch
    pivots: Scratch

    def __init__(self) -> None:
        self.factors = Scratch(capacity=1 << 14)
        self.pivots = Scratch(capacity=1 << 10)

    @kernel
    def factor(self, matrix: Floats, size: int) -> None:
        self.factors.reserve(len(matrix))
        self.factors.values[0 : len(matrix)] = matrix
        self.pivots.reserve(size)
        a = self.factors.values
        for k in range(size):
            pivot = k
            for i in range(k + 1, size):
                if abs(a[i * size + k]) > abs(a[pivot * size + k]):
                    pivot = i
            self.pivots.values[k] = pivot
            top = a[k * size : (k + 1) * size]
            if pivot != k:
                for j in range(size):
                    top[j], a[pivot * size + j] = a[pivot * size + j], top[j]
            for i in range(k + 1, size):
                row = a[i * size : (i + 1) * size]
                if row[k] != 0.0:
                    multiple = row[k] / top[k]
                    row[k] = multiple
                    for j in range(k + 1, size):
                        row[j] -= multiple * top[j]

    @kernel
    def substitute(self, right: Floats) -> Floats:
        a, x, size = self.factors.values, right.copy(), len(right)
        for k in range(size):
            pivot = int(self.pivots.values[k])
            x[k], x[pivot] = x[pivot], x[k]
            x[k] -= a[k * size : k * size + k] @ x[0:k]
        for k in range(size - 1, -1, -1):
            x[k] -= a[k * size + k + 1 : (k + 1) * size] @ x[k + 1 : size]
            x[k] /= a[k * size + k]
        return x
