"""Draws on viser. All things of one geometry and transparency are one batch, so one draw call.

The picture has its own axes: z is up, the stage is at the origin, and it always has the same size.
So shadows, zooming and single precision work alike for a watch and for a bridge.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aero_core import Geometry, Scene
from aero_core.kernels import Floats, Ints
from aero_formats.drawing.frames import UNIT_Z, Frames, composed, inverted, turned
from aero_formats.drawing.looks import Look, linear
from aero_formats.drawing.props import Drawing, Placement
from aero_formats.drawing.stage import FIELD_OF_VIEW, Stage
from aero_formats.drawing.surfaces import SQUARE, is_sheet, surface_of

if TYPE_CHECKING:
    import viser

_RADIUS = 1.5
_FARTHEST = 1e9
_CROWD = 200
"""A batch of more things than this gets coarser triangles."""


class _Key(NamedTuple):
    layer: str
    geometry: Geometry
    transparency: float
    moves: bool
    is_plane: bool = False


class Picture:
    """`layers` holds the nodes `bodies`, `joints` and `links`, which can be hidden."""

    def __init__(
        self, server: viser.ViserServer, scene: Scene, drawing: Drawing, stage: Stage, first: Frames
    ) -> None:
        self._api = server.scene
        self._drawing = drawing
        self._stage = stage
        self._centre, self._back = stage.centre, inverted(stage.turn)
        self.zoom = _RADIUS / stage.radius
        self._squares = stage.squares()
        self._root = self._api.add_frame("/scene", show_axes=False)
        self.layers = {
            name: self._api.add_frame(f"/scene/{name}", show_axes=False)
            for name in ("bodies", "joints", "links")
        }
        self._moving: list[tuple[viser.BatchedMeshHandle, Ints]] = []
        self._add_batches(scene, first)
        self._add_lights()
        camera = server.initial_camera
        camera.fov, camera.up = FIELD_OF_VIEW, UNIT_Z
        camera.position, camera.look_at = self.viewpoint()

    def viewpoint(self) -> tuple[Floats, Floats]:
        """Where the camera is to stand and to look, to see all of the stage."""
        camera = self._stage.camera()
        return self.point(camera.position), self.point(camera.target)

    def point(self, world: Floats) -> Floats:
        return np.clip(self.zoom * self.direction(world - self._centre), -_FARTHEST, _FARTHEST)

    def direction(self, world: Floats) -> Floats:
        return turned(self._back, world)

    def show(self, bodies: Frames, followed: int | None = None) -> None:
        """To follow a body, the scene moves and the camera stays, so the user can still orbit."""
        (position, orientation), scale = self._placed(bodies)
        for batch, members in self._moving:
            batch.batched_positions = position[members].astype(np.float32)
            batch.batched_wxyzs = orientation[members].astype(np.float32)
            batch.batched_scales = scale[members].astype(np.float32)
        self._root.position = (
            np.zeros(3) if followed is None else -self.point(bodies.position[followed])
        )

    def _placed(self, bodies: Frames) -> Placement:
        """The props and then the links."""
        props, links = self._drawing.place_props(bodies), self._drawing.place_links(bodies)
        rows = np.vstack([np.hstack([p.frames.packed(), p.scale]) for p in (props, links)])
        for index, (frame, edge) in self._squares.items():
            square = bodies.rows(self._drawing.props[index].row).carrying(frame)
            rows[index] = *square.packed(), edge, edge, edge
        frames = Frames(self.point(rows[:, :3]), composed(self._back, rows[:, 3:7]))
        return Placement(frames, np.minimum(self.zoom * rows[:, 7:], _FARTHEST))

    def _add_batches(self, scene: Scene, first: Frames) -> None:
        drawing, placed = self._drawing, self._placed(first)
        groups: dict[_Key, list[int]] = defaultdict(list)
        for index, prop in enumerate(drawing.props):
            moves, is_plane = scene.bodies[prop.row].motion != "fixed", prop.kind == "plane"
            if is_plane and not moves and _is_floor(placed.frames.orientation[index]):
                self._add_floor(index, placed.frames.rows(index), prop.look)
                continue
            layer = "joints" if prop.kind == "joint" else "bodies"
            geometry = SQUARE if is_plane else prop.geometry
            groups[_Key(layer, geometry, prop.look.transparency, moves, is_plane)].append(index)
        for index, link in enumerate(drawing.links, len(drawing.props)):
            groups[_Key("links", link.geometry, 0.0, True)].append(index)
        looks = [prop.look for prop in drawing.props] + [link.look for link in drawing.links]
        # viser takes the colours of a batch as linear.
        colours = (255 * linear([look.colour for look in looks])).round().astype(np.uint8)
        for number, (key, members) in enumerate(groups.items()):
            self._add_batch(f"/scene/{key.layer}/{number}", key, np.array(members), placed, colours)

    def _add_batch(self, name: str, key: _Key, members: Ints, placed: Placement, rgb: Any) -> None:
        vertices, _, faces = surface_of(key.geometry, 32 if len(members) <= _CROWD else 16)
        if not len(faces):
            return
        batch = self._api.add_batched_meshes_simple(
            name,
            vertices,
            faces,
            placed.frames.orientation[members],
            placed.frames.position[members],
            batched_scales=placed.scale[members],
            batched_colors=rgb[members],
            lod="off",
            opacity=1 - key.transparency if key.transparency else None,
            # A wall is not drawn from behind, where it would hide the scene.
            side="double" if is_sheet(key.geometry) and not key.is_plane else "front",
            cast_shadow=not (key.is_plane or key.transparency),
        )
        if key.moves:
            self._moving.append((batch, members))

    def _add_floor(self, index: int, frame: Frames, look: Look) -> None:
        """Endless, and ruled in a power of ten of metres."""
        cell = self.zoom * 10.0 ** math.floor(math.log10(self._stage.radius))
        colour = np.multiply(look.colour, 255)
        self._api.add_grid(
            f"/scene/bodies/floor {index}",
            cell_size=cell,
            section_size=10 * cell,
            cell_color=(0.88 * colour).astype(np.uint8),
            section_color=(0.75 * colour).astype(np.uint8),
            plane_color=colour.astype(np.uint8),
            plane_opacity=1 - look.transparency,
            shadow_opacity=0.25,
            infinite_grid=True,
            fade_distance=40 * _RADIUS,
            position=frame.position,
            wxyz=frame.orientation,
        )

    def _add_lights(self) -> None:
        """A sun over the camera's left shoulder, and the sky."""
        eye, target = self.viewpoint()
        back = (eye - target) / np.linalg.norm(eye - target)
        x, y, z = (UNIT_Z + 0.45 * back - 0.6 * np.cross(UNIT_Z, back)).tolist()
        self._api.configure_default_lights(enabled=False)
        self._api.configure_environment_map(None)
        self._api.add_light_directional("/sun", intensity=2.2, cast_shadow=True, position=(x, y, z))
        self._api.add_light_hemisphere(
            "/sky", ground_color=(150, 150, 150), intensity=1.6, position=UNIT_Z
        )


def _is_floor(orientation: Floats) -> bool:
    return bool(turned(orientation, UNIT_Z)[2] > 0.5)
