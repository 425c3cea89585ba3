"""Material tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from aero_core import Appearance, Material
from aero_core.errors import choices
from aero_formats.aero.records import FULL_COLOUR, LARGEST_LONG, Record, Vector, quoted
from aero_formats.aero.sections import Section
from aero_formats.common.numbers import spelled

COLUMNS = ("density", "friction", "static_friction", "restitution", "stiffness", "damping")
_USUAL_CAPACITY = 32

BUILT_IN = tuple(
    Material(name, density=density, friction=sliding, static_friction=static, restitution=bounce)
    for name, density, sliding, static, bounce in [
        ("iron", 7800, 1.0, 1.3, 0.9),
        ("wood", 600, 0.5, 0.65, 0.7),
        ("plastic", 1200, 0.3, 0.4, 0.6),
        ("steel", 7850, 0.57, 0.74, 0.9),
        ("aluminium", 2700, 1.05, 1.35, 0.6),
        ("aluminum", 2700, 1.05, 1.35, 0.6),
        ("copper", 8960, 0.8, 1.0, 0.5),
        ("lead", 11340, 0.9, 0.95, 0.2),
        ("glass", 2500, 0.4, 0.94, 0.94),
        ("rubber", 1100, 0.8, 1.0, 0.8),
        ("concrete", 2400, 0.6, 0.75, 0.3),
        ("stone", 2700, 0.6, 0.7, 0.5),
        ("ice", 917, 0.03, 0.1, 0.3),
        ("cork", 240, 0.45, 0.55, 0.55),
    ]
)


def usual_capacity(count: int) -> int:
    return max(_USUAL_CAPACITY, count)


class Table:
    """The materials that a state may name: those of the given tables, or else the built-in ones.

    A later table overrides an earlier one, material by material.
    """

    def __init__(self, sections: Sequence[Section]) -> None:
        self._listed: dict[str, Material] = {}
        self._capacity = 0
        for section in sections:
            self._read(section)
        self._known = dict(self._listed) if sections else {m.name: m for m in BUILT_IN}
        self._by_lower_case: dict[str, list[Material]] = {}
        for name, material in self._known.items():
            self._by_lower_case.setdefault(name.lower(), []).append(material)

    def _read(self, section: Section) -> None:
        rest = section.records()
        opening = next(rest)
        capacity = opening.whole("the capacity", LARGEST_LONG) if opening.has_more else None
        opening.end()
        lines: dict[str, int] = {}
        for record in rest:
            if record.key != "m":
                raise record.expected("m for a material, or Q to end the table", record.key)
            material = _read_material(record)
            if (first := lines.setdefault(material.name, record.line)) != record.line:
                name = quoted(material.name)
                raise record.error(f"duplicate material {name}; the first is at line {first}")
            if capacity is not None and len(lines) > capacity:
                raise record.error(f"more materials than the table's capacity, M {capacity}")
            self._listed[material.name] = material
        self._capacity = max(self._capacity, capacity or 0)

    def take(self, record: Record) -> Material:
        """The material that the record's next word names."""
        name = record.word("the name of a material")
        alike = (
            [self._known[name]] if name in self._known else self._by_lower_case.get(name.lower())
        )
        if not alike or len(alike) > 1:
            known = choices(name[:40], self._known)
            raise record.error(f"unknown material {quoted(name)}; {known}")
        return self._listed.setdefault(alike[0].name, alike[0])

    @property
    def materials(self) -> list[Material]:
        """All of the tables' materials, or the built-in ones that were named."""
        return list(self._listed.values())

    @property
    def extras(self) -> dict[str, int]:
        count = len(self._listed)
        is_usual = self._capacity < max(count, 1) or self._capacity == usual_capacity(count)
        return {} if is_usual else {"capacity": self._capacity}


def _read_material(record: Record) -> Material:
    name = record.word("the name of a material")
    values = {column: record.size(f"the {column.replace('_', ' ')}") for column in COLUMNS}
    appearance = None
    if record.has_more:
        colour = record.colour()
        appearance = (
            Appearance(colour, *record.surface()) if record.has_more else Appearance(colour)
        )
    record.end()
    return Material(name, appearance=appearance, **values)  # type: ignore[arg-type]


def colour_text(colour: Vector) -> str:
    return " ".join(str(round(part * FULL_COLOUR)) for part in colour)


def surface_of(look: Appearance | None) -> Vector:
    return (look.transparency, look.reflection, look.roughness) if look else (0.0, 0.0, 0.0)


def table_lines(materials: Sequence[Material], capacity: int) -> Iterator[str]:
    if not materials and not capacity:
        return
    yield f"M {max(capacity, len(materials)) if capacity else usual_capacity(len(materials))}"
    for material in materials:
        line = f"m {material.name} {spelled(getattr(material, column) for column in COLUMNS)}"
        if (look := material.appearance) and look.colour:
            line += f" {colour_text(look.colour)} {spelled(surface_of(look))}"
        yield line
    yield "Q"
