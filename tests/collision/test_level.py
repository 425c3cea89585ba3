"""A real BSP level, with its slivers, overlapping faces and corners in the middle of edges."""

import numpy as np

import aero_core as aero
from collision_support import UP, Rig, body, fixed
from shared_files import shared_file


def leaf_faces():
    lines = iter(shared_file("corpus/bsde/tst0_bsp.txt").read_text().splitlines())
    for line in lines:
        if line.split()[:1] == ["leaf-face"]:
            corners = [next(lines).split()[:3] for _ in range(int(line.split()[1]))]
            yield np.array(corners, dtype=float) / 36


def test_a_player_on_the_seams_of_the_floor_meets_nothing_but_floor_and_walls():
    level = aero.Mesh.from_bsp([leaf_faces()])
    surface = level.triangles()
    corners, areas = surface.vertices[surface.faces], surface.area_vectors()
    floors = corners[(np.ptp(corners[:, :, 2], axis=1) == 0) & (areas[:, 2] > 1)]
    rig = Rig([fixed(level), body(aero.Box((0.8, 0.8, 1.8)))])
    random, checked = np.random.default_rng(0), 0
    for floor in random.choice(floors, 100):
        foot = random.dirichlet([0.5] * 3) @ floor
        rig.move(1, foot + 0.905 * UP)
        if len(rig.detect(0.004).gap):
            continue  # It does not fit here.
        walls = rig.detect(0.11).normal
        rig.move(1, foot + (0.9 - random.choice([0, 1e-4])) * UP)
        found = rig.detect(0.1)
        standing = found.normal[:, 2] > 0.9999
        assert standing.sum() >= 3, foot
        assert -1.001e-4 < found.gap.min() < 1e-12, foot
        for normal in found.normal[~standing]:
            assert (walls @ normal).max() > 0.9, foot
        checked += 1
    assert checked > 20
