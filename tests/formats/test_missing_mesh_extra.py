"""Mesh files without the extra that reads them."""

import sys

import pytest

import aero_core as aero
from aero_core.hooks import MissingExtra
from aero_formats.common.meshes import load_mesh


@pytest.mark.parametrize(("name", "module"), [("a.stl", "trimesh"), ("a.dae", "collada")])
def test_the_error_names_the_file_and_the_install_command(name, module, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_text("unread")
    with pytest.raises(aero.FileError, match=rf'{name}.*pip install "\.\[meshes\]"') as caught:
        load_mesh(tmp_path / name)
    assert isinstance(caught.value.__cause__, MissingExtra)
