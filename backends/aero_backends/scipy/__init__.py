"""The sparse backend: the reference's operators, with scipy's sparse factorisations."""

from __future__ import annotations

from collections.abc import Mapping

from aero_core.hooks import hookimpl, require

require("scipy", "sparse", load=False)


@hookimpl
def aero_backends() -> Mapping[str, object]:
    from aero_backends.scipy.sparse import ScipyBackend

    return {"scipy": ScipyBackend}
