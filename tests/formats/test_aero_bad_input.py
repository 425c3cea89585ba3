import random

import pytest

import aero_core as aero
from aero_worlds import random_world, read

# A bar stands for the end of a line.
BAD = [
    ("Z|K1 sphere 1 irn|Q", 2, "unknown material 'irn'; did you mean 'iron'"),
    ("M 1|m oak 1 1 1 1 1 1|Q|Z|K1 plane iron|Q", 5, "unknown material 'iron'"),
    ("Z|K1 nail|V1 K1 K2 joint|Q", 3, "unknown body K2"),
    ("Z|K1 nail|F 0 1 K1 guided 1 K9|Q", 3, "unknown body K9"),
    ("Z|K1 nail|K01 nail|Q", 3, "duplicate K1; the first is at line 2"),
    ("Z|K1 nail|K2 nail|V1 K1 K2 joint|V1 K1 K2 damper 1|Q", 5, "duplicate V1"),
    ("Z|K1 nail|p 0 0 0|p 1 1 1|Q", 4, "duplicate 'p'"),
    ("Z|g 0 0 0|g 0 0 1|Q", 3, "duplicate g"),
    ("M 2|m a 1 1 1 1 1 1|m a 1 1 1 1 1 1|Q", 3, "duplicate material 'a'"),
    ("M 1|m a 1 1 1 1 1 1|m b 1 1 1 1 1 1|Q", 3, "capacity"),
    ("Z|K1 nail", 2, "expected Q to end the state from line 1, found the end of the file"),
    ("M 1|Z|Q", 2, "expected Q to end the material table from line 1, found 'Z'"),
    ("X|Z|Z|Q|Y", 3, "expected Q"),
    ("X|Z|Q", 3, "expected Y"),
    ("Z|Q|Z|Q", 3, "between X and Y"),
    ("Z|Q|K1 nail", 3, "found 'K1'"),
    ("W|M 1|Q", 3, "expected Z"),
    ("", 1, "expected Z"),
    ("Z|g 0 nan 0|Q", 2, "a finite number for gravity, found 'nan'"),
    ("Z|t 1e999|Q", 2, "a finite number"),
    ("Z|t 1_0|Q", 2, "found '1_0'"),
    ("Z|K1 box 1 -2 3 iron|Q", 2, "the size must not be negative"),
    ("M 1|m a 1 1|1 1|-1 1|Q", 4, "the stiffness must not be negative"),
    ("Z|K1 sphere 1e200 iron|Q", 2, "K1: mass must be a finite number"),
    ("Z|g 0 -9,81 0|Q", 2, "decimal comma"),
    ("Z|g 0, -9.81, 0|Q", 2, "not commas"),
    ("Z|g 0 1|K1 nail|Q", 2, "found the end of the line"),
    ("Z|g 0 1 2 3|Q", 2, "expected the end of the 'g' record, found '3'"),
    ("Z|K1 cuboid 1 1 1 iron|Q", 2, "expected a body type, found 'cuboid'"),
    ("Z|K1 nail|q 0 0 0 0|Q", 3, "quaternion"),
    ("Z|K1 nail|c 0 0 65536|Q", 3, "from 0 to 65535"),
    ("Z|K1 nail|b -x|Q", 3, "flags"),
    ("Z|p 0 0 0|Q", 2, "expected a body"),
    ("Z|k1 nail|Q", 2, "case"),
    ("Z|K1 nail|V1 K1 K1 joint|Q", 3, "to itself"),
    ("Z|K1 nail|F 2 1 K1 local 0 0 0|Q", 3, "before it starts"),
    ("Z|K1 composed|E sphere 1 iron|Q", 4, "expected X to end the composed body from line 2"),
    ("Z|K1 composed|X|Q", 2, "at least one part"),
    ("Z|K1 composed|E plane iron|X|Q", 3, "found 'plane'"),
    ("Z|K1 nail|E sphere 1 iron|Q", 3, "outside a composed body"),
    ("P|e maybe 1|Q", 2, "Y or N"),
    ("P|z 1|Q", 2, "expected a setting"),
    ("P|h 0.1 0.5 0.2|Q", 2, "shortest step"),
]


@pytest.mark.parametrize(("text", "line", "cause"), BAD)
def test_an_error_has_the_place_and_the_cause(tmp_path, text, line, cause):
    with pytest.raises(aero.FileError) as caught:
        read(tmp_path, text.replace("|", "\n"))
    assert str(caught.value).startswith(f"{tmp_path / 'scene.world'}:{line}: ")
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    "option", [{"state": "last"}, {"state": 1}, {"state": -2}, {"plane_normal": "up"}]
)
def test_bad_options_are_named(tmp_path, option):
    with pytest.raises(aero.InputError, match=next(iter(option))):
        read(tmp_path, "Z\nQ", **option)


def test_damaged_files_raise_only_our_error_with_a_line(tmp_path):
    dice = random.Random(1)
    odd = ["", "\n", "-1", "0", "1e308", "1e-320", "inf", "9" * 5000, "²", "#", *"QXYZEKVFMPm"]
    lines = []
    for seed in range(400):
        words = random_world(seed % 40).replace("\n", " \n ").split(" ")
        for _ in range(dice.randint(1, 2)):
            words[dice.randrange(len(words))] = dice.choice(dice.choice([odd, words]))
        try:
            read(tmp_path, " ".join(words))
        except aero.FileError as error:
            lines.append(error.line)
    assert 200 < len(lines) < 400
    assert all(lines)
