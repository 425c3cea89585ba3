import math
import runpy
from pathlib import Path

import attrs
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import aero_core as aero
from aero_core.formats import Report
from sample_scenes import about, solid
from shared_files import shared_file
from varied_scenes import (
    RING,
    as_people_save,
    lines_of_refusals,
    loaded,
    saved_again,
    varied_scene,
)

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "jbsim"
SQUARE = "rect, 0, 0, 20, 20"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.txt"


@pytest.fixture
def read(path):
    """A bar stands for the end of a line."""
    return lambda text, **options: loaded(path, text.replace("|", "\n"), **options)


def area(scene):
    return scene.bodies[0].volume / 0.1 * 1e6


def centroid(scene):
    """In the file's units and axes."""
    x, y, _ = scene.bodies[0].com
    return 1000 * x, -1000 * y


def footprint(scene):
    return scene.bodies[0].shapes[0].geometry.footprint


@pytest.mark.parametrize(
    ("model", "size", "centre"),
    [
        ("create", 79648.17, (10.469, 0)),
        ("generic", 22066.42, (-16.030, 0)),
        ("create-lbump", 9829.53, (104.147, -85.221)),
    ],
)
def test_real_models_match_the_original_loader(model, size, centre):
    scene = aero.load(shared_file(f"corpus/jbsim/models/{model}.txt"))
    assert area(scene) == pytest.approx(size, rel=1e-3)
    assert centroid(scene) == pytest.approx(centre, abs=0.1)


def test_every_real_file_reads_and_simulates():
    files = [p for p in shared_file("corpus/jbsim").rglob("*.txt") if p.name != "COPYING.txt"]
    assert len(files) == 12
    for file in files:
        scene = aero.load(file, report=Report())
        assert all(body.volume > 0 for body in scene.bodies)
        assert aero.Simulation(scene, backend="numpy").run(0.002).time[-1] == 0.002


def test_real_robots_are_chosen_by_name():
    robots, report = shared_file("corpus/jbsim/robots.txt"), Report()
    assert aero.load(robots, report=report).bodies[0].name == "cbc2"
    assert "'cbc2'" in report.notices[0]
    create = aero.load(robots, robot="xbc-create")
    assert area(create) == pytest.approx(79648.17, rel=1e-3)
    assert create.bodies[0].extras["jbsim"]["radius"] == 120
    with pytest.raises(aero.FileError, match="no robot 'create'"):
        aero.load(robots, robot="create")


def test_a_robot_without_a_model_is_a_disc(read):
    report = Report()
    scene = read("old.radius = 100|old.delta = 0|old.factor = 1", report=report)
    assert area(scene) == pytest.approx(math.pi * 100**2, rel=1e-3)
    assert [loss.object for loss in report.losses] == ["old"]


@pytest.mark.parametrize(
    ("text", "size", "centre"),
    [
        (
            "base = rect, -100, -100, 200, 200|base.0 = subtract, rect, -50, -50, 100, 100",
            3e4,
            (0, 0),
        ),
        (f"base = {SQUARE}|base.0 = add, rect, 10, 0, 20, 20", 600, (15, 10)),
        (f"base = {SQUARE}|base.0 = intersect, b|b = rect, 10, 10, 20, 20", 100, (15, 15)),
        (f"base = {SQUARE}|base.0 = xor, rect, 10, 10, 20, 20", 600, (15, 15)),
        (f"base = {SQUARE}|base.1 = add, rect, 0, 0, 4, 2|base.0 = subtract, {SQUARE}", 8, (2, 1)),
        (f"base = {SQUARE}|base.0 = add, b|b = empty|b.0 = subtract, {SQUARE}", 400, (10, 10)),
        (f"base = full|base.0 = intersect, {SQUARE}", 400, (10, 10)),
        ("base = poly, 0, 0, 30, 0, 0, 30", 450, (10, 10)),
        ("base = poly, 0, 0, 20, 20, 20, 0, 0, 20", 200, (10, 10)),  # A bow tie.
        ("base = poly" + ", 0, 0, 30, 0, 0, 30" * 2, 450, (10, 10)),  # Wound twice.
        ("! a note \\|base:rect,0,0,\\|   2e1,20f,", 400, (10, 10)),
        (f"base = empty|b\\u0061se {SQUARE}", 400, (10, 10)),
    ],
)
def test_shapes_combine(read, text, size, centre):
    scene = read(text)
    assert (area(scene), *centroid(scene)) == pytest.approx((size, *centre), abs=1e-9)


