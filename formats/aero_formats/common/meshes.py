"""Mesh files: read through trimesh and pycollada, and written beside a format's own file."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from aero_core import FileError, Geometry, InputError, Mesh, Triangles
from aero_core.files import read_text
from aero_core.formats import Report
from aero_core.hooks import MissingExtra, require
from aero_formats.common.numbers import spelled
from aero_formats.common.xml import read_xml

MAX_MESH_BYTES = 2**28
SUFFIXES = (".dae", ".glb", ".gltf", ".obj", ".off", ".ply", ".stl")


def load_mesh(path: Path, scale: tuple[float, float, float] = (1.0, 1.0, 1.0)) -> Mesh:
    """All the triangles of a file as one mesh, stretched by `scale`. Its looks are left out.

    COLLADA's unit is applied; no file is turned for its up axis. Raises `FileError`.
    """
    vertices, faces = _triangles(path)
    with np.errstate(all="ignore"):  # An overflow is refused by `Mesh`.
        vertices = vertices * scale
    mirrored = sum(factor < 0 for factor in scale) % 2
    try:
        return Mesh(vertices, faces[:, ::-1] if mirrored else faces)
    except InputError as error:
        raise FileError(path, f"is not a usable mesh: {error}") from error


def _triangles(path: Path) -> Triangles:
    kind = path.suffix.lower()
    if kind not in SUFFIXES:
        raise FileError(path, f"expected a mesh file ({', '.join(SUFFIXES)})")
    data = _content(path)
    try:
        require("collada" if kind == ".dae" else "trimesh", "meshes", load=False)
    except MissingExtra as error:
        raise FileError(path, f"cannot be read: {error}") from error
    unit = _collada_unit(path) if kind == ".dae" else 1.0
    try:
        with warnings.catch_warnings(action="ignore"):
            found = _joined(_collada_parts(data) if kind == ".dae" else _trimesh_parts(data, path))
    except Exception as error:  # Its loaders have no error family of their own.
        raise FileError(path, f"is not a readable {kind} mesh: {error}") from error
    if not len(found.faces):
        raise FileError(path, "expected a mesh, found no triangles")
    found = Triangles(found.vertices * unit, found.faces)
    # These two list each face's corners apart.
    return found.welded() if kind in (".stl", ".dae") else found


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise FileError(path, "expected a mesh, found no such file")
        if (size := path.stat().st_size) > MAX_MESH_BYTES:
            raise FileError(path, f"has {size:,} bytes, over the limit of {MAX_MESH_BYTES:,}")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error


def _collada_unit(path: Path) -> float:
    """Metres per unit. Reading it also refuses entities before another parser meets them."""
    asset = read_xml(path).find("asset")
    unit = asset and asset.find("unit")
    return unit.number("meter", 1.0) if unit else 1.0


def _collada_parts(data: bytes) -> Iterator[Triangles]:
    import collada
    from collada.common import DaeBrokenRefError, DaeUnsupportedError

    passed_over = [DaeUnsupportedError, DaeBrokenRefError]  # As in textures.
    scene = collada.Collada(io.BytesIO(data), ignore=passed_over).scene
    for geometry in scene.objects("geometry") if scene else ():
        order = -1 if np.linalg.det(geometry.matrix) < 0 else 1
        for primitive in geometry.primitives():
            part = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if isinstance(part, collada.triangleset.BoundTriangleSet) and len(part):
                yield Triangles(part.vertex, part.vertex_index[:, ::order])


def _trimesh_parts(data: bytes, path: Path) -> Iterator[Triangles]:
    import trimesh

    kind = path.suffix.lower()[1:]
    if kind == "obj":
        data = _bare_obj(path)
    scene: Any = trimesh.load_scene(
        io.BytesIO(data),
        file_type=kind,
        resolver=trimesh.resolvers.FilePathResolver(str(path)) if kind == "gltf" else None,
        process=False,
        maintain_order=True,
        skip_materials=True,
    )
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        part = scene.geometry[name]
        if isinstance(part, trimesh.Trimesh) and len(part.faces):
            order = -1 if np.linalg.det(matrix) < 0 else 1
            vertices = np.asarray(part.vertices) @ matrix[:3, :3].T + matrix[:3, 3]
            yield Triangles(vertices, np.asarray(part.faces)[:, ::order])


def _joined(parts: Iterable[Triangles]) -> Triangles:
    vertices, faces, count = [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)], 0
    for part in parts:
        vertices.append(part.vertices)
        faces.append(part.faces + count)
        count += len(part.vertices)
    return Triangles(np.concatenate(vertices), np.concatenate(faces))


def _bare_obj(path: Path) -> bytes:
    """Only the vertices and faces, so that textures neither split the mesh nor need pillow."""
    text = read_text(path).replace("\\\n", " ")
    rows = (line.partition("#")[0].split() for line in text.split("\n"))
    kept = [
        " ".join(row[:4] if row[0] == "v" else [corner.partition("/")[0] for corner in row])
        for row in rows
        if row and row[0] in ("v", "f")
    ]
    return ("\n".join(kept) + "\n").encode()


def obj_text(triangles: Triangles) -> str:
    """Wavefront OBJ, with vertices that read back exactly."""
    lines = [f"v {spelled(vertex)}\n" for vertex in triangles.vertices.tolist()]
    lines += [f"f {a} {b} {c}\n" for a, b, c in (triangles.faces + 1).tolist()]
    return "".join(lines)


def _file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:60]


class MeshFolder:
    """Writes geometries as OBJ files, each once, in a folder `STEM_meshes` beside `path`."""

    def __init__(self, path: Path, report: Report) -> None:
        self._folder = re.sub(r"[^\w.-]", "_", path.stem)[:200] + "_meshes"
        self._report = report
        self._names: dict[Geometry, str] = {}

    def add(self, geometry: Geometry, owner: str) -> str:
        """The name of the file, relative to the folder of the main one."""
        if geometry not in self._names:
            # The number keeps names apart, also where the file system ignores letter case.
            name = f"{self._folder}/{len(self._names)}_{_file_name(owner)}.obj"
            self._report.attach(name, obj_text(geometry.triangles()))
            self._names[geometry] = name
        return self._names[geometry]
