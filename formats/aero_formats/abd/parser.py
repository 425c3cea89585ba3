"""From text to nodes. It keeps its own stack, since a chain nests two nodes for each link."""

from __future__ import annotations

import re

from aero_core.errors import choices
from aero_formats.abd.grammar import FAMILY, GRAMMAR, VERSION, Nodes
from aero_formats.abd.nodes import Flaw, Node, Use
from aero_formats.abd.tokens import Tokens

MAX_DEPTH = 500_000

_HEADER = re.compile(r"\s*#\s*abdula\s+v([0-9][0-9.]*)", re.IGNORECASE)


def parse(text: str) -> Node:
    """The script's one ArticulatedGroup."""
    if (header := _HEADER.match(text)) and header[1] != VERSION:
        line = text.count("\n", 0, header.end()) + 1
        raise Flaw(line, f"expected the version {VERSION}, found {header[1][:20]}")
    return _Parser(Tokens(text)).group()


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._defined: dict[str, Node] = {}
        self._uses: list[tuple[Use, str, int, str]] = []
        self._open: list[tuple[Node, str, Nodes | None]] = []
        """Each unfinished node, or an unfinished list of it with the field's name and type."""

    def group(self) -> Node:
        group = self._start_node("group")
        while self._open:
            node, field, kind = self._open[-1]
            if self._tokens.accept("]" if kind else "}"):
                self._open.pop()
            elif kind:
                node.values[field].append(self._item(kind))
            else:
                self._field(node)
        if self._tokens.word:
            raise self._tokens.unexpected("the end of the file")
        for use in self._uses:
            self._resolve(*use)
        return group

    def _start_node(self, family: str) -> Node:
        tokens, line = self._tokens, self._tokens.line
        label = tokens.name() if tokens.accept("DEF") else ""
        if FAMILY.get(tokens.word) != family:
            known = choices(tokens.word[:60], (kind for kind in FAMILY if FAMILY[kind] == family))
            advice = "a solid is the child of a joint, such as FreeJoint"
            is_loose = (tokens.word, family) == ("Solid", "joint")
            raise tokens.unexpected(f"a {family}", advice if is_loose else known)
        node = Node(tokens.take(), label=label, line=line)
        tokens.expect("{")
        if label and (first := self._defined.setdefault(label, node)) is not node:
            raise Flaw(line, f"duplicate DEF {label}; the first is at line {first.line}")
        if len(self._open) >= MAX_DEPTH:
            raise Flaw(line, f"braces and brackets are nested more than {MAX_DEPTH:,} deep")
        self._open.append((node, "", None))
        return node

    def _field(self, node: Node) -> None:
        tokens, fields = self._tokens, GRAMMAR[node.kind]
        if tokens.word not in fields:
            advice = choices(tokens.word[:60], fields) if tokens.word[:1].isalpha() else ""
            if tokens.at_number():
                advice = "a comma is white space, and not a decimal mark"
            expected = f"a field or the '}}' of the {node.kind} from line {node.line}"
            raise tokens.unexpected(expected, advice)
        line, field = tokens.line, tokens.take()
        if field in node.lines:
            raise Flaw(line, f"duplicate {field}; the first is at line {node.lines[field]}")
        node.lines[field] = line
        kind = fields[field]
        if not isinstance(kind, Nodes):
            try:
                node.values[field] = tokens.value(kind)
            except Flaw as flaw:
                raise Flaw(flaw.line, f"{field}: {flaw.cause}") from None
        elif not kind.many:
            node.values[field] = self._item(kind)
        elif tokens.accept("["):
            node.values[field] = []
            self._open.append((node, field, kind))
        else:
            node.values[field] = [self._item(kind)]

    def _item(self, kind: Nodes) -> Node | Use | None:
        tokens, line = self._tokens, self._tokens.line
        if tokens.accept("NULL"):
            return None
        if kind.use != "never" and tokens.accept("USE"):
            self._uses.append((Use(), tokens.name(), line, kind.family))
            return self._uses[-1][0]
        if kind.use == "must":
            raise tokens.unexpected(f"USE and the name of a {kind.family or 'node'}")
        return self._start_node(kind.family)

    def _resolve(self, use: Use, label: str, line: int, family: str) -> None:
        if label not in self._defined:
            raise Flaw(line, f"USE of the unknown name {label!r}; {choices(label, self._defined)}")
        use.node = self._defined[label]
        if family and FAMILY[use.node.kind] != family:
            raise Flaw(line, f"expected a {family}, found the {use.node.kind} {label!r}")
