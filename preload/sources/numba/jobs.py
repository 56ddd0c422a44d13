"""Runs in the traced program, and tells the tracer which function Numba is compiling, for which
types, and which arrays it copies into that function's code."""

import contextlib
import ctypes
import functools
import sys
from types import ModuleType
from typing import Any

SMALLEST_CONSTANT = 16 << 10


def name_constants(compiler: Any, func: Any) -> dict[int, str]:
    """The names that the function knows its globals and their parts by, by each value's id."""
    names: dict[int, str] = {}

    def add(name: str, value: Any, depth: int) -> None:
        names.setdefault(id(value), name)
        if isinstance(value, tuple) and depth < 4:
            fields = getattr(value, "_fields", None)
            for i, item in enumerate(value):
                add(f"{name}.{fields[i]}" if fields else f"{name}[{i}]", item, depth + 1)
        elif isinstance(value, ModuleType) and depth < 4:
            for attribute in func.__code__.co_names:
                if attribute in vars(value):
                    add(f"{name}.{attribute}", vars(value)[attribute], depth + 1)

    for name in func.__code__.co_names:
        if name in func.__globals__:
            add(name, func.__globals__[name], 0)
    for name, cell in zip(func.__code__.co_freevars, func.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            add(name, cell.cell_contents, 0)
    # These have the globals of inlined functions too.
    for block in compiler.state.func_ir.blocks.values():
        for statement in block.body:
            value: Any = getattr(statement, "value", None)
            if type(value).__name__ in ("Global", "FreeVar"):
                add(value.name, value.value, 0)
    return names


def install() -> None:
    from numba.core.base import BaseContext
    from numba.core.compiler import CompilerBase

    compile_extra = CompilerBase.compile_extra
    make_constant_array = BaseContext.make_constant_array
    if hasattr(compile_extra, "__wrapped__"):
        return
    tracer = ctypes.PyDLL(None)
    begin, end = tracer["alloctrace_numba_begin"], tracer["alloctrace_numba_end"]
    begin.restype, end.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    # For each compilation in progress, its frozen arrays. Numba's lock lets one thread compile.
    frozen: list[list[Any]] = []

    def add_fact(text: str) -> None:
        tracer.alloctrace_numba_fact(text.encode(errors="replace"))

    def add_constants(compiler: Any, func: Any, arrays: list[Any]) -> None:
        names = name_constants(compiler, func) if arrays else {}
        for key, array in {id(array): array for array in arrays}.items():
            copies = sum(other is array for other in arrays)
            name = names.get(key) or f"an array of shape {array.shape}"
            add_fact(f"\nconstant {array.nbytes} {copies} {name}")

    @functools.wraps(compile_extra)
    def as_job(self: Any, func: Any) -> Any:
        name = f"{getattr(func, '__module__', None)}.{getattr(func, '__qualname__', None)}"
        facts = ""
        # What is only a detail of the trace must never fail the program's compilation.
        with contextlib.suppress(Exception):
            place = f"{func.__code__.co_filename}:{func.__code__.co_firstlineno}"
            facts = f"\nat {place}\narguments {', '.join(map(str, self.state.args))}"
        outer = begin(f"{name}\n{hash(facts) & (1 << 64) - 1:x}".encode(errors="replace"))
        frozen.append([])
        try:
            result = compile_extra(self, func)
            with contextlib.suppress(Exception):
                add_fact(facts)
                add_constants(self, func, frozen[-1])
            return result
        finally:
            frozen.pop()
            end(outer)

    @functools.wraps(make_constant_array)
    def note_constant(self: Any, builder: Any, typ: Any, ary: Any) -> Any:
        # Numba refers to some arrays by their address. The others become globals of the module.
        before = len(builder.module.globals)
        result = make_constant_array(self, builder, typ, ary)
        if frozen and ary.nbytes >= SMALLEST_CONSTANT:
            added = list(builder.module.globals)[before:]
            if any(name.startswith(".const.array.data") for name in added):
                frozen[-1].append(ary)
        return result

    CompilerBase.compile_extra = as_job
    BaseContext.make_constant_array = note_constant


# llvmlite has other users too.
if "numba.core.codegen" in sys.modules:
    install()
