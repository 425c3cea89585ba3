"""The names, the C shapes of the calls, and the errors."""

import array
import ctypes
import inspect
import math
import re
from pathlib import Path

import numpy as np
import pytest

from aero_core import InputError
from aero_plugins import bsde as b
from aero_plugins.bsde import reference
from aero_plugins.bsde.world import WORLDS
from bsde_support import CUBE_CORNERS, ball, cube, floor, get, joint, world
from shared_files import shared_file


def test_it_exports_the_standard_and_marks_all_else():
    assert sum(name.startswith("bsde") for name in b.__all__) == 74
    assert sum(name.startswith("BSDE_") for name in b.__all__) == 127
    assert sum(name.lower().startswith("aero") for name in b.__all__) == len(b.__all__) - 201


def test_names_values_and_parameters_are_the_documents():
    text = shared_file("specs/bsde.txt").read_text(encoding="utf-8")
    rows = re.findall(r"^((?:BSDE_\w+ ?)+)\t(\w+)", text, re.MULTILINE)
    constants = {name: int(value, 0) for names, value in rows for name in names.split()}
    assert constants == {name: getattr(b, name) for name in b.__all__ if name.startswith("BSDE_")}
    declared = re.findall(r"(bsde\w+)\((.*)\);", text)
    assert {name: re.findall(r"(\w+)(?:,|$)", listed) for name, listed in declared} == {
        name: list(inspect.signature(getattr(b, name)).parameters)
        for name in b.__all__
        if name.startswith("bsde")
    }


def test_the_reference_page_is_current():
    page = Path(__file__).resolve().parents[2] / "docs" / "bsde-reference.md"
    assert page.read_text(encoding="utf-8") == reference.page()
    assert [name for name in b.__all__ if not re.search(f"`{name}[`(]", reference.page())] == []


def test_strings():
    strings = [b.bsdeGetString(number) for number in range(256)]
    assert (strings[b.BSDE_NULL], strings[b.BSDE_ENGINE]) == ("", "aero")
    assert strings[b.BSDE_VERSION] == "0.02"
    assert all(strings[1:6])
    assert set(strings[6:]) == {None}


@pytest.mark.parametrize(
    "make",
    [
        list,
        lambda values: array.array("f", values),
        lambda values: np.array(values, dtype=np.float32),
        lambda values: np.reshape(np.array(values, dtype=float), (2, 2)),
        lambda values: np.repeat(np.array(values, dtype=float), 2)[::2],
        lambda values: (ctypes.c_double * 4)(*values),
    ],
)
def test_any_array_is_read_and_filled_up_to_the_count(make):
    world()
    solid, out = ball(), make([9, 9, 9, 9])
    b.bsdeSetAttrFV(solid, b.BSDE_ORIGIN, make([1, 2.5, 3, 7]), 3)
    assert b.bsdeGetAttrFV(solid, b.BSDE_ORIGIN, out, 3) == [1, 2.5, 3]
    assert np.ravel(out).tolist() == [1, 2.5, 3, 9]


def test_a_pose_that_returns_through_c_floats_keeps_its_precision():
    world()
    solid, floats = ball(ORIGIN=(0.1, 0.2, 0.3)), array.array("f", [0, 0, 0])
    b.bsdeGetAttrFV(solid, b.BSDE_ORIGIN, floats, 3)
    b.bsdeSetAttrFV(solid, b.BSDE_ORIGIN, floats, 3)
    assert get(solid, "ORIGIN").tolist() == [0.1, 0.2, 0.3]


