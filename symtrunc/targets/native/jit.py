"""Compile a loop for this processor, and call it on NumPy arrays without holding the GIL."""

import ctypes
import struct
import threading
from collections.abc import Sequence
from functools import lru_cache

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_char_p)
_COMPILING = threading.Lock()


class Loop:
    """The machine code of a source from `loops`, for this processor or for an older `cpu` in LLVM's list."""

    def __init__(self, source: str, cpu: str | None = None) -> None:
        with _COMPILING:
            llvm.initialize_native_target()
            llvm.initialize_native_asmprinter()
            features = "" if cpu else llvm.get_host_cpu_features().flatten()
            machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
                cpu=cpu or llvm.get_host_cpu_name(), features=features, opt=2, jit=True
            )
            module = llvm.parse_assembly(source, llvm.create_context())
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            module.verify()
            options = llvm.create_pipeline_tuning_options(speed_level=2)
            options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
            builder = llvm.create_pass_builder(machine, options)
            builder.getModulePassManager().run(module, builder)
            self._engine = llvm.create_mcjit_compiler(module, machine)  # owns the code
            self._engine.finalize_object()
            self._entry = _SIGNATURE(self._engine.get_function_address("entry"))

    def __call__(self, count: int, columns: Sequence[NDArray[np.float64]]) -> int:
        """Run over `count` rows of float64 arrays of one dimension, or of none to repeat a number."""
        result: int = self._entry(count, struct.pack(f"{len(columns)}P", *map(id, columns)))
        return result


@lru_cache(maxsize=128)
def compiled(source: str) -> Loop:
    return Loop(source)
