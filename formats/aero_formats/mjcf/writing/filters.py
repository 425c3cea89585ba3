"""The pairs of bodies that do not collide."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping

from aero_core import Scene
from aero_formats.common.tree import Tree
from aero_formats.mjcf.writing.draft import Draft


def write_filters(
    scene: Scene, tree: Tree, welds: Mapping[str, str | None], solid: Collection[str], draft: Draft
) -> None:
    """MuJoCo parts each moving body from its parent. That stays on if the scene does the same.

    Args:
        welds: For each body, the one that it moves with, or None if it stands still.
        solid: The bodies that have something to collide with.
    """
    joined = [(j.parent, j.child) for j in scene.joints if j.parent and not j.collide]
    ignored = {frozenset(pair) for pair in (*joined, *scene.ignored_pairs)}
    members: dict[str | None, list[str]] = defaultdict(list)
    for name in solid:
        members[welds[name]].append(name)
    neighbours = {
        frozenset((branch.body.name, above))
        for branch in tree.branches
        if branch.parent
        and (above := welds[branch.parent.name])
        and welds[branch.body.name] != above
    }
    parted = (pair for a, b in neighbours for pair in itertools.product(members[a], members[b]))
    if not all(frozenset(pair) in ignored for pair in parted):
        draft.disable("filterparent")
        neighbours = set()
    excluded = {
        frozenset((a, b)): (a, b)
        for a, b in (*joined, *scene.ignored_pairs)
        if a in solid and b in solid and welds[a] != welds[b]
        if frozenset((welds[a], welds[b])) not in neighbours
    }
    for a, b in excluded.values():
        draft.sections["contact"].add("exclude", body1=draft.body_name(a), body2=draft.body_name(b))
