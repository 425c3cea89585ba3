"""aero: rigid-body simulation in which the physics and the file formats are plugins.

Names are imported on first use, so that the command line starts without numpy. They are listed
once, in the stub beside this file.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
