"""A spanning tree of a scene's joints, for the formats that nest bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import attrs

from aero_core import Body, Joint, Scene


@attrs.frozen
class Branch:
    """A body, and how it hangs in the tree.

    Attributes:
        parent: The body above it, or None at the top.
        joint: What ties it to `parent`, or to the ground. With None it is at the top, and is
            free, fixed or kinematic as `body.motion` says.
        reversed: Whether `body` is the joint's parent. The joint's moves then lead from
            `body` up to `parent`: going down, take them last to first, about negated axes.
    """

    body: Body
    parent: Body | None = None
    joint: Joint | None = None
    reversed: bool = False


@attrs.frozen
class Tree:
    """Every body once, depth first with siblings in the scene's order; and the joints left over.

    Attributes:
        closers: The joints that are no branch: they close a loop, or were not usable.
    """

    branches: Sequence[Branch]
    closers: Sequence[Joint]


def spanning_tree(
    scene: Scene,
    usable: Callable[[Joint], bool] = lambda joint: True,
    rank: Callable[[Joint], float] = lambda joint: 0,
) -> Tree:
    """The tree, in near-linear time. A scene that is a tree already keeps its directions.

    Fixed and kinematic bodies count as a part of the ground, so they are always at the top.

    Args:
        usable: Whether a joint can be a branch.
        rank: A loop is cut at its joint of the highest rank.
    """
    chosen = _without_loops(scene, filter(usable, scene.joints), rank)
    names = {joint.name for joint in chosen}
    closers = tuple(joint for joint in scene.joints if joint.name not in names)
    return Tree(tuple(_hung(scene, chosen)), closers)


def _without_loops(
    scene: Scene, joints: Iterable[Joint], rank: Callable[[Joint], float]
) -> list[Joint]:
    """Kruskal's algorithm. Among equals, a joint that gives a body its first parent goes first."""
    leader: dict[str | None, str | None] = {None: None}
    leader |= {b.name: b.name if b.motion == "dynamic" else None for b in scene.bodies}

    def find(name: str | None) -> str | None:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    held = {body.name for body in scene.bodies if body.motion != "dynamic"}
    keyed = []
    for joint in sorted(joints, key=rank):
        keyed.append(((rank(joint), joint.child in held), joint))
        held.add(joint.child)
    chosen = []
    for _, joint in sorted(keyed, key=lambda pair: pair[0]):
        above, below = find(joint.parent), find(joint.child)
        if above != below:
            leader[below] = above
            chosen.append(joint)
    return chosen


def _hung(scene: Scene, joints: Sequence[Joint]) -> list[Branch]:
    bodies = {body.name: body for body in scene.bodies}
    order = {name: index for index, name in enumerate(bodies)}
    around: dict[str | None, list[Branch]] = defaultdict(list)
    for joint in joints:
        parent, child = bodies.get(joint.parent or ""), bodies[joint.child]
        around[joint.parent].append(Branch(child, parent, joint))
        if parent is not None:
            around[joint.child].append(Branch(parent, child, joint, reversed=True))
    children = {joint.child for joint in joints}
    tops = [*around[None], *(Branch(body) for body in scene.bodies if body.motion != "dynamic")]
    tops += [Branch(body) for body in scene.bodies if body.name not in children]
    seen: set[str] = set()
    families = []
    for top in tops:
        family, pending = [], [top]
        while pending:
            branch = pending.pop()
            if branch.body.name not in seen:
                seen.add(branch.body.name)
                family.append(branch)
                pending += sorted(around[branch.body.name], key=lambda b: -order[b.body.name])
        if family:
            families.append(family)
    families.sort(key=lambda family: order[family[0].body.name])
    return [branch for family in families for branch in family]
