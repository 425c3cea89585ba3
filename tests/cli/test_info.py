import numpy as np
import pytest

from cli_support import aero, aero_json
from plugin_site import offering

# A 1 x 2 x 3 box of 12 kg, 1 m along the body's x axis, which points along the world's y.
FORMAT = """
    from aero_core import Body, Box, Joint, Pose, Scene, Shape
    from aero_core.formats import Format
    class Toy(Format):
        def read(self, path, report, *, tables=(), state=None, materials=None, robot=None, k=None):
            print("chatter")
            report.notice(repr(([t.name for t in tables], state, str(materials), robot, k)))
            shape = Shape(Box((1, 2, 3)), mass=12, pose=Pose((1, 0, 0)))
            turn = (0.5**0.5, 0, 0, 0.5**0.5)
            body = Body("[/b]\\x1b", [shape], position=(0, 0, 5), orientation=turn, motion="fixed")
            return Scene([body], [Joint("pin", "ball", None, body.name)])
"""


@pytest.fixture
def path(site, tmp_path):
    site.install("toy", offering("formats", "{'toy': Toy}", FORMAT), formats="toy", suffixes="toy")
    (tmp_path / "a.toy").touch()
    return tmp_path / "a.toy"


def test_mass_properties_are_in_world_axes(path):
    (body,) = aero_json("info", path)["bodies"]
    assert (body["name"], body["mass"], body["volume"]) == ("[/b]\x1b", 12, 6)
    np.testing.assert_allclose(body["com"], [0, 1, 5], atol=1e-14)
    np.testing.assert_allclose(body["inertia"], np.diag([10, 13, 5]), atol=1e-14)


def test_names_stay_text(path):
    rows = [line.split() for line in aero("info", path).out.splitlines()]
    assert ["pin", "ball", "(ground)", "[/b]\\x1b"] in rows


def test_flags_become_options_of_the_reader(path):
    flags = "a b --state -2 --materials m --option robot=r=2 --option k=1.5"
    code, _, err = aero("info", path, *flags.split())
    assert code == 0
    assert "(['a', 'b'], -2, 'm', 'r=2', 1.5)" in err
    assert "has no option 'config'" in aero("info", path, "--config", "c").err
