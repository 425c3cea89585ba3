"""The BSDE 0.02 API: C-shaped calls on numbered worlds, solids and joints.

Names that begin with `bsde` or `BSDE_` are the standard's; `aero` and `AERO_` mark our own.
"""

from aero_plugins.bsde.calls.construction import *  # noqa: F403
from aero_plugins.bsde.calls.extensions import *  # noqa: F403
from aero_plugins.bsde.calls.joints import *  # noqa: F403
from aero_plugins.bsde.calls.solids import *  # noqa: F403
from aero_plugins.bsde.calls.worlds import *  # noqa: F403
from aero_plugins.bsde.constants import *  # noqa: F403

__all__ = [name for name in dir() if name.startswith(("bsde", "BSDE_", "aero", "AERO_"))]
