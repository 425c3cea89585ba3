"""States of a simulation, one at a time and as a run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from aero_core.kernels import Floats
from aero_core.scene.scene import Scene

_BODY_ARRAYS = {"position": 3, "orientation": 4, "velocity": 3, "angular_velocity": 3}


@attrs.frozen(eq=False)
class State:
    """The bodies at one instant. Rows follow `scene.bodies`, and all is in world axes.

    Attributes:
        position, velocity: (bodies, 3), of each body's frame.
        orientation: (bodies, 4), wxyz, turning body into world.
        angular_velocity: (bodies, 3).
    """

    time: float
    position: Floats
    orientation: Floats
    velocity: Floats
    angular_velocity: Floats

    def applied_to(self, scene: Scene) -> Scene:
        """`scene` at this instant."""
        columns = [getattr(self, name).tolist() for name in _BODY_ARRAYS]
        bodies = [
            attrs.evolve(body, position=p, orientation=q, velocity=v, angular_velocity=w)
            for body, p, q, v, w in zip(scene.bodies, *columns, strict=True)
        ]
        return attrs.evolve(scene, bodies=bodies, time=self.time)


@attrs.frozen(eq=False)
class Sample(State):
    """A state as a run records it.

    Attributes:
        energy: Kinetic plus potential, J.
        acceleration, angular_acceleration: (bodies, 3), of each centre of mass; None unless
            they were asked for.
    """

    energy: float
    acceleration: Floats | None = None
    angular_acceleration: Floats | None = None


@attrs.frozen(eq=False)
class Trajectory:
    """The samples of a run: the arrays of `State` with a leading sample axis, and the energy.

    `scene` is the scene that was run.
    """

    scene: Scene
    time: Floats
    position: Floats
    orientation: Floats
    velocity: Floats
    angular_velocity: Floats
    energy: Floats
    acceleration: Floats | None = None
    angular_acceleration: Floats | None = None

    @classmethod
    def of(cls, scene: Scene, samples: Iterable[Sample]) -> Trajectory:
        kept: Sequence[Sample] = list(samples)
        widths = dict(_BODY_ARRAYS)
        if kept and kept[0].acceleration is not None:
            widths |= {"acceleration": 3, "angular_acceleration": 3}
        arrays = {
            name: np.reshape(
                [getattr(s, name) for s in kept], (len(kept), len(scene.bodies), width)
            )
            for name, width in widths.items()
        }
        time = np.array([sample.time for sample in kept])
        return cls(scene, time, energy=np.array([sample.energy for sample in kept]), **arrays)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, index: int) -> Sample:
        time, energy = float(self.time[index]), float(self.energy[index])
        names = (*_BODY_ARRAYS, "acceleration", "angular_acceleration")
        arrays = {name: getattr(self, name) for name in names}
        rows = {name: array[index] for name, array in arrays.items() if array is not None}
        return Sample(time, energy=energy, **rows)

    def _repr_html_(self) -> str:
        """Jupyter calls this to show the run."""
        from aero_core.notebook import embedded_page  # It needs this module.

        return embedded_page(self)
