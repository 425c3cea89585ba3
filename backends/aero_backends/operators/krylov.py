"""Iterative solvers that need only products with their matrix."""

from __future__ import annotations

import math

from aero_core.kernels import TINY, Floats, Record, kernel, slot


class Operator(Record):
    """A linear map, with the two solvers for it."""

    @slot
    def apply(self, x: Floats) -> Floats:
        raise NotImplementedError

    @slot
    @kernel
    def conjugate_gradients(self, right: Floats, tolerance: float, cap: int) -> Floats:
        """For a symmetric map with no negative eigenvalue. `tolerance` is a relative residual."""
        x, residual, direction = self.zeros(len(right)), right.copy(), right.copy()
        size = float(residual @ residual)
        enough, stiffest = tolerance * tolerance * size, 0.0
        mark = self.mark()
        for _ in range(cap):
            if size <= enough:
                break
            image = self.apply(direction)
            curvature = float(direction @ image)
            stiffness = curvature / (float(direction @ direction) + TINY)
            stiffest = max(stiffest, stiffness)
            if stiffness <= 1e-10 * stiffest:
                break  # What is left lies along redundant rows, and no multiplier removes it.
            x += size / curvature * direction
            residual -= size / curvature * image
            before, size = size, float(residual @ residual)
            direction *= size / before
            direction += residual
            self.release(mark)
        return x

    @slot
    @kernel
    def gmres(self, right: Floats, tolerance: float, cap: int) -> Floats:
        """For any regular map: the x of least residual in the Krylov space."""
        n, size = len(right), math.sqrt(float(right @ right))
        basis, triangle = self.zeros((cap + 1) * n), self.zeros(cap * (cap + 1))
        cosines, sines, rotated = self.zeros(cap), self.zeros(cap), self.zeros(cap + 1)
        basis[0:n] = right / (size + TINY)
        rotated[0] = size
        used, mark = 0, self.mark()
        while used < cap and abs(rotated[used]) > tolerance * size:
            column = triangle[used * (cap + 1) : (used + 1) * (cap + 1)]
            image = self.apply(basis[used * n : (used + 1) * n])
            for i in range(used + 1):
                column[i] = image @ basis[i * n : (i + 1) * n]
                image -= column[i] * basis[i * n : (i + 1) * n]
            below = math.sqrt(float(image @ image))
            basis[(used + 1) * n : (used + 2) * n] = image / (below + TINY)
            for i in range(used):  # Givens rotations keep the Hessenberg matrix triangular.
                upper = cosines[i] * column[i] + sines[i] * column[i + 1]
                column[i + 1] = cosines[i] * column[i + 1] - sines[i] * column[i]
                column[i] = upper
            pivot = math.sqrt(column[used] * column[used] + below * below) + TINY
            cosines[used], sines[used] = column[used] / pivot, below / pivot
            column[used] = pivot
            rotated[used + 1] = -sines[used] * rotated[used]
            rotated[used] *= cosines[used]
            used += 1
            self.release(mark)
        x = self.zeros(n)
        for j in range(used - 1, -1, -1):
            weight = rotated[j] / triangle[j * (cap + 1) + j]
            for i in range(j):
                rotated[i] -= weight * triangle[j * (cap + 1) + i]
            x += weight * basis[j * n : (j + 1) * n]
        return x
