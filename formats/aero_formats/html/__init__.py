"""A scene or a run in the browser, on viser: as one page that plays offline, or served live.

`picture` draws for both. `page` writes the file. `live` is the viewer of `aero view`, which plays
the `films` that it computes or the `recordings` that it reads.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from aero_core import Scene, Trajectory
from aero_core.formats import Format, Report, RunWriter
from aero_core.hooks import hookimpl, require
from aero_formats.drawing.losses import report_physics
from aero_formats.html.films import Projectionist
from aero_formats.html.live import Viewer
from aero_formats.html.page import Page
from aero_formats.html.recordings import read_run
from aero_formats.html.server import loopback_server


class Html(Format):
    """One web page that shows a scene, or plays a run, with no server and no network."""

    holds = ("primitives", "capsules", "ellipsoids", "planes", "meshes", "prisms", "colours")

    def write(
        self, scene: Scene, stream: BinaryIO, path: Path, report: Report, *, up: str | None = None
    ) -> None:
        page = Page(scene, stream, path, report, up)
        report_physics(scene, page.drawing, report)
        page.finish()

    def start_run(
        self,
        scene: Scene,
        stream: BinaryIO,
        path: Path,
        report: Report,
        *,
        up: str | None = None,
        follow: str | None = None,
        speed: float = 1.0,
    ) -> RunWriter:
        """Start a page.

        Args:
            up: The axis that is up in the picture. By default gravity tells.
            follow: The name of a body that the camera stays with.
            speed: Simulated seconds for each second of playing.
        """
        return Page(scene, stream, path, report, up, follow, speed)

    def read_run(self, path: Path, scene: Scene) -> Trajectory:
        """For `aero view`: the run of `scene` in a `.seq`, `.npz` or `.csv` file."""
        require("viser", "view", load=False)
        return read_run(path, scene)

    def serve(
        self,
        content: Scene | Trajectory,
        plan: Mapping[str, Any],
        *,
        port: int,
        up: str | None,
        follow: str | None,
        announce: Callable[[str], None],
    ) -> None:
        """For `aero view`: play until Ctrl-C, after giving the address to `announce`.

        `plan` holds the `duration` and the `sample` of a run, and the keywords of `Simulation`.
        """
        require("viser", "view", load=False)
        with Projectionist(content, plan, up, follow) as source, loopback_server(port) as server:
            viewer = Viewer(server, source)
            announce(f"http://{server.get_host()}:{server.get_port()}")
            viewer.play()


@hookimpl
def aero_formats() -> dict[str, type[Format]]:
    return {"html": Html}
