"""Runs the checks of `aero_core.testing`."""

import pytest

from aero_core.testing import CheckFailed, CheckSkipped, checks


def check_named(kind, plugin, name, **more):
    (check,) = [check for check in checks(kind, plugin, **more) if check.name == name]
    return check


def assert_fails(kind, plugin, name, advice):
    with pytest.raises(CheckFailed, match=f"(?s){advice}"):
        check_named(kind, plugin, name)()


def passed_checks(kind, plugin):
    """The names of the checks that applied. One that fails comes through."""
    passed = []
    for check in checks(kind, plugin):
        try:
            check()
        except CheckSkipped as reason:
            if check.name == "loads":
                pytest.skip(str(reason))
        else:
            passed.append(check.name)
    return passed
