import json
import math
from pathlib import Path

import attrs
import jsonschema
import pytest

import aero_core as aero
from aero_core.files import LossError
from aero_core.plugin import ForceLaw
from aero_formats.json.schema import SCHEMA_FILE, schema_text
from sample_scenes import ball, tumbling_pair
from varied_scenes import (
    LARGE,
    as_people_save,
    assert_same_motion,
    lines_of_refusals,
    loaded,
    saved_again,
    varied_scene,
)

ROOT = Path(__file__).resolve().parents[2]
HEAD = '{"format": "aero-scene", "version": 1,\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.json"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(SCHEMA_FILE.read_text(encoding="utf-8"))
    return jsonschema.Draft202012Validator(schema)


def test_the_shipped_schema_follows_the_classes(validator):
    advice = "the scene's classes changed: run `python -m aero_formats.json.schema`"
    is_current = json.loads(schema_text()) == validator.schema
    assert is_current, advice
    validator.check_schema(validator.schema)


def test_any_scene_survives_and_fits_the_schema(path, validator):
    for seed in range(60):
        scene = varied_scene(seed)
        assert saved_again(path, scene) == (scene, [])
        if seed < 15:
            validator.validate(json.loads(path.read_bytes()))


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.world")), ids=lambda p: p.stem)
def test_examples_survive_with_their_extras(path, example):
    scene = aero.load(example)
    assert saved_again(path, scene) == (scene, [])


def test_what_is_read_moves_as_the_original(path):
    assert_same_motion(tumbling_pair(), saved_again(path, tumbling_pair())[0])


def test_the_manuals_example_falls(path):
    page = (ROOT / "docs/formats/json.md").read_text(encoding="utf-8")
    scene = loaded(path, page.split("```json\n")[1].split("```")[0])
    assert scene.bodies[0].mass == pytest.approx(700 * 4 / 3 * math.pi * 0.1**3)
    run = aero.Simulation(scene, backend="numpy", collisions=False).run(0.05)
    assert run.position[-1, 0, 2] == pytest.approx(1 - 9.81 * 0.05**2 / 2)


def test_numbers_are_exact_and_short(path):
    scene = aero.Scene(gravity=(1 / 3, 12345.678901234567, 9.80665))
    assert saved_again(path, scene) == (scene, [])
    assert "[0.3333333333333333, 12345.678901234567, 9.80665]" in path.read_text()


def test_nested_data_of_a_strangers_law_survives(path):
    data = {"table": [[1, 2.5], {"deep": [None, True, "x"]}], "": {}}
    scene = aero.Scene(forces=[aero.Force("f", "not-installed", (), data)], extras={"theirs": data})
    assert saved_again(path, scene) == (scene, [])


def test_a_mesh_of_many_shapes_is_written_and_read_once(path):
    scene = aero.Scene([aero.Body(f"b{k}", [aero.Shape(LARGE[0])]) for k in range(5)])
    again, _ = saved_again(path, scene)
    assert path.read_text().count('"vertices"') == 1
    assert again == scene
    assert len({id(body.shapes[0].geometry) for body in again.bodies}) == 1


def test_code_is_reported_as_lost(path):
    class Wind(ForceLaw):
        pass

    @attrs.frozen
    class Die(aero.Box):
        pass

    bell = aero.Material("bell", callback=print)
    die = aero.Body("die", [aero.Shape(Die((1, 2, 3)), bell), aero.Shape(aero.Geometry())])
    settings = aero.Settings(integrator=object(), dt=0.5)
    scene = aero.Scene([die], forces=[aero.Force("wind", Wind, "die")], settings=settings)
    again, losses = saved_again(path, scene)
    assert [(loss.object, loss.outcome) for loss in losses] == [
        ("bell", "dropped"),
        ("die", "written as a mesh"),
        ("die", "dropped"),
        ("wind", "dropped"),
        ("scene", "dropped"),
    ]
    assert again.bodies[0].volume == pytest.approx(6)
    assert (again.forces, again.settings) == ((), aero.Settings(dt=0.5))
    with pytest.raises(LossError, match="Wind"):
        aero.save(scene, path, strict=True)


