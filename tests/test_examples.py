"""Each example does what its name says."""

from pathlib import Path

import pytest

import aero_core as aero
from aero_core.formats import Report
from aero_worlds import rewritten

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.mark.parametrize("name", ["swing", "chain", "tower", "cart", "cradle", "can-toss"])
def test_it_reads_without_a_word_and_survives_writing(tmp_path, name):
    report = Report()
    scene = aero.load(EXAMPLES / f"{name}.world", report=report)
    assert report == Report()
    assert rewritten(tmp_path, scene) == (scene, [])
