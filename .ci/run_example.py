"""Check that the installed `aero` program runs an example in a folder outside the checkout."""

import csv
import json
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "swing.world"
PROGRAM = Path(sysconfig.get_path("scripts")) / "aero"

with tempfile.TemporaryDirectory() as folder:
    shutil.copy(EXAMPLE, folder)
    command = [PROGRAM, "run", EXAMPLE.name, "--duration", "0.1", "-o", "run.csv", "--json"]
    summary = json.loads(subprocess.check_output(command, cwd=folder))
    with open(Path(folder, "run.csv"), encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))

assert summary["status"] == "finished", summary
assert float(rows[-1]["t"]) == 0.1, rows[-1]
print(f"{EXAMPLE.name} ran for {summary['steps']} steps on the backend {summary['backend']}")
