"""A run as one animation."""

from __future__ import annotations

from typing import Any

import numpy as np

from aero_core.kernels import Floats
from aero_formats.gltf.document import Document
from aero_formats.gltf.nodes import PROPERTIES


def add_animation(document: Document, times: Floats, transforms: Floats) -> None:
    """`transforms` is (samples, nodes, 10). What never changes gets no channel."""
    # Keys are in single precision and must rise.
    seconds, kept = np.unique((times - times[0]).astype(np.float32), return_index=True)
    if len(kept) < len(times):
        lost = f"{len(times) - len(kept)} samples too close together for single precision"
        document.report.lose("scene", lost, "dropped")
    channels: list[dict[str, Any]] = []
    outputs: list[int] = []
    for node in range(transforms.shape[1]):
        track = transforms[kept, node]
        for name, columns in PROPERTIES.items():
            keys = _continuous(track[:, columns]) if name == "rotation" else track[:, columns]
            if np.ptp(keys, axis=0).max() > 1e-9 * np.abs(keys).max():
                channels.append({"sampler": len(outputs), "target": {"node": node, "path": name}})
                outputs.append(document.accessor(keys))
    if channels:
        clock = document.accessor(seconds)
        samplers = [{"input": clock, "output": output} for output in outputs]
        document.add("animations", {"name": "run", "channels": channels, "samplers": samplers})


def _continuous(turns: Floats) -> Floats:
    """With each quaternion on its predecessor's side, so that a blend takes the short way."""
    flips = np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1.0, 1.0)
    signs: Floats = np.cumprod([1.0, *flips])
    return turns * signs[:, None]
