"""The classical Runge-Kutta method (Kutta, 1901). Order 4."""

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.plugin import RungeKutta

RK4 = RungeKutta(a=[[1 / 2], [0, 1 / 2], [0, 0, 1]], b=[1 / 6, 1 / 3, 1 / 3, 1 / 6], order=4)


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"rk4": RK4}
