"""Compile a loop for this processor, and call it on NumPy arrays without holding the GIL."""

import ctypes
import threading
import weakref
from collections.abc import Sequence
from functools import lru_cache

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from symtrunc.targets.native import deferred

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)
_COMPILING = threading.RLock()


def _engine(source: str, cpu: str | None) -> llvm.ExecutionEngine:
    """Return the owner of a module's machine code."""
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
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine


class Loop:
    """The machine code of a source from `loops`, for this processor or for an older `cpu` in LLVM's list."""

    def __init__(self, source: str, cpu: str | None = None) -> None:
        main, *self._rare = source.split(deferred.SEPARATOR)
        self._cpu, self._engines = cpu, [engine := _engine(main, cpu)]
        # Held from outside, an engine is never in a garbage cycle, which could free its context before it.
        weakref.finalize(self, self._engines.clear).atexit = False
        self._entry = _SIGNATURE(engine.get_function_address("entry"))
        self._misses = ctypes.c_int64()
        self._interruption: BaseException = KeyboardInterrupt()
        if self._rare:
            self._misses = ctypes.c_int64.from_address(engine.get_global_value_address("misses"))
            self._callback = _CALLBACK(self._fill)
            address = ctypes.cast(self._callback, ctypes.c_void_p).value
            ctypes.c_void_p.from_address(engine.get_global_value_address("compile")).value = address

    def _fill(self, index: int, address: int) -> None:
        """Compile a rare function, and put it in its slot."""
        slot = ctypes.c_void_p.from_address(address)
        try:
            with _COMPILING:
                if slot.value is None:  # another thread may have been first
                    self._engines.append(engine := _engine(self._rare[index], self._cpu))
                    slot.value = engine.get_function_address("entry")
        except BaseException as error:  # it cannot pass through machine code, so the call raises it
            self._interruption = error

    def __call__(self, count: int, columns: Sequence[NDArray[np.float64]]) -> int:
        """Run over `count` rows of float64 arrays of one dimension, or of none to repeat a number."""
        misses, held = self._misses.value, tuple(columns)
        result: int = self._entry(count, id(held) + tuple.__basicsize__)  # a tuple ends in its pointers
        if self._misses.value != misses:
            raise self._interruption
        return result


@lru_cache(maxsize=128)
def compiled(source: str) -> Loop:
    return Loop(source)
