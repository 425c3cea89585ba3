"""Do as a plugin's author does: generate a package of each kind, install it, check it, use it."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "swing.world"
AERO = Path(sysconfig.get_path("scripts")) / "aero"
KINDS = "integrator", "force", "collision", "format", "backend"
NAMES = [f"my-{kind}" for kind in KINDS]

# A ball on the floor swings about its spring's length, 1 m, until half a period has passed.
SCENE = """
import aero_core as aero

ice = aero.Material(friction=0)
ball = aero.Body("ball", [aero.Shape(aero.Sphere(0.1), ice)], position=(1.2, 0, 0.1), mass=1)
floor = aero.Body("floor", [aero.Shape(aero.Plane(), ice)], motion="fixed")
parameters = {"length": 1, "linear": 3.14159265**2 * 4}
link = aero.Force("link", "my-force", [None, "ball"], parameters, points=[(0, 0, 0.1), (0, 0, 0)])
aero.save(aero.Scene([ball, floor], (), [link], gravity=(0, 0, -9.81)), "ball.json")
"""
CHOSEN = {kind: f"my-{kind}" for kind in ("integrator", "collision", "backend")}
OPTIONS = [f"--{kind}={name}" for kind, name in CHOSEN.items()]


def main(folder):
    def run(*command):
        subprocess.run(command, cwd=folder, check=True)

    def python(*arguments):
        run(sys.executable, *arguments)

    def result(*arguments):
        return json.loads(subprocess.check_output([AERO, *arguments, "--json"], cwd=folder))

    for kind, name in zip(KINDS, NAMES, strict=True):
        run(AERO, "plugins", "new", kind, name)
    python("-m", "pip", "install", "--quiet", *(f"--editable=./{name}" for name in NAMES))
    run(AERO, "plugins", "check", *NAMES)
    python("-m", "pytest", "--quiet", *NAMES)
    python("-m", "mypy", "--strict", *(f"{n}/{part}" for n in NAMES for part in ("src", "tests")))

    python("-c", SCENE)
    summary = result("run", "ball.json", "--duration=0.5", "--dt=0.002", *OPTIONS, "-o", "run.csv")
    assert summary.items() >= CHOSEN.items(), summary
    row = Path(folder, "run.csv").read_text().splitlines()[-2].split(",")
    assert row[1] == "ball", row
    assert abs(float(row[2]) - 0.8) + abs(float(row[4]) - 0.1) < 1e-4, row

    swings = [result("run", EXAMPLE, "--duration=0.1", *options) for options in (OPTIONS, [])]
    assert abs(swings[0]["energy"] / swings[1]["energy"] - 1) < 1e-4, swings

    assert result("convert", "ball.json", "ball.my-format")["losses"]
    assert result("info", "ball.my-format")["bodies"][0]["com"] == [1.2, 0, 0.1]
    print("a generated plugin of each kind was installed, checked and used")


try:
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
finally:
    # tox keeps its environment, and the next run needs these names free.
    packages = [f"aero-{kind}-my-{kind}" for kind in KINDS]
    subprocess.run([sys.executable, "-m", "pip", "uninstall", "--quiet", "--yes", *packages])
