"""numba's compiler, with only the passes that the kernel subset needs."""

from __future__ import annotations

from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Kernels have no closures, and no reference counts that would need variables deleted."""

    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for stage in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(stage)
        manager.finalize()
        return [manager]
