"""Which bodies never touch, and which geoms touch whatever their bits say."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from aero_formats.mjcf.reading.defaults import Defaults
from aero_formats.mjcf.reading.document import Document, check_tag, label
from aero_formats.mjcf.reading.geoms import Geom
from aero_formats.mjcf.reading.links import Link, Tree

MAX_WELDED_PAIRS = 2_000_000

_SPARE_BITS = range(32, 63)
_PAIR = ("name", "geom1", "geom2")


class Filters:
    """MuJoCo treats bodies with no joint between them as one, and parts parent from child.

    The world, with all that is fixed to it, is the one parent that its children touch.
    """

    def __init__(
        self, document: Document, tree: Tree, geoms: Mapping[Link, Sequence[Geom]], parents: bool
    ) -> None:
        self._document, self._tree, self._geoms = document, tree, geoms
        self._parts_parents = parents
        self._excluded: dict[frozenset[Link], tuple[str, str]] = {}
        for item in document.items("contact"):
            check_tag(item, ("exclude", "pair"), "contact")
            if item.tag == "exclude":
                names = [("body", item.string(name)) for name in ("body1", "body2")]
                for _, (a, b) in tree.index.resolved(item, names):
                    self._excluded[frozenset((a.link, b.link))] = a.link.name, b.link.name

    def are_parted(self, a: Link, b: Link) -> bool:
        if frozenset((a, b)) in self._excluded or a.weld is b.weld:
            return True
        return self._is_below(a.weld, b.weld) or self._is_below(b.weld, a.weld)

    def _is_below(self, weld: Link, other: Link) -> bool:
        above = weld.parent and weld.parent.weld
        return self._parts_parents and above is other and not other.is_static

    def add_pairs(self, defaults: Defaults) -> None:
        """Gives each first geom of a pair a bit of its own, and its partners that bit as a mask."""
        document, spare = self._document, iter(_SPARE_BITS)
        by_part = {geom.part: geom for geoms in self._geoms.values() for geom in geoms}
        bits: dict[Geom, int] = {}
        for item in (item for item in document.items("contact") if item.tag == "pair"):
            document.drop_others(defaults.applied(item), _PAIR)
            names = [("geom", item.string(name)) for name in _PAIR[1:]]
            for _, parts in self._tree.index.resolved(item, names):
                first, second = sorted((by_part[p] for p in parts), key=lambda g: g not in bits)
                if first not in bits and (bit := next(spare, 0)):
                    bits[first] = 1 << bit
                if self.are_parted(first.part.link, second.part.link):
                    document.lose(label(item), "a <pair> on bodies that are filtered")
                elif first not in bits:
                    document.lose(label(item), f"a <pair> past the first {len(_SPARE_BITS)} geoms")
                else:
                    first.group |= bits[first]
                    second.mask |= bits[first]
                    document.lose(label(item), "<pair>", "touches with its geoms' materials")

    def ignored_pairs(self, present: Mapping[str, object]) -> list[tuple[str, str]]:
        """Of the bodies that are `present`, besides those that a joint parts."""
        pairs = [p for p in self._excluded.values() if p[0] != p[1] and set(p) <= present.keys()]
        for a, b in self._welded_pairs():
            if a.parent is not b and b.parent is not a and frozenset((a, b)) not in self._excluded:
                pairs.append((a.name, b.name))
        return pairs

    def _welded_pairs(self) -> Iterator[tuple[Link, Link]]:
        members: dict[Link, list[Link]] = defaultdict(list)
        for link, geoms in self._geoms.items():
            if not link.is_static and any(geom.collides for geom in geoms):
                members[link.weld].append(link)
        count = 0
        for weld, links in members.items():
            above = members.get(weld.parent.weld, []) if self._parts_parents and weld.parent else []
            count += (len(links) - 1) * len(links) // 2 + len(links) * len(above)
            if count > MAX_WELDED_PAIRS:
                raise weld.item.error(
                    f"over {MAX_WELDED_PAIRS:,} pairs of bodies are fixed to each other; "
                    "put their geoms in one body"
                )
            yield from itertools.combinations(links, 2)
            yield from itertools.product(above, links)
