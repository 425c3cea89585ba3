"""Makes the tables in docs/formats/index.md from the built-in formats. Run it to rewrite them."""

import re
from pathlib import Path

from aero_core import Registry
from aero_core.formats import FEATURES, Format

PAGE = Path(__file__).resolve().parents[2] / "docs/formats/index.md"
_TABLES = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)
_ABILITIES = {"Reads scenes": "read", "Writes scenes": "write", "Writes runs": "start_run"}


def built_in_formats():
    registry = Registry()
    plugins = [
        p for p in registry.plugins() if p.kind == "formats" and p.distribution == "aero-core"
    ]
    return {name: registry.get("formats", name) for name in sorted(p.name for p in plugins)}


def can(format, method):
    return getattr(format, method) is not getattr(Format, method)


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _tables():
    formats, suffixes = built_in_formats(), Registry().suffixes()
    abilities = [
        [
            f"`{name}`",
            " ".join(f"`.{suffix}`" for suffix in sorted(suffixes) if name in suffixes[suffix]),
            *("yes" * can(format, method) for method in _ABILITIES.values()),
        ]
        for name, format in formats.items()
    ]
    holding = {name: format.holds for name, format in formats.items() if format.holds}
    features = [
        [meaning, *("yes" * (word in held) for held in holding.values())]
        for word, meaning in FEATURES.items()
    ]
    first = _table(["Format", "Suffixes", *_ABILITIES], abilities)
    return first + "\n" + _table(["Holds", *(f"`{name}`" for name in holding)], features)


def current_page():
    return _TABLES.sub(lambda _: _tables(), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
