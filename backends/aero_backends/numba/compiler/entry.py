"""Links a slot's implementation with all that it calls, and makes object code of it."""

from __future__ import annotations

import functools
import gc
import math
import re
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from aero_backends.numba import machine
from aero_backends.numba.compiler.calls import Lowered, lowered, numba_signature
from aero_backends.numba.compiler.kinds import ENTRY, POINTER, STATUS, WORD, Words, arena_of
from aero_backends.numba.layout import Function, NotCompilable, frame_words, signature_of


def _entry_module(function: Function, owner: type, symbol: str) -> str:
    """`symbol(frame)`, which unpacks the frame and calls the kernel."""
    context = cpu_target.target_context
    declared = signature_of(function, owner)
    sig = numba_signature(declared)
    module = context.create_module(symbol)
    entry = ir.Function(module, ENTRY, symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    frame, start = entry.args[0], frame_words(declared.result)
    arena = arena_of(builder, Words(builder, frame, start, "frame").load(POINTER))
    words = Words(builder, frame, start, "frame")
    arguments = [words.read(context, kind, arena) for kind in sig.args]
    descriptor = lowered(function, owner).descriptor
    status, result = context.call_internal_no_propagate(builder, descriptor, sig, arguments)
    Words(builder, frame, 0, "frame").write(sig.return_type, result)
    words.store(builder.sext(builder.select(status.is_ok, STATUS(0), status.code), WORD))
    builder.ret_void()
    return str(module)


def _link(module: Any, root: Lowered) -> None:
    reached = [root]
    borrowed = set()
    for kernel in reached:
        reached += [c for c in dict.fromkeys(kernel.library.callees) if c not in reached]
        for source in kernel.library.sources:
            module.link_in(llvm.parse_assembly(source))
        for shared in kernel.library.numba_modules():
            if id(shared) not in borrowed:
                borrowed.add(id(shared))
                module.link_in(shared, preserve=True)


@functools.cache
def _target() -> Any:
    return machine.target_machine()


def _optimise(module: Any, symbol: str) -> None:
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = llvm.Linkage.internal
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = True
    options.slp_vectorization = True
    options.loop_unrolling = False
    options.inlining_threshold = 1000
    passes = llvm.create_pass_builder(_target(), options)
    passes.getModulePassManager().run(module, passes)


def _refuse_runtime_calls(module: Any) -> None:
    """Cached code is loaded without numba, so it may call only the C library's mathematics."""
    for value in (*module.functions, *module.global_variables):
        known = value.name.startswith("llvm.") or hasattr(math, value.name)
        if (value.is_declaration and not known) or value.name.startswith("numba.dynamic"):
            raise NotCompilable(f"it needs {value.name}, which kernels cannot use")


def _reason(error: BaseException) -> str:
    """numba's message without its colours and its account of the pipeline."""
    lines = re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()
    kept = [line for line in lines if line.strip() and not line.startswith(("Failed in", "During"))]
    return "\n".join(kept if len(kept) <= 12 else [*kept[:8], "...", *kept[-4:]])


def optimised_module(function: Function, owner: type, symbol: str) -> Any:
    with global_compiler_lock:
        try:
            module = llvm.parse_assembly(_entry_module(function, owner, symbol))
        except Exception as error:  # numba passes on whatever a formula or a typer raised.
            raise NotCompilable(_reason(error)) from error
        _link(module, lowered(function, owner))
        _optimise(module, symbol)
        _refuse_runtime_calls(module)
        return module


def compile_entry(function: Function, owner: type, symbol: str) -> bytes:
    collects = gc.isenabled()
    gc.disable()  # It would take a tenth of the time, going over the same objects again and again.
    try:
        return bytes(_target().emit_object(optimised_module(function, owner, symbol)))
    finally:
        if collects:
            gc.enable()
