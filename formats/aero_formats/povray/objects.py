"""Bodies and links as POV-Ray objects. Identifiers are numbered; names appear only in comments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from aero_core import Box, Capsule, Cylinder, Geometry, HollowSphere, Scene, Sphere
from aero_core.kernels import Floats
from aero_formats.drawing.frames import UNIT_Z, Frames, turned
from aero_formats.drawing.looks import Look
from aero_formats.drawing.props import Drawing, Link, Prop
from aero_formats.drawing.stage import Stage
from aero_formats.drawing.surfaces import surface_of
from aero_formats.povray.text import comment, number, vector

_USUAL_ROUGHNESS = 0.05


class Objects:
    def __init__(self, scene: Scene, drawing: Drawing) -> None:
        self._names = [body.name for body in scene.bodies]
        self._drawing = drawing
        things: list[Prop | Link] = [*drawing.props, *drawing.links]
        self._looks = {k: i for i, k in enumerate(dict.fromkeys(t.look for t in things))}
        self._shapes = {g: i for i, g in enumerate(dict.fromkeys(t.geometry for t in things))}

    def declarations(self, stage: Stage) -> Iterator[str]:
        for look, index in self._looks.items():
            yield f"#declare Look{index} = {_texture(look)}"
        for geometry, index in self._shapes.items():
            yield f"#declare Shape{index} = {_solid(geometry)}"
        parts = self._parts(stage)
        for row, name in enumerate(self._names):
            holder = "union" if len(parts[row]) > 1 else "object"
            yield f"\n{comment(name)}\n#declare Body{row} = {holder} {{"
            yield from (f"  {part}" for part in parts[row])
            yield "}"
        for index, link in enumerate(self._drawing.links):
            yield f"\n{comment(link.name)}"
            yield f"#declare Link{index} = {self._object(link.geometry, link.look)}"
        yield ""

    def placements(self, bodies: Frames) -> str:
        """Every body and link, where it is at one instant."""
        own = _matrices(bodies, np.ones(3))[:-1]
        links = _matrices(*self._drawing.place_links(bodies))
        return "\n".join(
            f"object {{ {kind}{index} {matrix} }}"
            for kind, matrices in (("Body", own), ("Link", links))
            for index, matrix in enumerate(matrices)
        )

    def _parts(self, stage: Stage) -> dict[int, list[str]]:
        drawing, parts = self._drawing, defaultdict(list)
        world, eye = drawing.place_props(drawing.start).frames, stage.camera().position
        for index, matrix in enumerate(_matrices(drawing.poses, drawing.scales)):
            prop = drawing.props[index]
            if prop.kind == "plane":
                # Seen from behind, a wall would hide all; and no plane may keep the lamp out.
                normal = turned(world.orientation[index], UNIT_Z)
                hidden = normal @ (eye - world.position[index]) < 0
                matrix += " no_shadow no_image no_reflection" if hidden else " no_shadow"
            parts[prop.row].append(self._object(prop.geometry, prop.look, f"{matrix} "))
        return parts

    def _object(self, geometry: Geometry, look: Look, more: str = "") -> str:
        shape, texture = self._shapes[geometry], self._looks[look]
        return f"object {{ Shape{shape} texture {{ Look{texture} }} {more}}}"


def _matrices(frames: Frames, scale: Floats) -> list[str]:
    """POV-Ray lists the images of x, y and z, and then that of the origin."""
    axes = turned(frames.orientation[:, None], np.eye(3)).round(15) * scale[..., None]
    rows = np.hstack([axes.reshape(-1, 9), frames.position]).tolist()
    return [f"matrix {vector(row)}" for row in rows]


def _texture(look: Look) -> str:
    pigment = f"srgb {vector(look.colour)} transmit {number(look.transparency)}"
    shine = 0.5 * (1 - look.roughness) ** 2 if look.roughness else 0.15
    matte = 1 - look.reflection  # What is mirrored is not also scattered.
    finish = f"ambient {0.15 * matte:.3g} diffuse {0.75 * matte:.3g} specular {shine:.3g}"
    finish += f" roughness {number(look.roughness or _USUAL_ROUGHNESS)}"
    finish += f" reflection {number(look.reflection)}"
    return f"texture {{ pigment {{ {pigment} }} finish {{ {finish} }} }}"


def _solid(geometry: Geometry) -> str:
    match geometry:
        case Sphere(radius):
            return f"sphere {{ 0, {number(radius)} }}"
        case HollowSphere(radius):
            return f"sphere {{ 0, {number(radius)} hollow no_shadow }}"
        case Box(size):
            corner = vector(edge / 2 for edge in size)
            return f"box {{ -{corner}, {corner} }}"
        case Cylinder(radius, height):
            end = vector((0, 0, height / 2))
            return f"cylinder {{ -{end}, {end}, {number(radius)} }}"
        case Capsule(radius, height) if height < 1e-6 * radius:  # POV-Ray refuses a flat cylinder.
            return _solid(Sphere(radius))
        case Capsule(radius, height) if radius > 0:
            end = vector((0, 0, height / 2))
            caps = " ".join(f"sphere {{ {sign}{end}, {number(radius)} }}" for sign in ("-", ""))
            return f"merge {{ {_solid(Cylinder(radius, height))} {caps} }}"
    return "plane { z, 0 hollow }" if geometry.bounding_radius == np.inf else _mesh(geometry)


def _mesh(geometry: Geometry) -> str:
    surface = surface_of(geometry)
    if not len(surface.faces):
        return "sphere { 0, 0 }"
    lists = (
        f"  {name} {{ {len(rows)},\n" + ",\n".join(map(vector, rows.tolist())) + "\n  }\n"
        for name, rows in zip(
            ("vertex_vectors", "normal_vectors", "face_indices"), surface, strict=True
        )
    )
    return "mesh2 {\n" + "".join(lists) + "}"