def test_a_star_is_filled_in_its_middle(read):
    turns = [0.8 * math.pi * k for k in range(5)]
    scene = read("base = poly" + "".join(f", {math.cos(a)}, {math.sin(a)}" for a in turns))
    inner = math.cos(0.4 * math.pi) / math.cos(0.2 * math.pi)
    assert area(scene) == pytest.approx(5 * inner * math.sin(0.2 * math.pi))


def test_step_10_comes_after_step_9(read):
    steps = [f"base.{k} = subtract, full" for k in range(10)]
    assert area(
        read("|".join([f"base.10 = add, {SQUARE}", "base = full", *steps]))
    ) == pytest.approx(400)


def test_options_choose_the_model_its_height_and_its_edges(read):
    scene = read(
        f"base = {SQUARE}|oval = ellipse, 0, 0, 40, 20", model="oval", height=2, segments=4
    )
    assert scene.bodies[0].volume == pytest.approx(400e-6 * 2)
    assert scene.bodies[0].com == pytest.approx((0.02, -0.01, 1))


def test_what_has_no_bounds_or_no_area_is_said(read):
    report = Report()
    assert area(read(f"base = full|base.0 = subtract, {SQUARE}", report=report)) == pytest.approx(
        2020**2 - 400
    )
    assert read("base = rect, 0, 0, 0, 5", report=report).bodies[0].motion == "fixed"
    assert (len(report.losses), len(report.notices)) == (1, 1)


_BOX = st.tuples(*[st.integers(0, 5)] * 4)


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from(["add", "subtract", "intersect", "xor"]), _BOX), max_size=7)
)
def test_rectangles_combine_as_sets_of_cells_do_and_survive_writing(tmp_path_factory, steps):
    cells, lines = set(), ["base = empty"]
    for index, (operation, (x, y, width, height)) in enumerate(steps):
        box = {(x + i, y + j) for i in range(width) for j in range(height)}
        results = {"add": cells | box, "subtract": cells - box, "intersect": cells & box}
        cells = results.get(operation, cells ^ box)
        lines.append(f"base.{index} = {operation}, rect, {x}, {y}, {width}, {height}")
    path = tmp_path_factory.getbasetemp() / "cells.txt"
    scene = loaded(path, "\n".join(lines))
    assert area(scene) == pytest.approx(len(cells))
    assert saved_again(path, scene) == (scene, [])


def test_a_board_is_fixed_boxes(read):
    scene = read("# pen|PVC, Vertical, 300, 10, 20||wall,ltr,500,0,0|Tee, east, -1, 5, 5")
    assert [(b.name, b.motion, b.position, b.shapes[0].geometry.size) for b in scene.bodies] == [
        ("pvc 1", "fixed", (0.01, -0.02, 0), (0.02578, 0.3, 0.1)),
        ("wall 2", "fixed", (0, 0, 0), (0.5, 0.02578, 0.1)),
        ("tee 3", "fixed", (0.005, -0.005, 0), (0.02578, 0.02578, 0.1)),
    ]


def test_the_example_drives_into_the_wall_and_stays(capsys):
    runpy.run_path(str(EXAMPLE / "drive_into_wall.py"))
    rows = np.loadtxt(capsys.readouterr().out.splitlines()[1:])
    assert rows[2] == pytest.approx([0.5, 800 + 300 * (0.5 - 0.02), 300, 0], abs=0.2)
    # The nose is 100 mm ahead of the centre, and the pipe at 1200 is 25.78 mm thick.
    assert rows[-1, 1:3] == pytest.approx([1200 - 12.89 - 100, 0], abs=0.1)
    assert rows[-1, 3] > 0