BOX, BALL, PLANE, HINGE, UNBOUND = 1, 2, 3, 1, 2
REFUSED = [
    ("bsdeBindWorld", (10**6,), "no world has the handle 1000000"),
    ("bsdeHide", (0,), "no solid has the handle 0"),
    ("bsdeDestroy", ([1],), r"no solid has the handle \[1\]"),
    ("bsdeGetAttrF", (9, b.BSDE_MASS), "no solid has the handle 9"),
    ("bsdeGetJointAttrF", (3, b.BSDE_RADIUS), "no joint has the handle 3"),
    ("bsdeGetAttrF", (BOX, 0x999), "no attribute 0x0999"),
    ("bsdeGetAttrF", (BOX, b.BSDE_MAXSTEP), "solid has no attribute BSDE_MAXSTEP"),
    ("bsdeSetWorldAttrF", (b.BSDE_MASS, 1), "world has no attribute BSDE_MASS"),
    ("bsdeGetAttrF", (BOX, b.BSDE_ORIGIN), "BSDE_ORIGIN has the type V3"),
    ("bsdeSetAttrI", (BOX, b.BSDE_STATIC, 0.5), "BSDE_STATIC must be a whole number"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_ORIGIN, [1, 2, 3], 2), "BSDE_ORIGIN has 3 values.* 2"),
    ("bsdeGetAttrFV", (BOX, b.BSDE_ROTATION, [0] * 4, 3), "BSDE_ROTATION has 4 values.* 3"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_ORIGIN, [1, 2], 3), "BSDE_ORIGIN asks for 3.* has 2"),
    ("bsdeGetAttrFV", (BOX, b.BSDE_ORIGIN, [0], 3), "BSDE_ORIGIN asks for 3.* has 1"),
    ("bsdeGetAttrFV", (BOX, b.BSDE_ORIGIN, (0, 0, 0), 3), "BSDE_ORIGIN.*not writable"),
    ("bsdeGetAttrFV", (BOX, b.BSDE_ORIGIN, np.zeros(3, int), 3), "BSDE_ORIGIN cannot hold"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_ORIGIN, None, 3), "BSDE_ORIGIN needs an array"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_ORIGIN, "123", 3), "BSDE_ORIGIN needs.*numbers"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_ORIGIN, [1, math.nan, 3], 3), "BSDE_ORIGIN must be finite"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_ROTATION, [0] * 4, 4), "BSDE_ROTATION.*length 1"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_MINS, [1, 0, 0], 3), "BSDE_MINS.*below its maxima"),
    ("bsdeSetAttrFV", (BALL, b.BSDE_MAXS, [1, 1, 1], 3), "BSDE_MAXS: only a box"),
    ("bsdeSetAttrFV", (BALL, b.BSDE_NORMAL, [1, 0, 0, 0], 4), "BSDE_NORMAL: only a plane"),
    ("bsdeSetAttrFV", (BOX, b.BSDE_INERTIA_TENSOR, [1] * 9, 9), "TENSOR.*principal moments"),
    ("bsdeSetAttrIV", (BOX, b.BSDE_FACE_COUNTS, [3], 1), "BSDE_FACE_COUNTS is read-only"),
    ("bsdeSetAttrF", (BOX, b.BSDE_MASS, 0), "BSDE_MASS.*needs a mass"),
    ("bsdeSetAttrF", (BOX, b.BSDE_FRICTION, -1), "BSDE_FRICTION must be >= 0"),
    ("bsdeSetAttrF", (BALL, b.BSDE_HEIGHT, 1), "BSDE_HEIGHT: a Sphere has no height"),
    ("bsdeSetAttrF", (BALL, b.BSDE_RADIUS, 1e200), "BSDE_RADIUS"),
    ("bsdeSetAttrI", (PLANE, b.BSDE_STATIC, 0), "BSDE_STATIC: a plane"),
    ("bsdeSetWorldAttrF", (b.BSDE_MAXSTEP, 0), "BSDE_MAXSTEP must be > 0"),
    ("bsdeSetWorldAttrFV", (b.BSDE_TRIGGER_ARRAY, [1], 1), "TRIGGER_ARRAY.*pairs"),
    ("bsdeStepWorld", (-1,), "must not be negative"),
    ("bsdeStepWorld", (math.inf,), "must be a finite number"),
    ("bsdeSetTriggerArray", ([0] * 5, 3), "asks for 6 values.* has 5"),
    ("bsdeSetTriggerArray", (array.array("b", [0, 0]), 1), "trigger array cannot hold"),
    ("bsdeNewSphere", (0,), "radius must be greater than 0"),
    ("bsdeNewAABB", (1, 0, 0, 0, 1, 1), "below its maxima"),
    ("bsdeNewPlane", (0, 0, 0, 1), "a direction cannot be"),
    ("bsdeNewTriMeshF", (CUBE_CORNERS, [0, 1, 8], 8, 1), "vertex 8"),
    ("bsdeNewJoint", (b.BSDE_JOINT_OTHER,), "0x0240.*no type of joint"),
    ("bsdeBindJointSolids", (HINGE, BOX, 7), "no solid has the handle 7"),
    ("bsdeBindJointSolids", (HINGE, BOX, BOX), "solid 1 to itself"),
    ("bsdeSetJointAttrFV", (UNBOUND, b.BSDE_ORIGIN, [0] * 3, 3), "bsdeBindJointSolids first"),
    ("bsdeSetJointAttrFV", (HINGE, b.BSDE_DIRECTION, [0] * 3, 3), "BSDE_DIRECTION: a direction"),
    ("bsdeEnd", (), "bsdeBegin first"),
    ("bsdeVertex3f", (0, 0, 0), "bsdeBegin first"),
    ("bsdeBegin", (b.BSDE_BSP_FACE,), "starts with BSDE_SOLID_BSP"),
    ("bsdeSRand2", (1, "2"), "a seed"),
    ("aeroFindSolid", ("solid-9",), "no solid is named 'solid-9'"),
    ("aeroNewWorld", ("swing.world",), "needs a Scene"),
]


@pytest.mark.parametrize(("function", "arguments", "message"), REFUSED)
def test_a_bad_call_names_its_cause_and_changes_nothing(function, arguments, message):
    world()
    joint("HINGE", cube(), ball(ORIGIN=(0, 0, 3)), DIRECTION=(0, 1, 0))
    floor()
    b.bsdeNewJoint(b.BSDE_JOINT_BALL)
    before = b.aeroGetScene()
    with pytest.raises(InputError, match=message):
        getattr(b, function)(*arguments)
    assert b.aeroGetScene() == before
    assert (ball(), b.bsdeNewJoint(b.BSDE_JOINT_BALL)) == (4, 3)
    assert WORLDS.bound.construction is None
