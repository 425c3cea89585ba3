"""Joins the compiler to the shared operators and to this backend's linear algebra."""

from __future__ import annotations

from aero_backends.numba import cache
from aero_backends.numba.cholesky import BlockCholesky
from aero_backends.numba.lu import DenseLU
from aero_backends.numba.native import AnyRecord, adopt, python_slots
from aero_backends.operators.backend import OperatorBackend
from aero_core.kernels import Record


class NumbaBackend(OperatorBackend):
    compiles = True
    dense = DenseLU
    multipliers = BlockCholesky

    def prepare(self, record: AnyRecord, beside: Record | None = None) -> AnyRecord:
        return adopt(record, vars(beside)["native_memory"].arena if beside else None)

    def python_parts(self, record: Record) -> list[str]:
        return python_slots(record)

    def compile_seconds(self) -> float:
        return cache.compile_seconds
