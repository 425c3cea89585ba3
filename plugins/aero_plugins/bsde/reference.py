"""The reference page. `python -m aero_plugins.bsde.reference` writes it to standard output."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator

from aero_plugins.bsde import constants, table
from aero_plugins.bsde.attribute import Attributes
from aero_plugins.bsde.calls import construction, extensions, joints, solids, worlds

_HEAD = """# BSDE reference

Made by `python -m aero_plugins.bsde.reference > docs/bsde-reference.md`. The guide is [bsde.md](bsde.md).

A type names the calls to use: F is a float, I and B are a whole number and a flag (the `I` calls), V and M are
vectors and matrices of that size, and FV and IV are vectors of any length."""  # noqa: E501


def _names(number: int) -> str:
    return ", ".join(f"`{name}`" for name, value in vars(constants).items() if value == number)


def _attributes(rows: Attributes) -> Iterator[str]:
    yield f"\n## Attributes of a {rows.owner}\n"
    yield "| Name | Value | Type | Access | Meaning |\n|---|---|---|---|---|"
    for number, row in rows.items():
        kind = f"{row.type} {row.bound}".strip()
        yield f"| {_names(number)} | {number:#06x} | {kind} | {row.access} | {row.meaning} |"


def _functions() -> Iterator[str]:
    yield "\n## Functions\n\n| Call | What it does |\n|---|---|"
    for module in (worlds, solids, joints, construction, extensions):
        for function in dict.fromkeys(getattr(module, name) for name in module.__all__):
            names = [f"`{name}`" for name in module.__all__ if getattr(module, name) is function]
            parameters = inspect.signature(function).parameters.values()
            listed = ", ".join("**" * (p.kind is p.VAR_KEYWORD) + p.name for p in parameters)
            names[-1] = f"{names[-1][:-1]}({listed})`"
            yield f"| {', '.join(names)} | {' '.join(function.__doc__.split())} |"


def _other_constants() -> Iterator[str]:
    yield "\n## Other constants\n\n| Name | Value |\n|---|---|"
    attributes = {*table.SOLID, *table.JOINT, *table.WORLD}
    for name, value in vars(constants).items():
        if name.startswith("BSDE_") and value not in attributes:
            yield f"| `{name}` | {value if value < 256 else format(value, '#06x')} |"


def page() -> str:
    rows = (line for rows in (table.SOLID, table.JOINT, table.WORLD) for line in _attributes(rows))
    return "\n".join([_HEAD, *rows, *_functions(), *_other_constants(), ""])


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
