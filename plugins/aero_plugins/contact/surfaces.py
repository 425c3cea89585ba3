"""The mixed values of each pair of materials that meets, and each collider's own."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from aero_core import Material, Sphere
from aero_core.kernels import Floats, Ints, Record, Table, Vec3, Vec3s, kernel, slot
from aero_core.plugin import Collider, Model, Surface

_MIXED_AT_ONCE = 24
"""Up to this many materials, every pair is mixed at set-up; beyond it, when it first meets."""
_ROUND = ("Sphere", "Cylinder", "Capsule", "Ellipsoid")


class Surfaces(Table):
    """Rows of `Surface`."""

    friction: Floats
    static_friction: Floats
    restitution: Floats
    stiffness: Floats
    damping: Floats
    soft: Ints
    slip: Floats
    rolling_resistance: Floats
    spinning_resistance: Floats

    def put(self, row: int, surface: Surface) -> None:
        self.reserve(row + 1)
        self.count = max(self.count, row + 1)
        for field in attrs.fields(Surface):
            getattr(self, field.name)[row] = getattr(surface, field.name)
        self.soft[row] = surface.soft and math.isfinite(surface.stiffness)


class Mixer(Record):
    """Finds the row of `surfaces` for a pair of materials, in a hash table with open addressing."""

    surfaces: Surfaces
    kinds: int
    keys: Ints
    rows: Ints

    def __init__(self, materials: Sequence[Material], model: Model) -> None:
        self.materials = materials
        names = sorted({material.mixing for material in materials})
        rules = {name: model.registry.get("materials", name) for name in names}
        self.rules = {
            name: rule() if isinstance(rule, type) else rule for name, rule in rules.items()
        }
        self.kinds = len(materials)
        self.surfaces = Surfaces(capacity=64)
        self._known: dict[int, int] = {}
        self._rehash(64)
        if self.kinds <= _MIXED_AT_ONCE:
            for first, second in itertools.combinations_with_replacement(range(self.kinds), 2):
                self.learn(first * self.kinds + second)

    def mixed(self, first: Material, second: Material) -> Surface:
        names = sorted((first.mixing, second.mixing), key=lambda n: (-self.rules[n].priority, n))
        surface: Surface = self.rules[names[0]].mix(first, second)
        return surface

    def _rehash(self, size: int) -> None:
        self.keys, self.rows = np.full(size, -1), np.zeros(size, dtype=np.int64)
        for key, row in self._known.items():
            place = self.place_of(key)
            self.keys[place], self.rows[place] = key, row

    @kernel
    def place_of(self, key: int) -> int:
        last = len(self.keys) - 1
        place = (key * 40503 + (key >> 7)) & last
        while self.keys[place] != key and self.keys[place] >= 0:
            place = (place + 1) & last
        return place

    @slot
    def learn(self, key: int) -> int:
        first, second = divmod(key, self.kinds)
        row = self._known[key] = self.surfaces.count
        self.surfaces.put(row, self.mixed(self.materials[first], self.materials[second]))
        if 2 * len(self._known) > len(self.keys):
            self._rehash(4 * len(self.keys))
        place = self.place_of(key)
        self.keys[place], self.rows[place] = key, row
        return row

    @kernel
    def surface_of(self, first: int, second: int) -> int:
        key = min(first, second) * self.kinds + max(first, second)
        place = self.place_of(key)
        row: int = self.rows[place] if self.keys[place] == key else self.learn(key)
        return row


class Skins(Table):
    """What contact needs to know of each collider. Directions are in the frames of `Bodies`."""

    mixer: Mixer
    body: Ints
    material: Ints
    size: Floats
    """The bounding radius."""
    reach: Floats
    """How far its surface can move, at most, for each radian that its body turns."""
    solid: Ints
    pushes: Floats
    """0 for a shape of a one-way body, else 1."""
    round: Floats
    grain: Vec3s
    grain_power: Floats
    """The friction axis, and the logarithm of the friction ratio."""
    belt: Vec3s
    world_belt: Vec3s
    any_grain: bool
    any_belt: bool

    def __init__(self, colliders: Sequence[Collider], model: Model) -> None:
        super().__init__(len(colliders))
        self.any_grain = self.any_belt = False
        kinds: dict[Material, int] = {}
        known: dict[int, int] = {}  # Hashing a material is slow, and most shapes share theirs.
        for i, collider in enumerate(colliders):
            shape, material = collider.shape, collider.shape.material
            if id(material) not in known:
                known[id(material)] = kinds.setdefault(material, len(kinds))
            self.material[i], self.body[i] = known[id(material)], collider.body
            self.size[i] = size = shape.geometry.bounding_radius
            turning = 0.0 if isinstance(shape.geometry, Sphere) or math.isinf(size) else size
            self.reach[i] = math.hypot(*collider.pose.position) + turning
            self.solid[i] = shape.role == "solid"
            self.pushes[i] = model.members[collider.body].solid
            self.round[i] = type(shape.geometry).__name__ in _ROUND
            self._add_directions(i, collider, material)
        self.mixer = Mixer(list(kinds), model)

    def _add_directions(self, i: int, collider: Collider, material: Material) -> None:
        if material.friction_ratio != 1 and any(material.friction_axis):
            self.any_grain = True
            axis = Vec3(*collider.pose.turn(material.friction_axis))
            self.grain[i] = axis / math.hypot(*axis)
            self.grain_power[i] = math.log(max(material.friction_ratio, 1e-6))
        if any(material.surface_velocity):
            self.any_belt = True
            if material.surface_axes == "world":
                self.world_belt[i] = Vec3(*material.surface_velocity)
            else:
                self.belt[i] = Vec3(*collider.pose.turn(material.surface_velocity))
