"""Runs in the traced program, and tells the tracer which function Numba is compiling."""

import ctypes
import functools
import sys
from typing import Any


def install() -> None:
    from numba.core.compiler import CompilerBase

    compile_extra = CompilerBase.compile_extra
    if hasattr(compile_extra, "__wrapped__"):
        return
    tracer = ctypes.PyDLL(None)
    begin, end = tracer["alloctrace_numba_begin"], tracer["alloctrace_numba_end"]
    begin.restype, end.argtypes = ctypes.c_void_p, [ctypes.c_void_p]

    @functools.wraps(compile_extra)
    def as_job(self: Any, func: Any) -> Any:
        name = f"{getattr(func, '__module__', None)}.{getattr(func, '__qualname__', None)}"
        outer = begin(name.encode(errors="replace"))
        try:
            return compile_extra(self, func)
        finally:
            end(outer)

    CompilerBase.compile_extra = as_job


# llvmlite has other users too.
if "numba.core.codegen" in sys.modules:
    install()
