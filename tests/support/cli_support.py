"""Runs the `aero` program."""

import contextlib
import io
import json
import sys
from typing import NamedTuple

from aero_core.cli import main

# With -P, the current folder cannot stand in for the installed package.
PYTHON = [sys.executable, "-P"]
PROGRAM = [*PYTHON, "-m", "aero_core"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def aero(*arguments):
    """Run it in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Outcome(code, out.getvalue(), err.getvalue())


def aero_json(*arguments):
    """The result of a command that must succeed."""
    outcome = aero(*arguments, "--json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)
