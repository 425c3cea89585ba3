"""What authors of physics plugins build on. The kernel language is in `aero_core.kernels`."""

from aero_core.engine.bodies import Bodies
from aero_core.engine.collision import Collider, Collision, ContactPoints

__all__ = ["Bodies", "Collider", "Collision", "ContactPoints"]
