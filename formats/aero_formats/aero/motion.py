"""The motion of frames that are fixed to bodies, for all bodies of a sample at once."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from aero_core import Pose, Sample
from aero_core.kernels import Floats, Quat, Vec3, rotate

GROUND_ROW = -1


@attrs.frozen
class Motion:
    """Arrays with a row per frame, under the letters of AERO's lines. `q` turns body into world."""

    arrays: dict[str, Floats]

    @classmethod
    def of(cls, sample: Sample) -> Motion:
        """The sample's bodies, with the ground as the last row."""
        given = {
            "p": sample.position,
            "q": sample.orientation,
            "v": sample.velocity,
            "w": sample.angular_velocity,
            "a": sample.acceleration,
            "u": sample.angular_acceleration,
        }
        return cls(
            {
                letter: np.vstack([array, (1, 0, 0, 0) if letter == "q" else (0, 0, 0)])
                for letter, array in given.items()
                if array is not None
            }
        )

    def columns(self, letters: str) -> Floats:
        """Those arrays side by side, with the quaternion inverted as the file has it."""
        arrays = self.arrays | {"q": self.arrays["q"] * (1, -1, -1, -1)}
        return np.hstack([arrays[letter] for letter in letters])


class Frames:
    """Frames, each given by the row of a body and a pose in that body's frame."""

    def __init__(self, frames: Sequence[tuple[int, Pose]]) -> None:
        self._rows = np.array([row for row, _ in frames], int)
        self._offset = Vec3(*np.reshape([pose.position for _, pose in frames], (-1, 3)).T)
        self._turn = Quat(*np.reshape([pose.orientation for _, pose in frames], (-1, 4)).T)

    def moved(self, bodies: Motion) -> Motion:
        """Accelerations pass unchanged: they are those of the centres of mass already."""
        arrays = {letter: array[self._rows] for letter, array in bodies.arrays.items()}
        turn = Quat(*arrays["q"].T)
        arm = np.column_stack(rotate(turn, self._offset).parts())
        arrays["p"] += arm
        arrays["v"] += np.cross(arrays["w"], arm)
        arrays["q"] = np.column_stack((turn * self._turn).parts())
        return Motion(arrays)
