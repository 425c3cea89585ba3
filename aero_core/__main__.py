"""`python -m aero_core` is the `aero` program."""

import sys

from aero_core.cli import main

if __name__ == "__main__":
    sys.exit(main())
