"""The host as an LLVM target, and the loading of object code into this process."""

from __future__ import annotations

import functools
from typing import Any

import llvmlite.binding as llvm


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=2,
        reloc="static" if target.name.startswith("x86") else "default",
        jit=True,
    )


@functools.cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def load(code: bytes, *symbols: str) -> list[int]:
    """The addresses of `symbols` in the object file `code`, which stays loaded."""
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return [int(engine.get_function_address(symbol)) for symbol in symbols]
