"""A scene as the bytes of its JSON, to be kept in another file or sent to another machine."""

from __future__ import annotations

import tempfile
from pathlib import Path

import aero_core as aero
from aero_core.files import LossError, writing


def packed(scene: aero.Scene) -> bytes:
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.json")
        try:
            aero.save(scene, path, "json", strict=True)
        except LossError as error:
            code = "; ".join(f"{loss.object}: {loss.what}" for loss in error.losses)
            raise aero.InputError(f"the scene must be data alone, but holds code: {code}") from None
        return path.read_bytes()


def unpacked(data: bytes) -> aero.Scene:
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.json")
        path.write_bytes(data)
        try:
            return aero.load(path, "json")
        except aero.FileError as error:
            raise aero.InputError(f"its scene cannot be read: {error.cause}") from error
