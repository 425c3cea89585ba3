"""The live viewer: its controls, and the loop that plays."""

from __future__ import annotations

import html
import math
import queue
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from aero_formats.html.films import Projectionist, Shot
from aero_formats.html.picture import Picture

if TYPE_CHECKING:
    import viser

_FRAME_SECONDS = 1 / 60
_SPEEDS = {f"{speed:g}x": speed for speed in (0.01, 0.1, 0.25, 0.5, 1, 2, 4, 10)}
_CONTACT = (230, 40, 60)


class Viewer:
    """viser calls back in other threads. Those only queue work, and `tick` does all of it."""

    def __init__(self, server: viser.ViserServer, source: Projectionist) -> None:
        self._server = server
        self._source = source
        self._start = self._time = source.film.shots[0].time
        self._picture = Picture(
            server, source.scene, source.drawing, source.stage, source.film.shots[0].bodies
        )
        self._rows = {body.name: row for row, body in enumerate(source.scene.bodies)}
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._shown: tuple[Shot | None, Any] = None, None
        self._contacts = server.scene.add_line_segments(
            "/scene/contacts", np.zeros((1, 2, 3)), _CONTACT, thickness=4, thickness_units="screen"
        )
        self._add_controls(server.gui)

    def _add_controls(self, gui: viser.GuiApi) -> None:
        source, length = self._source, self._source.duration or 1.0
        step = 10.0 ** math.floor(math.log10(length / 200))
        gui.main_panel.dock_right()
        self._playing: Any = gui.add_checkbox("Play", True)
        self._slider: Any = gui.add_slider(
            "Time", min=0.0, max=round(length / step) * step, step=step, initial_value=0.0
        )
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1x")
        nobody = "-" * (1 + max((len(n) for n in self._rows if not n.strip("-")), default=0))
        self._follow: Any = gui.add_dropdown(
            "Follow", [nobody, *self._rows], initial_value=source.follow or nobody
        )
        integrator = gui.add_dropdown(
            "Integrator", source.integrators, initial_value=source.film.integrator
        )
        self._with_contacts = gui.add_checkbox("Contacts", False)
        for label, layer in (("Joints", "joints"), ("Rods, springs", "links")):
            node = self._picture.layers[layer]
            self._on(gui.add_checkbox(label, True).on_update, _setter(node, "visible"))
        self._on(gui.add_button("Show all").on_click, lambda _: self._show_all())
        self._status = gui.add_html("")
        self._on(self._slider.on_update, self._scrub)
        self._on(self._follow.on_update, lambda _: self._look_at(np.zeros(3)))
        self._on(integrator.on_update, self._switch)

    def _on(self, subscribe: Callable[[Any], object], action: Callable[[Any], None]) -> None:
        """Act on what a user does, and not on what `tick` sets."""

        async def queue_it(event: viser.GuiEvent[Any]) -> None:  # Async ones are called in order.
            if event.client is not None:
                value = event.target.value
                self._requests.put(lambda: action(value))

        subscribe(queue_it)

    def play(self) -> None:
        last = time.monotonic()
        while True:
            time.sleep(_FRAME_SECONDS)
            now = time.monotonic()
            self.tick(now - last if self._server.get_clients() else 0.0)
            last = now

    def tick(self, seconds: float) -> None:
        """Do what was asked, move on by `seconds` of the clock, and draw."""
        while not self._requests.empty():
            self._requests.get()()
        film = self._source.film
        end = film.shots[-1].time
        if self._playing.value:
            if self._time >= end and not film.is_growing:
                self._time = self._start
            else:  # It waits for a simulation that is slower than the clock.
                self._time = min(self._time + seconds * _SPEEDS[self._speed.value], end)
            self._slider.value = min(self._time - self._start, self._slider.max)
        shot = film.at(self._time)
        self._draw(shot)
        self._describe(shot)

    def _draw(self, shot: Shot) -> None:
        followed, with_contacts = self._rows.get(self._follow.value), self._with_contacts.value
        if self._shown[0] is shot and self._shown[1] == (followed, with_contacts):
            return
        self._shown = shot, (followed, with_contacts)
        with self._server.atomic():
            self._picture.show(shot.bodies, followed)
            self._contacts.visible = with_contacts and len(shot.contacts) > 0
            if self._contacts.visible:
                # Along the normal both ways, since either half may lie inside a body.
                points = self._picture.point(shot.contacts[:, 0])
                half = self._picture.direction(shot.contacts[:, 1]) * self._picture.zoom
                half *= 3 * self._source.drawing.stroke
                self._contacts.points = np.stack([points - half, points + half], axis=1)

    def _describe(self, shot: Shot) -> None:
        film = self._source.film
        lines = [f"t = {shot.time:.6g} s", film.status]
        if math.isfinite(shot.energy):
            lines.insert(1, f"energy {shot.energy:.6g} J")
        if self._with_contacts.value:
            lines.append(f"{len(shot.contacts)} contacts")
        if film.is_growing:
            lines.append(f"computed to {film.shots[-1].time:.3g} s")
        text = "<br>".join(map(html.escape, lines))
        self._status.content = f'<div style="padding: 0 0.9em 0.6em; font-size: 0.8em">{text}</div>'

    def _scrub(self, seconds: float) -> None:
        self._playing.value = False
        self._slider.value = seconds
        self._time = self._start + seconds

    def _switch(self, integrator: str) -> None:
        """A paused viewer stays at its instant, so that two integrators can be compared there."""
        self._source.switch(integrator)
        if self._playing.value:
            self._time = self._start

    def _look_at(self, target: Any) -> None:
        for client in self._server.get_clients().values():
            # Setting the position takes the point that is looked at along.
            client.camera.position = client.camera.position + target - client.camera.look_at

    def _show_all(self) -> None:
        shots = self._source.film.shots[:]
        for shot in shots[:: math.ceil(len(shots) / 200)]:
            self._source.stage.include(shot.bodies)
        self._follow.value = self._follow.options[0]
        for client in self._server.get_clients().values():
            with client.atomic():
                client.camera.position, client.camera.look_at = self._picture.viewpoint()


def _setter(owner: object, name: str) -> Callable[[Any], None]:
    return lambda value: setattr(owner, name, value)
