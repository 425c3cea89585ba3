"""Motion and reactions of six joint types agree with MSC Adams."""

import pytest

import adams_runs
from integrator_support import COORDINATES
from sample_scenes import COMPILED
from shared_files import shared_file


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("kind", adams_runs.CASES)
def test_motion_and_reactions(kind, coordinates):
    folder, duration = shared_file("corpus/adams"), 5.0 if COMPILED else 0.4
    found = adams_runs.differences(folder, kind, duration, every=10, coordinates=coordinates)
    assert max(found.values()) < adams_runs.ACCURACY, found
