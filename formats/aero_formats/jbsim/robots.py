"""`robots.txt`: which model a robot has, and how its wheels drive it."""

from __future__ import annotations

import re
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import Any

import attrs

from aero_core import Body, FileError, Force, InputError, Joint, Scene
from aero_core.errors import choices
from aero_core.formats import Report
from aero_formats.jbsim import regions
from aero_formats.jbsim.models import read_model
from aero_formats.jbsim.options import Extrusion
from aero_formats.jbsim.properties import Entry, read_properties

KEY = "jbsim"
LAG = 0.02
"""The time in which a driven robot takes up its wheels' speed, s."""

_MAP = re.compile(r"gc|none|motor\s*[0-9]+\s*,\s*[0-9]+")
_Robot = dict[str, Entry]


def _robots(entries: dict[str, Entry]) -> dict[str, _Robot]:
    robots: dict[str, _Robot] = defaultdict(dict)
    for key, entry in entries.items():
        name, _, field = key.rpartition(".")
        if name:
            robots[name][field] = entry
        elif key != "enable":
            raise entry.error(f"expected enable or a key such as NAME.model, found {key[:60]!r}")
    # On its own, `create.radius` is no robot: it serves all that have the map gc.
    return {name: r for name, r in robots.items() if (name, *r) != ("create", "radius")}


def _chosen(path: Path, enable: Entry | None, robots: dict[str, _Robot], report: Report) -> str:
    name = enable.words()[0] if enable else next(iter(robots), "")
    if name not in robots:
        cause = f"expected a robot, found {name[:60]!r}; {choices(name, robots)}"
        raise enable.error(cause) if enable else FileError(path, cause, 1)
    if len(robots) > 1:
        report.notice(f"read the robot {name!r}; the option robot chooses another")
    return name


def _positive(entry: Entry) -> Fraction:
    if (value := entry.number(entry.text)) < Fraction(1, 10**9):
        raise entry.error(f"expected a number above 0, found {entry.text[:60]}")
    return value


def _wheels(name: str, robot: _Robot, create_radius: Entry | None) -> dict[str, float]:
    """Half the track in mm, and mm/s for a unit of speed. It is empty for a static robot."""
    if not (drive := robot.get("map")):
        stated = [field for field in ("radius", "factor") if field in robot]
        return {field: float(_positive(robot[field])) for field in stated}
    if not _MAP.fullmatch(drive.text):
        raise drive.error(f"expected gc, none or motorL,R, found {drive.text[:60]!r}")
    if drive.text == "none":
        return {}
    if drive.text == "gc":
        if not create_radius:
            raise drive.error("the map gc needs create.radius")
        return {"radius": float(_positive(create_radius)), "factor": 1.0}
    for field in sorted({"radius", "factor"} - robot.keys()):
        raise drive.error(f"a map of motors needs {name}.{field}")
    return {field: float(_positive(robot[field])) for field in ("radius", "factor")}


def _model_file(entry: Entry) -> Path:
    """Only ever a file in the folder `models`. Where the case differs, Windows would find it."""
    folders = [path for path in entry.path.parent.iterdir() if path.name.lower() == "models"]
    files = [path for folder in sorted(folders) if folder.is_dir() for path in folder.iterdir()]
    wanted = f"{entry.text}.txt"
    matching = [path for path in sorted(files) if path.name.lower() == wanted.lower()]
    if not matching:
        known = choices(entry.text, (path.stem for path in files))
        raise entry.error(f"no model {wanted[:60]!r} in {entry.path.parent / 'models'}; {known}")
    return min(matching, key=lambda path: path.name != wanted)


def _body(name: str, robot: _Robot, extrusion: Extrusion, report: Report) -> Body:
    if "model" in robot:
        return read_model(_model_file(robot["model"]), "base", extrusion, report)
    if "radius" not in robot:
        raise next(iter(robot.values())).error(f"the robot {name!r} needs {name}.model")
    report.lose(name, "no collision model", "read as a disc of its radius")
    radius = _positive(robot["radius"]) / 1000
    disc = regions.ellipse(-radius, -radius, 2 * radius, 2 * radius, extrusion.segments)
    return extrusion.body(name, disc)


def read_robot(path: Path, name: str | None, extrusion: Extrusion, report: Report) -> Body:
    """Its entries are kept in the body's extras."""
    entries = read_properties(path)
    robots = _robots(entries)
    if name is None:
        name = _chosen(path, entries.get("enable"), robots, report)
    elif name not in robots:
        raise FileError(path, f"has no robot {name!r}; {choices(name, robots)}")
    robot = robots[name]
    data: dict[str, Any] = {field: entry.text for field, entry in robot.items()}
    data |= _wheels(name, robot, entries.get("create.radius"))
    return attrs.evolve(_body(name, robot, extrusion, report), name=name, extras={KEY: data})


def driven(body: Body, left: float, right: float) -> Scene:
    """The robot on a planar joint, with forces that draw it to the speeds of its wheels.

    At the centre of turn, F = m (v* - v) / LAG and T = I (ω* - ω) / LAG, where
    v* = (left + right) / 2 forward and ω* = (right - left) / track.
    """
    data = body.extras[KEY]
    if data.get("map") == "none" or not {"radius", "factor"} <= data.keys() or not body.mass:
        raise InputError(f"the robot {body.name!r} has no wheels to take speeds")
    speed = data["factor"] / 1000 * (left + right) / 2
    spin = data["factor"] * (right - left) / (2 * data["radius"])
    linear, angular = body.mass / LAG, body.inertia[2][2] / LAG
    push = {"force": (linear * speed, 0, 0), "torque": (0, 0, angular * spin)}
    return Scene(
        [body],
        [Joint.at("floor", "planar", None, body, body.position, (0, 0, 1))],
        [
            Force("wheels", "local", [body.name], push),
            Force("grip", "viscous", [body.name], {"linear": linear, "angular": angular}),
        ],
    )
