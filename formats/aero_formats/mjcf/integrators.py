"""Between MuJoCo's integrators and aero's.

All of MuJoCo's but RK4 are implicit in damping, so models with them often have more of it than
an explicit method can take at their step.
"""

from __future__ import annotations

from aero_core import Scene
from aero_formats.mjcf.names import words

KNOWN = ("Euler", "RK4", "implicit", "implicitfast")
EQUIVALENTS = {"rk4": "RK4", "symplectic-euler": "Euler", "generalized-alpha": "implicitfast"}
SOLVER_OPTIONS = words(
    "cone jacobian solver iterations tolerance impratio ls_iterations ls_tolerance "
    "noslip_iterations noslip_tolerance"
)

_DEFAULT_DT = 1e-3


def _is_damped(scene: Scene) -> bool:
    axes = [axis for joint in scene.joints for axis in joint.axes]
    axes += [coupling.axis for coupling in scene.couplings if coupling.axis]
    return any(axis.damping or axis.drive for axis in axes)


def read(integrator: str, scene: Scene) -> str | None:
    if integrator == "RK4":
        return "rk4"
    return "generalized-alpha" if _is_damped(scene) else None


def written(scene: Scene) -> tuple[str, float]:
    """MuJoCo's integrator and step."""
    nearest = "implicitfast" if _is_damped(scene) else "RK4"
    return EQUIVALENTS.get(
        str(scene.settings.integrator), nearest
    ), scene.settings.dt or _DEFAULT_DT
