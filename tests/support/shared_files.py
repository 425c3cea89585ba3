"""Other people's files, which lie beside the checkout and are not part of it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared_file(name: str) -> Path:
    """The path of a file or folder such as `scenes/pendulum.world`; skips where there is none."""
    if not SHARED.is_dir():
        pytest.skip(f"needs {name} from the folder {SHARED}", allow_module_level=True)
    return SHARED / name
