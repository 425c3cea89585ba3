"""What authors of physics plugins build on. The kernel language is in `aero_core.kernels`."""

from aero_core.engine.axes import NO_SERVO, POSITION_SERVO, Axes
from aero_core.engine.bodies import Bodies
from aero_core.engine.collision import Collider, Collision, ContactPoints
from aero_core.engine.contact import ContactModel, Meeting, MixingRule, Surface
from aero_core.engine.forces import Change, ForceLaw
from aero_core.engine.integrator import Integrator
from aero_core.engine.joints import Equations, JointType, Move, Row
from aero_core.engine.model import Model
from aero_core.engine.rows import Rows, RowType, Sums, Wrenches
from aero_core.engine.runge_kutta import RungeKutta
from aero_core.engine.system import Backend, System

__all__ = [
    "NO_SERVO",
    "POSITION_SERVO",
    "Axes",
    "Backend",
    "Bodies",
    "Change",
    "Collider",
    "Collision",
    "ContactModel",
    "ContactPoints",
    "Equations",
    "ForceLaw",
    "Integrator",
    "JointType",
    "Meeting",
    "MixingRule",
    "Model",
    "Move",
    "Row",
    "RowType",
    "Rows",
    "RungeKutta",
    "Sums",
    "Surface",
    "System",
    "Wrenches",
]
