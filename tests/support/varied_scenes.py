"""Random scenes that use every part of the scene model, and damage for the files of them."""

import random
import re

import numpy as np

import aero_core as aero
from aero_core.formats import Report

ODD_NAMES = ["USE", "DEF", "a b", 'say "hi"', "x\ny", "}", "# no", "größe", "1st", "\\", "\ud800"]
TETRAHEDRON = (
    [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)],
    [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)],
)
RING = [[(-2, -2), (2, -2), (2, 2), (-2, 2)], [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
LARGE = aero.Mesh(*TETRAHEDRON), aero.ConvexHull(*TETRAHEDRON), aero.Prism(RING, 0.5)
SUBSETS = {
    "free": "tx ty tz rx ry rz",
    "ball": "rx ry rz",
    "hinge": "rx",
    "slider": "tx",
    "cylindrical": "tx rx",
    "planar": "ty tz rx",
    "universal": "rx ry",
    "fixed": "",
}


class _Dice(random.Random):
    def vector(self, count=3):
        return tuple(self.uniform(-2, 2) for _ in range(count))

    def size(self):
        return self.uniform(0.1, 2)

    def some(self, **fields):
        return {name: value for name, value in fields.items() if self.random() < 0.4}

    def pose(self):
        return aero.Pose(**self.some(position=self.vector(), orientation=self.vector(4)))

    def appearance(self):
        look = self.some(colour=(0.25, self.random(), 1), transparency=0.5, roughness=self.random())
        return aero.Appearance(**look)

    def material(self):
        return aero.Material(
            self.choice(["oak", "default", *ODD_NAMES]),
            **self.some(
                density=self.size(),
                friction=self.size(),
                static_friction=self.size(),
                surface_velocity=self.vector(),
                surface_axes="world",
                mixing="substance",
                parameters={"slip": self.random(), "kind": "foam"},
                appearance=self.appearance(),
            ),
        )

    def geometry(self, depth):
        if depth < 2 and self.random() < 0.2:
            return aero.Group(self.shapes(depth + 1))
        a, b, c = self.size(), self.size(), self.size()
        simple = aero.Sphere(a), aero.Box((a, b, c)), aero.Cylinder(a, b), aero.Capsule(a, b)
        open_ = aero.HollowSphere(a), aero.Plane(), aero.BoundedPlane((a, b))
        return self.choice([*simple, aero.Ellipsoid((a, b, c)), *open_, *LARGE])

    def shapes(self, depth=0):
        return [
            aero.Shape(
                self.geometry(depth),
                pose=self.pose(),
                **self.some(
                    material=self.material(),
                    appearance=self.appearance(),
                    mass=self.size(),
                    role=self.choice(["visual", "trigger", "fluid"]),
                    mask=2**62 + 1,
                    name=self.choice(["skin", "part0", *ODD_NAMES]),
                ),
            )
            for _ in range(self.randrange(3))
        ]

    def body(self, name):
        return aero.Body(
            name,
            self.shapes(),
            **self.some(
                position=self.vector(),
                orientation=self.vector(4),
                velocity=self.vector(),
                angular_velocity=self.vector(),
                mass=self.size(),
                com=self.vector(),
                inertia=[[2, 0.1, -0.2], [0.1, 3, 0.3], [-0.2, 0.3, 2 + self.size()]],
                motion=self.choice(["dynamic", "kinematic", "fixed"]),
                gravity=False,
                collides=False,
            ),
        )

    def axis(self, direction, **more):
        drive = aero.Drive("position", self.size(), **self.some(max_effort=3, damping=self.size()))
        stated = self.some(lower=-1, upper=self.size(), effort=1 / 3, stiffness=5, drive=drive)
        return aero.Axis(direction, **stated, **self.some(name="q 1", position=7.0), **more)

    def joint(self, name, bodies):
        parent, child = self.sample(bodies, 2)
        kind = self.choice([*SUBSETS, "general", "distance", "serial"])
        parameters = {"general": {"locked": "ty rz"}, "distance": {"length": 2.0}}.get(kind, {})
        axes = [self.axis(d) for d in SUBSETS.get(kind, "").split() if self.random() < 0.5]
        if kind == "serial":
            axes = [self.axis(d, frame=self.pose()) for d in ("rz", "ball", "rz")]
        return aero.Joint(
            name,
            kind,
            self.choice([None, parent, parent]),
            child,
            parent_frame=self.pose(),
            child_frame=self.pose(),
            parameters=parameters,
            axes=axes,
            **self.some(collide=True, compliance=aero.Compliance(1e4, self.size())),
        )

    def force(self, name, bodies):
        law, count, parameters = self.choice(
            [
                ("constant", 1, {"force": self.vector()}),
                ("local", 1, {"torque": self.vector()}),
                ("viscous", 1, {"linear": self.size()}),
                ("pull", 2, {"force": self.size()}),
                ("spring", 2, {"stiffness": self.size(), "length": 1}),
                ("damper", 2, {"damping": self.size()}),
                ("air-damping", 0, {"linear": 0.5}),
                ("magnet", 2, {"poles": ("n", "s"), "seed": 2**60 + 1, "on": True, "k": (1.5,)}),
            ]
        )
        ends = self.sample([None, *bodies], count)
        stated = self.some(points=[self.vector() for _ in ends], start=0.5, stop=2.0)
        return aero.Force(name, law, ends, parameters, **stated)


def varied_scene(seed):
    """Well formed, but with no claim to make physical sense."""
    dice = _Dice(seed)

    def names(least):
        return dice.sample([f"part{k}" for k in range(6)] + ODD_NAMES, dice.randint(least, 5))

    bodies = names(2)
    joints = [dice.joint(name, bodies) for name in names(1)]
    terms = [aero.Term(j.name, dice.size(), dice.choice(["", "rx", "ti"])) for j in joints[:2]]
    gears = dice.some(value=None, axis=dice.axis("length"))
    settings = dice.some(integrator="rk45", dt=1 / 3, adaptive=False, solver_iterations=7)
    return aero.Scene(
        [dice.body(name) for name in bodies],
        joints,
        [dice.force(name, bodies) for name in names(0)],
        **dice.some(
            couplings=[aero.Coupling("gears", terms, **gears)],
            ignored_pairs=[bodies[:2]],
            gravity=dice.vector(),
            time=12345.678901234567,
            materials=[dice.material(), dice.material()],
            settings=aero.Settings(**settings),
        ),
    )


def loaded(path, text, report=None, **options):
    path.write_text(text, encoding="utf-8")
    return aero.load(path, report=report or Report(), **options)


def saved_again(path, scene, **options):
    """The scene after writing and reading, and the losses."""
    losses = aero.save(scene, path, report=Report(), **options)
    return aero.load(path, report=Report()), losses


def as_people_save(text):
    """The same text as other editors would store it."""
    yield text.replace("\n", "\r\n").encode("utf-8-sig")
    yield text.encode("utf-16")
    yield ("\n\n" + text.replace("  ", "\t").rstrip()).encode()


def lines_of_refusals(path, texts, odd, count, **options):
    """Read `count` texts with a word or two swapped. Any error but ours comes through."""
    dice, lines = random.Random(1), []
    for index in range(count):
        words = re.findall(r'"[^"\n]*"|[\w.+-]+|\s+|.', texts[index % len(texts)])
        spots = [k for k, word in enumerate(words) if word.strip()]
        for spot in dice.sample(spots, dice.randint(1, 2)):
            words[spot] = dice.choice([dice.choice(odd), words[dice.choice(spots)]])
        try:
            loaded(path, "".join(words), **options)
        except aero.FileError as error:
            lines.append(error.line)
    return lines


def assert_same_motion(first, second, duration=0.1):
    runs = [
        aero.Simulation(scene, backend="numpy", integrator="rk4", dt=0.01, collisions=False).run(
            duration, sample=duration
        )
        for scene in (first, second)
    ]
    names = [body.name for body in second.bodies]
    rows = [names.index(body.name) for body in first.bodies]
    assert np.abs(runs[0].position[-1] - runs[0].position[0]).max() > 1e-4
    for name in ("position", "velocity", "angular_velocity"):
        ours, theirs = (getattr(run, name)[-1] for run in runs)
        np.testing.assert_allclose(ours, theirs[rows], rtol=0, atol=1e-9)
