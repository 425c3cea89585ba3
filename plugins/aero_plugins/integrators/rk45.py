"""The 5(4) pair of Dormand and Prince (1980). Order 5, adaptive."""

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.plugin import RungeKutta

_WEIGHTS = [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84]

RK45 = RungeKutta(
    a=[
        [1 / 5],
        [3 / 40, 9 / 40],
        [44 / 45, -56 / 15, 32 / 9],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
        _WEIGHTS,
    ],
    b=[*_WEIGHTS, 0],
    order=5,
    embedded=[5179 / 57600, 0, 7571 / 16695, 393 / 640, -92097 / 339200, 187 / 2100, 1 / 40],
)


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"rk45": RK45}
