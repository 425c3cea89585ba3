"""The explicit Euler method. Order 1."""

from collections.abc import Mapping

from aero_core.hooks import hookimpl
from aero_core.plugin import RungeKutta

EULER = RungeKutta(a=[], b=[1], order=1)


@hookimpl
def aero_integrators() -> Mapping[str, object]:
    return {"euler": EULER}
