"""Describe a scene: its bodies with their mass properties, joints and forces."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np

import aero_core as aero
from aero_core.hooks import hookimpl
from aero_core.kernels import Quat, matrix_of
from aero_plugins.commands import arguments
from aero_plugins.commands.output import keeping_stdout_clean, print_json, print_table


def info(
    path: arguments.SceneFile,
    tables: arguments.Tables = None,
    format: arguments.From = None,
    materials: arguments.Materials = None,
    config: arguments.Config = None,
    state: arguments.StateIndex = None,
    options: arguments.ReaderOptions = None,
    as_json: arguments.AsJson = False,
) -> None:
    """Describe a scene. Centres of mass and inertias are in world axes, and units are SI."""
    with keeping_stdout_clean():
        scene = arguments.read_scene(
            path, format, options, tables=tables, materials=materials, config=config, state=state
        )
    (print_json if as_json else _print_text)(_describe(scene))


def _describe(scene: aero.Scene) -> dict[str, Any]:
    return {
        "time": scene.time,
        "gravity": scene.gravity,
        "settings": attrs.asdict(scene.settings, filter=lambda _, value: value is not None),
        "bodies": [_describe_body(body) for body in scene.bodies],
        "joints": [
            {"name": joint.name, "type": joint.type, "parent": joint.parent, "child": joint.child}
            for joint in scene.joints
        ],
        "forces": [
            {"name": force.name, "law": str(force.law), "bodies": force.bodies}
            for force in scene.forces
        ],
    }


def _describe_body(body: aero.Body) -> dict[str, Any]:
    turn = np.reshape(matrix_of(Quat(*body.orientation)).parts(), (3, 3)).T
    inertia = turn @ body.inertia @ turn.T
    return {
        "name": body.name,
        "motion": body.motion,
        "shapes": [type(shape.geometry).__name__.lower() for shape in body.shapes],
        "mass": body.mass,
        "volume": body.volume,
        "com": body.pose.apply(body.com),
        "inertia": (inertia / 2 + inertia.T / 2).tolist(),  # Symmetric to the last bit.
    }


def _print_text(scene: dict[str, Any]) -> None:
    facts = {
        "time": f"{scene['time']:g} s",
        "gravity": f"{_numbers(scene['gravity'])} m/s^2",
        **{part: len(scene[part]) for part in ("bodies", "joints", "forces")},
        **scene["settings"],
    }
    print_table([(name, str(value)) for name, value in facts.items()])
    _print_section(
        ("body", "motion", "shapes", "mass/kg", "volume/m^3", "com/m", "Ixx Iyy Izz/(kg m^2)"),
        [_body_row(body) for body in scene["bodies"]],
    )
    _print_section(
        ("joint", "type", "parent", "child"),
        [[value or "(ground)" for value in joint.values()] for joint in scene["joints"]],
    )
    _print_section(
        ("force", "law", "bodies"),
        [
            (force["name"], force["law"], ", ".join(name or "(ground)" for name in force["bodies"]))
            for force in scene["forces"]
        ],
    )


def _body_row(body: dict[str, Any]) -> list[str]:
    shapes = body["shapes"]
    numbers = [body["mass"]], [body["volume"]], body["com"], np.diag(body["inertia"])
    return [
        body["name"],
        body["motion"],
        shapes[0] if len(shapes) == 1 else str(len(shapes)),
        *map(_numbers, numbers),
    ]


def _print_section(header: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        print()
        print_table([header, *rows])


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:z.6g}" for value in values)


@hookimpl
def aero_commands() -> dict[str, Callable[..., object]]:
    return {"info": info}