def test_a_faster_left_wheel_turns_the_robot_to_the_right():
    scene = aero.load(EXAMPLE / "robots.txt", robot="rover", start=(0, 0, 90), speeds=(500, 300))
    assert scene.bodies[0].pose.turn((1, 0, 0)) == pytest.approx((0, -1, 0))
    run = aero.Simulation(scene, backend="numpy", dt=0.01).run(0.25)
    assert run.angular_velocity[-1, 0] == pytest.approx((0, 0, -0.25 * 200 / 230), abs=1e-3)
    assert np.linalg.norm(run.velocity[-1, 0]) == pytest.approx(0.1, rel=1e-3)


def test_files_read_as_people_save_them(tmp_path):
    (tmp_path / "Models").mkdir()
    names = {"robots.txt": "ROBOTS.TXT", "board.txt": "pen", "models/rover.txt": "Models/rover.TXT"}
    clean = aero.load(EXAMPLE / "robots.txt", robot="rover", board=EXAMPLE / "board.txt")
    forms = [as_people_save((EXAMPLE / name).read_text()) for name in names]
    for files in zip(*forms, strict=True):
        for name, data in zip(names.values(), files, strict=True):
            (tmp_path / name).write_bytes(data)
        assert aero.load(tmp_path / "ROBOTS.TXT", robot="rover", board=tmp_path / "pen") == clean
        assert aero.load(tmp_path / "pen").bodies == clean.bodies[1:]


def test_a_model_survives_writing(tmp_path):
    scene = aero.load(EXAMPLE / "models/rover.txt")
    assert saved_again(tmp_path / "rover.txt", scene) == (scene, [])


def test_a_footprint_keeps_holes_and_the_islands_in_them(path):
    tube = aero.Mesh(*aero.Prism(RING, 1).triangles())
    island = aero.Shape(aero.Box((0.5, 1 / 3, 9)), pose=aero.Pose((0.25, 0.5, 3)))
    again, _ = saved_again(path, aero.Scene([aero.Body("a", [aero.Shape(tube), island])]))
    expected = shapely.Polygon(RING[0], RING[1:]) | shapely.box(0, 1 / 3, 0.5, 2 / 3)
    assert (footprint(again) ^ expected).area < 1e-12


def test_the_footprint_is_seen_against_gravity(path):
    pose = aero.Pose((0, 5, 2), about((1, 0, 0), math.pi / 2))
    post = aero.Body("post", [aero.Shape(aero.Cylinder(1, 7), pose=pose)])
    again, _ = saved_again(path, aero.Scene([post], gravity=(0, -9.81, 0)))
    assert area(again) == pytest.approx(math.pi * 1e6, rel=1e-3)
    assert centroid(again) == pytest.approx((0, 2000), abs=1e-6)  # With y up, +z is to the right.


def test_all_else_is_reported(path):
    floor = solid("floor", aero.Plane(), motion="fixed")
    box = solid("box", aero.Box((1, 2, 3)), velocity=(1, 0, 0))
    scene = aero.Scene([floor, box], [aero.Joint("pin", "hinge", None, "box")], gravity=(0, 0, -1))
    losses = aero.save(scene, path)
    assert [(loss.object, loss.what.split()[0]) for loss in losses] == [
        *(("box", what) for what in ("name", "shapes", "mass,", "velocity")),
        *(("floor", "body"), ("pin", "joint"), ("scene", "gravity")),
    ]
    assert "without bounds" in aero.save(scene, path, body="floor")[0].what


def test_any_body_is_written_so_that_it_reads(path):
    for seed in range(12):
        scene = attrs.evolve(varied_scene(seed), gravity=(0, 0, 0))
        again, _ = saved_again(path, scene, body=scene.bodies[0].name)
        for shape in scene.bodies[0].placed_shapes():
            if (
                shape.role == "solid"
                and shape.geometry.volume
                and type(shape.geometry) is not aero.Prism
            ):
                x, y, _ = shape.pose.apply(shape.geometry.centroid)
                assert footprint(again).contains(shapely.Point(x, y))