def test_it_reads_as_people_save_it_under_any_suffix(path):
    scene = aero.Scene([ball("größe")])
    aero.save(scene, path)
    for data in as_people_save(path.read_text(encoding="utf-8")):
        for other in path.with_suffix(".JSON"), path.with_suffix(".txt"):
            other.write_bytes(data)
            assert aero.load(other) == scene


def _shape(geometry):
    return '"bodies": [{"name": "a", "shapes": [|{"geometry":|' + geometry + "}]}]}"


# A bar stands for the end of a line. The schema refuses these too.
MALFORMED = [
    ('"bodys": []}', 2, "did you mean 'bodies'"),
    ('"bodies": [|{"name": "a"},|{"mass": 1}]}', 4, "bodies[1]: the key 'name' is missing"),
    ('"bodies": [{"name": "a",|"mass": "2"}]}', 3, 'mass: expected a finite number, found "2"'),
    ('"bodies": [{"name": "a",|"gravity": "false"}]}', 3, "expected true or false"),
    ('"bodies": [{"name": "a",|"motion": "fix"}]}', 3, "did you mean 'fixed'"),
    ('"bodies": {}}', 2, "expected a list, found an object"),
    ('"gravity": [0,|true, 0]}', 3, "gravity[1]: expected a finite number, found true"),
    ('"gravity": [0, 0]}', 2, "expected a list of 3, found one of 2"),
    ('"settings": {"solver_iterations": 1.5}}', 2, "expected a whole number"),
    (_shape('{"type": "sphere"}'), 4, "did you mean 'Sphere'"),
    (_shape('{"radius": 1}'), 4, "the key 'type' is missing"),
]
BAD = [
    (_shape('{"type": "Sphere",|"radius": -1}'), 5, "radius must not be negative"),
    (_shape("0"), 4, 'an index of the 0 "geometries"'),
    ('"geometries": [|{"type": "Plane"}]}', 3, "only these can be shared"),
    ('"bodies": [{"name": "a"},|{"name": "a"},|{"name": "b"}]}', 3, "two bodies are named 'a'"),
    ('"forces": [|{"name": "f", "law": "x", "bodies": ["b"]}]}', 3, "the unknown body 'b'"),
    ('"time": 1,|"time": 2}', 3, "stated twice"),
    ('"extras": {"a": [{"b": 1,|"b": 2}]}}', 3, "extras.a[0].b: the key is stated twice"),
    ('"time": NaN}', 2, "found NaN"),
    ('"time": 1e999}', 2, "a finite number"),
    ('"time":|' + "9" * 5000 + "}", 3, "too many digits"),
    ('"time":|one}', 3, "not JSON"),
    ('"time": 1', 2, "the end of the text"),
    ('"extras":|' + "[" * 100_000, 3, "nested more than 200 deep"),
    ('"extras":|' + '{"a":' * 100 + "1" + "}" * 101, 3, "nested more than 64 deep"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MALFORMED + BAD, ids=lambda x: str(x)[:30])
def test_an_error_has_the_place_and_the_cause(path, text, line, cause):
    with pytest.raises(aero.FileError) as caught:
        loaded(path, HEAD + text.replace("|", "\n"))
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert cause in caught.value.cause


def test_the_schema_refuses_what_is_malformed(validator):
    for text, _, _ in MALFORMED:
        assert not validator.is_valid(json.loads(HEAD + text.replace("|", "")))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "aero-scene", "version": 2, "new": 1}', "expected 1, which this release"),
        ('{"format": "aero-scene"}', "'version' is missing"),
        ('{"name": "a package"}', "expected a scene"),
        ("[]", "expected a scene"),
    ],
)
def test_other_json_is_refused(path, text, cause):
    with pytest.raises(aero.FileError, match=cause):
        loaded(path, text)


def test_damaged_files_raise_only_our_error_with_a_line(path):
    texts = []
    for seed in range(10):
        aero.save(varied_scene(seed), path)
        texts.append(path.read_text(encoding="utf-8"))
    odd = ["null", "[]", "{}", "[[]]", '""', "-1", "0", "1e308", "1e-320", "true", "9" * 400]
    lines = lines_of_refusals(path, texts, odd, 400)
    assert 200 < len(lines) < 400
    assert all(lines)
