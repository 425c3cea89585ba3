import itertools
import sys

import pytest

import aero_core as aero
from aero_core.formats import Format, Report
from plugin_site import offering


def reader(word):
    """A format for files that hold `word`, which names its one body after itself."""

    class Reader(Format):
        def recognises(self, head):
            return word in head

        def read(self, path, report, *, scale=1.0):
            report.lose(word, "a colour", "dropped")
            report.notice("an old spelling")
            return aero.Scene([aero.Body(word, mass=scale)])

    return Reader


def registry_of(words, suffix=".xml"):
    registry = aero.Registry()
    for word in words:
        registry.register("formats", word, reader(word), suffixes=[suffix])
    return registry


def written(folder, name, content):
    (folder / name).write_text(content, encoding="utf-16")
    return folder / name


@pytest.mark.parametrize("order", list(itertools.permutations(["cat", "dog"])))
def test_content_decides_between_claimants_and_a_tie_names_both(tmp_path, order):
    registry = registry_of(order)
    for word in order:
        scene = aero.load(written(tmp_path, "a.XML", f"<{word}/>"), registry=registry)
        assert scene.bodies[0].name == word
    both = written(tmp_path, "b.xml", "<cat><dog/></cat>")
    with pytest.raises(aero.FileError, match="could be 'cat' or 'dog'"):
        aero.load(both, registry=registry)
    assert aero.load(both, "dog", registry=registry).bodies[0].name == "dog"
    with pytest.raises(aero.FileError, match=r"no format recognises.*cat, dog"):
        aero.load(written(tmp_path, "c.xml", "<fish/>"), registry=registry)


@pytest.mark.parametrize("name", ["a", "a.unclaimed", "a.xml"])
def test_content_is_found_under_a_wrong_suffix_past_broken_formats(tmp_path, site, name):
    site.install("broken-one", "raise SystemExit", formats="broken")
    registry = registry_of(["cat"])
    registry.register("formats", "dog", reader("dog")())
    registry.register("formats", "clumsy", reader(None))
    assert aero.load(written(tmp_path, name, "dog"), registry=registry).bodies[0].name == "dog"


def test_only_the_claimants_of_a_suffix_are_imported(tmp_path, site):
    source = """
        from aero_core import Scene
        from aero_core.formats import Format
        class Mine(Format):
            def read(self, path, report):
                return Scene(time=3)
    """
    source = offering("formats", "{'mine': Mine}", source)
    site.install("my-format", source, formats="mine", suffixes="abc xyz.mine")
    site.install("broken-one", "raise OSError('no disk')", formats="broken", suffixes="brk")
    assert aero.load(written(tmp_path, "a.abc", "")).time == 3
    assert aero.load(written(tmp_path, "a.xyz", "")).time == 3
    site.install("idle-one", "", formats="idle")
    assert aero.load(tmp_path / "a.abc").time == 3
    assert "idle_one" not in sys.modules
    with pytest.raises(aero.PluginError, match=r"broken-one.*no disk"):
        aero.load(written(tmp_path, "a.brk", ""))


def test_options_reach_the_reader_and_unknown_ones_are_refused(tmp_path):
    path = written(tmp_path, "a", "")
    assert aero.load(path, reader("cat"), scale=4).bodies[0].mass == 4
    with pytest.raises(aero.InputError, match="no option 'scal'; did you mean 'scale'"):
        aero.load(path, reader("cat"), scal=4)


def test_losses_go_to_the_report_or_else_to_the_logger(tmp_path, caplog):
    path, report = written(tmp_path, "a", ""), Report()
    aero.load(path, reader("cat"), report=report)
    assert report == Report([aero.Loss("cat", "a colour", "dropped")], ["an old spelling"])
    assert not caplog.messages
    aero.load(path, reader("cat"))
    assert caplog.messages == [f"{path}: cat: a colour: dropped", f"{path}: an old spelling"]


def test_what_a_format_cannot_do_is_refused_by_name(tmp_path):
    registry = registry_of(["cat"], ".pet")
    with pytest.raises(aero.FileError, match="'cat' holds no scene"):
        aero.save(aero.Scene(), tmp_path / "a.pet", registry=registry)
    with pytest.raises(aero.FileError, match=r"suffix '\.xlm'; did you mean '\.xml'"):
        aero.save(aero.Scene(), tmp_path / "a.xlm", registry=registry)
    with pytest.raises(aero.FileError, match="'Format' cannot be read"):
        aero.load(tmp_path / "a", Format)
    with pytest.raises(aero.InputError, match="expected a Scene or a Trajectory"):
        aero.save("a.xml", aero.Scene())
    assert not list(tmp_path.iterdir())