TANGLE = "".join(f", {x}, {y}" for x, y in np.random.default_rng(0).integers(0, 999, (900, 2)))
BAD = [
    (f"base = {SQUARE}|base.1 = add, full", 2, "expected base.0, found base.1"),
    (f"base = {SQUARE}|base.00 = add, full", 2, "expected base.0"),
    (f"base = {SQUARE}|bsae.0 = add, full", 2, "did you mean 'base'"),
    (f"base = {SQUARE}||base.0 = Add, full", 3, "expected an operation, found 'Add'"),
    (f"base = {SQUARE}|base.0 = add", 2, "expected a shape or a model"),
    ("base = elipse, 0, 0, 1, 1", 1, "did you mean 'ellipse'"),
    ("# note|base = rect, 0, \\|0, 1", 2, "found 3 numbers"),
    ("base = rect, 0, 0, 1,5, 2", 1, "found 5 numbers"),
    ("base = rect, 0, 0, -1, 1", 1, "must not be negative"),
    ("base = rect, 0, 0, NaN, 1", 1, "found 'NaN'"),
    ("base = poly, 0, 0, 1, 0, 1, 1, 2", 1, "found 7 numbers"),
    ("base = poly" + TANGLE, 1, "crosses itself over 10,000 times"),
    (f"base = b, 5, 5|b = {SQUARE}", 1, "expected nothing after 'b'"),
    ("base = a|a = b|b = empty|b.0 = add, a", 4, "a cycle of models: a, b, a"),
    ("base = m0" + "".join(f"|m{k} = m{k + 1}" for k in range(999)), 101, "more than 100 deep"),
    (f"base = empty|rect = {SQUARE}", 2, "cannot have the name"),
    (f"Base = {SQUARE}", 1, "expected a model named 'base'"),
    ("base = \\u12", 1, "hexadecimal"),
    ("pvc, ltr, 1, 2, 3|pipe, ltr, 1, 2, 3", 2, "expected a pipe or a joiner"),
    ("pvc, ltr, 1, 2", 1, "found 'pvc, ltr, 1, 2'"),
    ("pvc, ltr, -1, 2, 3", 1, "length above 0"),
    ("a.radius = 1|enable = b", 2, "expected a robot, found 'b'"),
    ("a.icon = a|a.model = ../model", 2, "no model '../model.txt'"),
    ("a.radius = 1|a.map = motor0,1", 2, "needs a.factor"),
    ("a.radius = 1|a.map = legs", 2, "expected gc, none or motorL,R"),
]


@pytest.mark.parametrize(("text", "line", "cause"), BAD, ids=lambda x: str(x)[-30:])
def test_an_error_has_the_place_and_the_cause(read, path, text, line, cause):
    with pytest.raises(aero.FileError) as caught:
        read(text)
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("board.txt", {"robot": "rover"}),
        ("board.txt", {"height": 0}),
        ("robots.txt", {"segments": 7}),
        ("robots.txt", {"start": "1 2"}),
        ("robots.txt", {"speeds": (1, 1), "robot": "statue"}),
    ],
)
def test_bad_options_are_named(name, options):
    with pytest.raises(aero.InputError, match=next(iter(options))):
        aero.load(EXAMPLE / name, **options)


def test_damaged_files_raise_only_our_error_with_a_line(path):
    (path.parent / "models").mkdir()
    (path.parent / "models/rover.txt").write_text(f"base = {SQUARE}")
    files = [file.read_text().splitlines() for file in sorted(EXAMPLE.rglob("*.txt"))]
    texts = ["\n".join(line for line in lines if line[:1] != "#") for lines in files]
    odd = ["", "\n", "\\", "\\u", "full", "-1", "0", "1e9", "1e-320", "1e999", "²", "9" * 5000]
    lines = lines_of_refusals(path, texts, odd, 450, segments=8)
    assert 200 < len(lines) < 450
    assert all(lines)
