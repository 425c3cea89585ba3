"""Random AERO worlds as text, and short ways to read and write them."""

import random

import aero_core as aero
from aero_core.formats import Report


def read(folder, text, name="scene.world", report=None, **options):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return aero.load(path, report=report or Report(), **options)


def rewritten(folder, scene, name="again.world"):
    """The scene after writing and reading, and the losses."""
    losses = aero.save(scene, folder / name)
    return aero.load(folder / name, report=Report()), losses


class _Dice(random.Random):
    def reals(self, count, low=-3.0):
        return " ".join(repr(self.uniform(low, 3.0)) for _ in range(count))

    def sizes(self, count):
        return self.reals(count, 0.01)

    def colour(self):
        return " ".join(str(self.randrange(65536)) for _ in range(3))

    def some(self, *lines):
        return self.sample(lines, self.randint(0, len(lines)))

    def switch(self):
        return self.choice("YN")

    def solid(self, materials):
        kind, count = self.choice([("sphere", 1), ("box", 3), ("cylinder", 2)])
        return f"{kind} {self.sizes(count)} {self.choice(materials)}"


def _table(dice):
    if dice.random() < 0.3:
        return [], ["iron", "plastic", "rubber"]
    names = ["oak", "50%", "Blei-ä"]
    looks = ["", dice.colour(), f"{dice.colour()} {dice.sizes(3)}"]
    rows = [f"m {name} {dice.sizes(6)} {dice.choice(looks)}" for name in names]
    return [f"M {dice.choice([3, 32, 100])}", *rows, "Q"], names


def _configuration(dice):
    lines = dice.some(
        dice.choice(["h 0.002", "h 0.001 1e-6 0.01", "h 0 0 0"]),
        *(f"{letter} {dice.switch()} {dice.sizes(1)}" for letter in "ekg"),
        *(f"{letter} {dice.sizes(dice.randint(1, 2))}" for letter in "burj"),
        *(f"{letter} {dice.sizes(1)}" for letter in "mq"),
        f"s {dice.switch()}",
        f"a {dice.switch()} {dice.sizes(3)}",
    )
    return ["P", *lines, "Q"] if dice.random() < 0.7 else []


def _body(dice, name, materials):
    plane = f"plane {dice.choice(materials)}"
    kinds = [dice.solid(materials), plane, "nail", "mpoint", "point", "composed", "composed"]
    kind = dice.choice(kinds)
    lines = dice.some(
        f"m {dice.sizes(1)}",
        *(f"{letter} {dice.reals(3)}" for letter in "pvawu"),
        f"q {dice.reals(4)}",
        f"c {dice.colour()}",
        f"n {dice.sizes(3)}",
        "b -" + "".join(dice.some(*"gmk")),
        f"i {dice.randrange(2**31)}",
    )
    if kind == "composed":
        far = dice.choice([0, 0, 1e6])
        for _ in range(dice.randint(1, 4)):
            lines += [f"E {dice.solid(materials)}", f"p {far + dice.random()} {dice.reals(2)}"]
            lines += dice.some(f"m {dice.sizes(1)}", f"q {dice.reals(4)}", f"c {dice.colour()}")
        lines += dice.some(f"E sphere 0 {materials[0]}\nm 2\np {far} {dice.reals(2)}")
        lines.append("X")
    return [f"{name} {kind}", *lines]


def _link(dice, number, names):
    kinds = [f"rod {dice.sizes(1)}", "joint", f"spring {dice.sizes(2)}", f"damper {dice.sizes(1)}"]
    head = f"V{number} {' '.join(dice.sample(names, 2))} {dice.choice(kinds)}"
    return [head, *dice.some(f"a {dice.reals(3)}", f"b {dice.reals(3)}")]


def _force(dice, names):
    first, second = (f"{dice.choice(names)} {dice.choice(['', dice.reals(3)])}" for _ in range(2))
    kinds = [f"inertial {dice.reals(3)}", f"local {dice.reals(3)}", f"guided -2.5 {second}"]
    return f"F {dice.choice(['0 1.5', '-1e30 1e30'])} {first} {dice.choice(kinds)}"


def random_world(seed):
    dice = _Dice(seed)
    table, materials = _table(dice)
    names = [f"K{number}" for number in dice.sample(range(1, 30), dice.randint(2, 6))]
    lines = ["W", *table, *_configuration(dice), "Z"]
    lines += dice.some(f"t {dice.reals(1)}", f"g {dice.reals(3)}", f"s {dice.randint(-9, 99)}")
    for name in names:
        lines += _body(dice, name, materials)
    for number in dice.sample(range(1, 30), dice.randint(0, 5)):
        lines += _link(dice, number, names)
    lines += [_force(dice, names) for _ in range(dice.randint(0, 3))]
    return "\n".join([*lines, "Q", ""])
