"""A model's files as one tree of elements, and an account of what is not taken from it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

from aero_core.errors import choices
from aero_core.formats import Report
from aero_formats.common.xml import Element, read_xml
from aero_formats.mjcf import note
from aero_formats.mjcf.names import listed

MAX_DEPTH = 10_000
MAX_PARTS = 2_000_000
"""Elements, with every copy that `replicate` makes."""

_READ = "compiler option default asset worldbody contact tendon equality actuator keyframe"
_UNREAD = "visual statistic size extension sensor deformable custom"
_SOFTNESS = ("solref", "solimp")


class Document:
    """The sections of a model. Each kind may appear several times, in any of its files."""

    def __init__(self, path: Path, report: Report) -> None:
        self.root = read_xml(path, "mujoco", max_depth=MAX_DEPTH)
        self.report = report
        self._dropped: dict[tuple[str, str], dict[str, None]] = {}
        self._included = {path.resolve()}
        self._include_all()
        for section in self.root.children:
            check_tag(section, f"{_READ} {_UNREAD}".split(), "mujoco")
        self.note = note.Note()
        for item in self.items("custom"):
            if (item.tag, item.attributes.get("name")) == ("text", note.NAME):
                self.note = note.Note.of(item)
            else:
                self.drop(item)
        for tag in ("extension", "sensor", "deformable", "visual"):
            for item in self.items(tag):
                self.drop(item, f"<{tag}>")

    def items(self, section: str) -> Iterator[Element]:
        for found in self.root.all(section):
            yield from found.children

    def located(self, item: Element, folder: str = "", name: str | None = None) -> Path:
        """The file that `item` names: beside the main file, or else beside the item's own."""
        name = (item.string("file") if name is None else name).replace("\\", "/")
        folder = folder.replace("\\", "/")
        places = [self.root.path.parent / folder, item.path.parent / folder, item.path.parent]
        tried = list(dict.fromkeys(place / name for place in places))
        for path in tried:
            try:
                if path.is_file():
                    return path
            except OSError:  # Such as a name that is too long.
                continue
        raise item.error(f"expected the file {name!r}; looked for {', '.join(map(str, tried))}")

    def _include_all(self) -> None:
        pending = [self.root]
        while pending:
            holder = pending.pop()
            waiting, holder.children = holder.children[::-1], []
            while waiting:
                child = waiting.pop()
                if child.tag == "include":
                    waiting += self._content_of(child)[::-1]
                else:
                    holder.children.append(child)
            pending += holder.children

    def _content_of(self, include: Element) -> list[Element]:
        path = self.located(include)
        if path.resolve() in self._included:
            raise include.error(f"{path} is included twice, or in a cycle")
        self._included.add(path.resolve())
        return read_xml(path, max_depth=MAX_DEPTH).children

    def lose(self, name: str, what: str, outcome: str = "dropped") -> None:
        """Losses of one kind are reported together."""
        self._dropped.setdefault((what, outcome), {})[name] = None

    def drop(self, item: Element, what: str = "") -> None:
        self.lose(label(item), what or f"<{item.tag}>")

    def drop_others(self, item: Element, held: Collection[str], name: str = "") -> None:
        """Report the attributes that are not `held`."""
        for attribute in item.attributes:
            # What aero writes of these only makes a constraint as rigid as it reads back.
            is_ours = self.note.found and attribute.startswith(_SOFTNESS)
            if attribute not in held and not is_ours:
                self.lose(name or label(item), f"{attribute!r} of <{item.tag}>")

    def close(self) -> None:
        for (what, outcome), names in self._dropped.items():
            self.report.lose(listed(names), what, outcome)


def label(item: Element) -> str:
    return item.attributes.get("name") or f"{item.path.name}:{item.line}"


def check_tag(item: Element, known: Collection[str], holder: str) -> None:
    if item.tag not in known:
        hint = choices(item.tag[:100], known)
        raise item.error(f"unknown element <{item.tag[:100]}> in <{holder}>; {hint}")


def switch(item: Element, name: str, default: bool = False) -> bool:
    return item.word(name, ("false", "true"), "true" if default else "false") == "true"


def whole(item: Element, name: str, default: int | None = None) -> int:
    found = item.number(name, default)
    if found != int(found):
        raise item.error(f"expected a whole number for {name!r} in <{item.tag}>, found {found}")
    return int(found)
