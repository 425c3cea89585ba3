"""The reference backend: numpy alone, with a dense matrix for each mechanism."""

from __future__ import annotations

from collections.abc import Mapping

from aero_backends.numpy.dense import DenseMultipliers
from aero_backends.operators.backend import OperatorBackend
from aero_core.hooks import hookimpl


class NumpyBackend(OperatorBackend):
    multipliers = DenseMultipliers


@hookimpl
def aero_backends() -> Mapping[str, object]:
    return {"numpy": NumpyBackend}
