"""Reads a state: its bodies, links and forces."""

from __future__ import annotations

from typing import Any

import attrs

from aero_core import Body, Force, Joint, Pose, Scene
from aero_core.errors import choices
from aero_core.formats import Report
from aero_formats.aero.bodies import BODY_LINES, PART_LINES, Conventions, Draft
from aero_formats.aero.materials import Table
from aero_formats.aero.records import FOR_EVER, ORIGIN, Record, Vector
from aero_formats.aero.sections import Section

LINK_PARAMETERS = {
    "rod": ("length",),
    "joint": (),
    "spring": ("length", "stiffness"),
    "damper": ("damping",),
}
FORCE_LAWS = {"inertial": "constant", "local": "local", "guided": "guided"}
LARGEST_SEED = 2**63 - 1


@attrs.define
class _Link:
    name: str
    kind: str
    bodies: tuple[str, str]
    parameters: dict[str, float]
    points: dict[str, Vector] = attrs.Factory(dict)

    def add(self, record: Record) -> None:
        if record.key in self.points:
            raise record.error(f"duplicate {record.key!r} for the link {self.name}")
        self.points[record.key] = record.vector("the link's point")
        record.end()

    def built(self) -> Joint | Force:
        a, b = self.points.get("a", ORIGIN), self.points.get("b", ORIGIN)
        if self.kind in ("spring", "damper"):
            return Force(self.name, self.kind, self.bodies, self.parameters, points=(a, b))
        return Joint(
            self.name,
            "distance" if self.kind == "rod" else "ball",
            *self.bodies,
            parent_frame=Pose(a),
            child_frame=Pose(b),
            parameters=self.parameters,
            collide=self.kind == "rod",
        )


class StateReader:
    """Takes a state's records in turn. Links and forces may name bodies that come later."""

    def __init__(self, table: Table, conventions: Conventions, report: Report) -> None:
        self._table = table
        self._conventions = conventions
        self._report = report
        self._header: dict[str, Any] = {}
        self._bodies: list[Body] = []
        self._links: list[_Link] = []
        self._forces: list[Force] = []
        self._lines: dict[str, int] = {}  # Where each body, link and header line is.
        self._early_mentions: dict[str, Record] = {}
        self._current: Draft | _Link | None = None  # What lines in lower case belong to.
        self._awaits_x = False
        self._other_spelling: Record | None = None

    @property
    def seed(self) -> int:
        return int(self._header.get("s", 0))

    def read(self, section: Section) -> Scene:
        rest = section.records()
        next(rest).end()
        for record in rest:
            self._take(record)
        self._close(Record(section.path, section.lines[-1][0] + 1, ["Q"]))
        self._check_mentions()
        if old := self._other_spelling:
            self._report.notice(
                f"{old.path}:{old.line}: 'F1 K1 t0 t1 ...' is read as the usual 'F t0 t1 K1 ...'"
            )
        links = [link.built() for link in self._links]
        return Scene(
            self._bodies,
            [link for link in links if isinstance(link, Joint)],
            [link for link in links if isinstance(link, Force)] + self._forces,
            gravity=self._header.get("g", ORIGIN),
            time=self._header.get("t", 0.0),
        )

    def _take(self, record: Record) -> None:
        key = record.key
        if key in BODY_LINES:
            self._add_line(record)
        elif key in ("t", "g", "s"):
            self._add_header(record)
        elif key in ("E", "X"):
            self._add_part_or_end(record)
        elif key[0] in "KVF":
            self._close(record)
            {"K": self._open_body, "V": self._open_link, "F": self._add_force}[key[0]](record)
        else:
            known = f"K1, V1, F, E, X, Q or one of t g s {' '.join(BODY_LINES)}"
            raise record.expected(known, key, "the case of a record's letter is its meaning")

    def _claim(self, name: str, record: Record) -> None:
        if (first := self._lines.setdefault(name, record.line)) != record.line:
            raise record.error(f"duplicate {name}; the first is at line {first}")

    def _add_header(self, record: Record) -> None:
        self._claim(record.key, record)
        if record.key == "t":
            self._header["t"] = record.number("the time")
        elif record.key == "g":
            self._header["g"] = record.vector("gravity")
        else:
            self._header["s"] = record.whole("the seed", LARGEST_SEED, -LARGEST_SEED)
        record.end()

    def _add_line(self, record: Record) -> None:
        owner = self._current
        if isinstance(owner, Draft):
            in_part = self._awaits_x and owner.parts and record.key in PART_LINES
            (owner.parts[-1] if in_part else owner).add(record)
        elif owner and record.key in "ab":
            owner.add(record)
        else:
            raise record.error(f"expected a body (K) before {record.key!r}, to which it belongs")

    def _open_body(self, record: Record) -> None:
        self._claim(record.name("K", record.key), record)
        self._current = Draft(record, self._table, self._conventions)
        self._awaits_x = self._current.kind == "composed"

    def _add_part_or_end(self, record: Record) -> None:
        if not (self._awaits_x and isinstance(self._current, Draft)):
            raise record.error(f"found {record.key} outside a composed body")
        if record.key == "E":
            self._current.parts.append(Draft(record, self._table, self._conventions))
        else:
            record.end()
            self._awaits_x = False

    def _close(self, following: Record) -> None:
        if isinstance(draft := self._current, Draft):
            opening = draft.record
            if self._awaits_x:
                wanted = f"X to end the composed body from line {opening.line}"
                raise following.expected(wanted, following.key)
            self._bodies.append(draft.body(opening.name("K", opening.key), self._report))
        self._current = None

    def _mention(self, record: Record) -> str:
        name = record.name("K", record.word("a body, such as K1"))
        if name not in self._lines:
            self._early_mentions.setdefault(name, record)
        return name

    def _check_mentions(self) -> None:
        for name, record in self._early_mentions.items():
            if name not in self._lines:
                known = choices(name, (body.name for body in self._bodies))
                raise record.error(f"unknown body {name}; {known}")

    def _open_link(self, record: Record) -> None:
        name = record.name("V", record.key)
        self._claim(name, record)
        bodies = self._mention(record), self._mention(record)
        if bodies[0] == bodies[1]:
            raise record.error(f"{name} links {bodies[0]} to itself")
        kind = record.keyword("a link type", LINK_PARAMETERS)
        parameters = {what: record.size(f"the {what}") for what in LINK_PARAMETERS[kind]}
        record.end()
        self._current = _Link(name, kind, bodies, parameters)
        self._links.append(self._current)

    def _add_force(self, record: Record) -> None:
        if record.key != "F":
            self._claim(record.name("F", record.key), record)
        bodies = []
        if record.has_more and record.words[1][0] in "Kk":
            self._other_spelling = self._other_spelling or record
            bodies.append(self._mention(record))
        start, stop = record.number("the start time"), record.number("the stop time")
        bodies = bodies or [self._mention(record)]
        points = [record.optional_point("the force's point")]
        law = FORCE_LAWS[record.keyword("a force type", FORCE_LAWS)]
        strength = record.number("the force") if law == "guided" else record.vector("the force")
        if law == "guided":
            bodies.append(self._mention(record))
            points.append(record.optional_point("the target's point"))
        record.end()
        with record.blamed():
            force = Force(
                f"F{len(self._forces) + 1}",
                law,
                bodies,
                {"force": strength},
                points=points,
                start=None if start == -FOR_EVER else start,
                stop=None if stop == FOR_EVER else stop,
            )
        self._forces.append(force)
