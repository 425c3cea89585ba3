"""Fits forces to AERO's springs, dampers, force records, drag and random gravity."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import attrs

from aero_core import Body, Force, Scene
from aero_core.errors import InputError
from aero_core.kernels import Vec3, cross, perpendicular, unit
from aero_formats.aero.configuration import DRAG_SHAPES
from aero_formats.aero.fitting.ledger import Ledger
from aero_formats.aero.records import ORIGIN
from aero_formats.aero.state import LARGEST_SEED

AIR_DENSITY = 1.204
# For each law: how many bodies it takes, and its parameters with their defaults.
_LAWS: dict[str, tuple[int, dict[str, Any]]] = {
    "spring": (2, {"length": 0.0, "stiffness": 0.0, "damping": 0.0}),
    "damper": (2, {"damping": 0.0}),
    "constant": (1, {"force": ORIGIN, "torque": ORIGIN}),
    "local": (1, {"force": ORIGIN, "torque": ORIGIN}),
    "guided": (2, {"force": 0.0}),
    "pull": (2, {"force": 0.0}),
    "drag": (0, {"sphere": 0.47, "box": 1.05, "cylinder": 0.82, "density": AIR_DENSITY}),
    "random-gravity": (0, {"percent": 0.0, "seed": 0}),
}
_TIMED = ("constant", "local", "guided", "pull")


def fit_forces(scene: Scene, ledger: Ledger) -> list[Force]:
    """Forces of AERO's kinds, still under the names of the scene's forces and bodies."""
    bodies: dict[str | None, Body] = {body.name: body for body in scene.bodies}
    forces: list[Force] = []
    configured = set()
    for force in scene.forces:
        law = force.law if isinstance(force.law, str) else force.law.__name__
        if reason := _obstacle(force) or (law in configured and "a second one"):
            ledger.lose(force.name, f"force law {law!r}", f"dropped: AERO cannot hold {reason}")
            continue
        if not force.bodies:
            configured.add(law)
        forces += _equivalents(_completed(force, ledger), bodies, ledger)
    return forces


def _obstacle(force: Force) -> str:
    if not isinstance(force.law, str) or force.law not in _LAWS:
        return "that law"
    count, defaults = _LAWS[force.law]
    if len(force.bodies) != count or (force.law not in _TIMED and len(set(force.bodies)) != count):
        return "it on these bodies"
    if force.law in ("constant", "local") and force.bodies[0] is None:
        return "it on the ground"
    for name, value in force.parameters.items():
        if force.law not in _TIMED and name in defaults and isinstance(value, int | float):
            if name == "seed" and abs(value) > LARGEST_SEED:
                return "so large a seed"
            if name != "seed" and value < 0:
                return f"a negative {name}"
    return ""


def _completed(force: Force, ledger: Ledger) -> Force:
    """The force with all of its law's parameters and no others."""
    defaults = _LAWS[str(force.law)][1]
    times = "start stop" if force.law in _TIMED else ""
    ledger.unheld(force.name, force, f"name law bodies parameters points {times}")
    for name, value in force.parameters.items():
        if name not in defaults:
            ledger.lose(force.name, f"parameter {name!r}", "dropped")
        elif not _is_like(value, defaults[name]):
            raise InputError(f"force {force.name!r} cannot take {value!r} as its {name}")
    parameters = {name: force.parameters.get(name, value) for name, value in defaults.items()}
    return attrs.evolve(force, parameters=parameters)


def _is_like(value: Any, default: Any) -> bool:
    if isinstance(default, tuple):
        return isinstance(value, tuple) and [_is_like(part, 0.0) for part in value] == [True] * 3
    return isinstance(value, int | float) and (isinstance(default, float) or value == int(value))


def _equivalents(force: Force, bodies: dict[str | None, Body], ledger: Ledger) -> Iterator[Force]:
    values = force.parameters
    if force.law == "pull":
        ledger.equivalent(force.name, "a pull is written as two guided forces")
        yield attrs.evolve(
            force, law="guided", bodies=force.bodies[::-1], points=force.points[::-1]
        )
        force = attrs.evolve(force, law="guided")
    elif force.law == "drag":  # Drag goes with the product of density and cw.
        scale = values["density"] / AIR_DENSITY
        force = attrs.evolve(force, parameters={s: values[s] * scale for s in DRAG_SHAPES})
    elif force.law == "random-gravity":
        force = attrs.evolve(force, parameters={**values, "seed": int(values["seed"])})
    if not force.bodies:
        ledger.renamed([force.name], [str(force.law)])
        force = attrs.evolve(force, name=str(force.law))
    has_torque = any(values.get("torque", ()))
    if not has_torque or any(values["force"]):
        yield force
    if has_torque:
        yield from _couple(force, bodies[force.bodies[0]], ledger)
    if force.law == "spring" and values["damping"]:
        ledger.equivalent(force.name, "a damped spring is written as a spring and a damper")
        yield attrs.evolve(force, law="damper")


def _couple(force: Force, body: Body, ledger: Ledger) -> Iterator[Force]:
    """Two opposite forces in body axes, 1 m apart."""
    torque = Vec3(*force.parameters["torque"])
    if force.law == "constant":
        ledger.lose(force.name, "a torque in world axes", "written as one that turns with the body")
        torque = Vec3(*body.pose.inverse().turn(torque.parts()))
    else:
        ledger.equivalent(force.name, "a torque is written as two opposite forces")
    arm = perpendicular(unit(torque))
    for sign in 1, -1:
        yield attrs.evolve(
            force,
            law="local",
            parameters={"force": (cross(torque, arm) * sign).parts()},
            points=[(Vec3(*body.com) + arm * (sign / 2)).parts()],
        )
