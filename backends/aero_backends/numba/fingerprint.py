"""A digest of all that a kernel's machine code depends on, taken without compiling it.

It covers the bytecode of every function that the kernel can reach, the constants that they name
and the layout of the records that they use. So a change to a helper in another file is seen.
"""

from __future__ import annotations

import functools
import hashlib
import importlib.util
import sys
import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

import aero_core.kernels
from aero_backends.numba.layout import Function, is_record, layout_of, owner_of, signature_of
from aero_core.kernels import Mat3, Quat, Vec3, mark_of


@functools.cache
def _toolchain() -> bytes:
    """The compiler, the kernel language and the processor."""
    numba = importlib.util.find_spec("numba")
    assert numba is not None
    sources = [Path(str(numba.origin)).with_name("_version.py")]
    here = Path(__file__).parent
    sources += [here / "layout.py", here / "machine.py", *sorted(here.glob("compiler/*.py"))]
    sources.append(Path(aero_core.kernels.__file__).with_name("spatial.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources if path.exists()))
    processor = llvm.get_host_cpu_name() + llvm.get_host_cpu_features().flatten()
    digest.update(f"{sys.version} {llvmlite.__version__} {processor}".encode())
    return digest.digest()


def _constants(code: types.CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant.co_code.hex() + repr(constant.co_names)
            yield from _constants(constant)
        else:
            yield repr(sorted(constant) if isinstance(constant, frozenset) else constant)


def _named_values(function: Function) -> Iterator[tuple[str, Any]]:
    """What the function's global, closure and `module.attribute` names stand for."""
    code = function.__code__
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    pending = list(zip(code.co_freevars, cells, strict=True))
    pending += [(n, function.__globals__[n]) for n in code.co_names if n in function.__globals__]
    modules = set()
    for name, value in pending:
        if isinstance(value, types.ModuleType) and value not in modules:
            modules.add(value)
            members = vars(value)
            pending += [(f"{name}.{n}", members[n]) for n in code.co_names if n in members]
        yield name, value


@functools.cache
def _layout(record: type) -> tuple[str, list[Any]]:
    """A record's layout as text, and the types that it names."""
    layout = layout_of(record)
    named = [field.hint for field in layout.fields.values()]
    parts = [f"{name}@{field.word}:{field.hint}" for name, field in layout.fields.items()]
    for name, slot in layout.slots.items():
        hints = [slot.signature.result, *slot.signature.arguments]
        named += hints
        parts.append(f"{name}@{slot.word}:{hints}")
    return f"{record} {parts}", list(dict.fromkeys(named))


@functools.cache
def _records_under(hint: Any) -> frozenset[type]:
    reached, pending = {hint}, [hint]
    for inner in pending:
        for named in _layout(inner)[1] if is_record(inner) else typing.get_args(inner):
            if named not in reached:
                reached.add(named)
                pending.append(named)
    return frozenset(filter(is_record, reached))


class _Walk:
    def __init__(self) -> None:
        self.lines: set[str] = set()
        self.functions: set[tuple[Function, type | None]] = set()
        self.records: set[type] = set()
        self.names: set[str] = set()

    def function(self, function: Function, owner: type | None = None) -> None:
        if (function, owner) in self.functions:
            return
        self.functions.add((function, owner))
        code = function.__code__
        self.names.update(code.co_names)
        parts = [function.__qualname__, code.co_code.hex(), repr(code.co_names), *_constants(code)]
        if mark_of(function) == "kernel":
            signature = signature_of(function, owner)
            parts += [self.hint(hint) for hint in (signature.result, *signature.arguments)]
        for name, value in _named_values(function):
            if isinstance(value, types.FunctionType) and mark_of(value):
                parts.append(f"{name}={value.__module__}.{value.__qualname__}")
                self.function(value)
            elif isinstance(value, int | float | tuple | Vec3 | Quat | Mat3):
                parts.append(f"{name}={value!r}")
        self.lines.add(" ".join(parts))

    def hint(self, hint: Any) -> str:
        self.records |= _records_under(hint)
        return str(hint)

    def methods(self) -> None:
        """Follow every kernel method, of any record met, whose name some function uses."""
        known = -1
        while known != len(self.functions):
            known = len(self.functions)
            for record in list(self.records):
                for name in self.names & _kernel_methods(record):
                    self.function(getattr(record, name), owner_of(record, name))


@functools.cache
def _kernel_methods(record: type) -> set[str]:
    names = {name for name in dir(record) if mark_of(getattr(record, name)) == "kernel"}
    return names - layout_of(record).slots.keys()


def fingerprint(function: Function, owner: type) -> str:
    walk = _Walk()
    walk.function(function, owner)
    walk.methods()
    layouts = {_layout(record)[0] for record in walk.records}
    text = "\n".join([function.__qualname__, *sorted(walk.lines | layouts)])
    return hashlib.sha256(_toolchain() + text.encode()).hexdigest()[:32]
