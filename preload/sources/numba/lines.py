"""Runs in the traced program, before Numba's first compilation, and makes it emit line tables.

Numba's own debug mode would change the machine code. This changes only its metadata. It builds on
Numba's private classes: if they are not as expected, it raises before it has changed anything.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

LAST_COLUMN = 65535
LINES_VERSION = b"2"  # Raise it when the lines change, so that cached code is compiled again.
PARALLEL_LOOP = "__numba_parfor_gufunc_"
WRAPPERS = ("_ZN7cpython", "cfunc.", "__ufunc__.", "__gufunc__.", ".kernel.")

# The file and first line of each function that was lowered, by symbol.
definitions: dict[str, tuple[str, int]] = {}


def expect(function: Callable[..., Any], parameters: str) -> None:
    if " ".join(inspect.signature(function).parameters) != parameters:
        raise TypeError(f"{function.__qualname__} has other parameters")


def enclosing_function(lowerer_class: Any) -> Any:
    """A parallel loop's body is compiled as a function, while the one that it stands in is."""
    frame = inspect.currentframe()
    while frame := frame.f_back if frame else None:
        lowerer = frame.f_locals.get("self") if frame.f_code.co_name == "lower" else None
        if isinstance(lowerer, lowerer_class) and PARALLEL_LOOP not in lowerer.fndesc.qualname:
            return lowerer
    return None


def line_tables_class(base: Any, dummy: Any, lowerer_class: Any, cpu_codegen: Any) -> Any:
    expect(base.__init__, "self module filepath cgctx directives_only")
    expect(base.mark_subprogram, "self function qualname argnames argtypes line")
    expect(base._add_subprogram, "self name linkagename line function argmap")
    for method in (base.initialize, base.finalize, base._di_file):
        expect(method, "self")
    expect(base.mark_location, "self builder line")
    expect(base._di_subroutine_type, "self line function argmap")

    class LineTables(base):  # type: ignore[misc]
        column = 0

        def __new__(cls, module: Any, filepath: str, cgctx: Any, directives_only: bool) -> Any:
            """Other targets get no lines. NVVM would take them as a request for a debug build."""
            if cgctx is None or isinstance(cgctx.codegen(), cpu_codegen):
                return super().__new__(cls)
            return dummy(module, filepath, cgctx, directives_only)

        def initialize(self) -> None:
            """Numba does not finalize every module that it begins, and LLVM would warn of that."""
            super().initialize()
            super().finalize()

        def finalize(self) -> None:
            pass

        def _di_subroutine_type(self, line: int, function: Any, argmap: Any) -> Any:
            types = self.module.add_metadata([])
            return self.module.add_debug_info("DISubroutineType", {"types": types})

        def mark_variable(self, *arguments: Any, **options: Any) -> None:
            pass

        def mark_subprogram(
            self, function: Any, qualname: str, argnames: Any, argtypes: Any, line: int
        ) -> None:
            symbol = function.name
            if PARALLEL_LOOP in qualname and (outer := enclosing_function(lowerer_class)):
                symbol = outer.fndesc.llvm_func_name
                self.filepath, line = (
                    os.path.abspath(outer.func_ir.loc.filename),
                    outer.func_ir.loc.line,
                )
                self.difile = self._di_file()
            definitions[function.name] = (self.filepath, line)
            subprogram = self._add_subprogram(qualname, symbol, line, function, {})
            function.set_metadata("dbg", subprogram)

        def scope_in(self, path: str) -> Any:
            """A statement may come from another file than its function, as in a parallel loop."""
            scope, path = self.subprograms[-1], os.path.abspath(path)
            if path == self.filepath:
                return scope
            names = {"directory": os.path.dirname(path), "filename": os.path.basename(path)}
            block = {
                "scope": scope,
                "file": self.module.add_debug_info("DIFile", names),
                "discriminator": 0,
            }
            return self.module.add_debug_info("DILexicalBlockFile", block)

        def location(self, path: str, line: int) -> Any:
            """Numba has no columns. A serial number there tells two calls on one line apart."""
            self.column = self.column % LAST_COLUMN + 1
            place = {"line": max(line or 0, 0), "column": self.column, "scope": self.scope_in(path)}
            return self.module.add_debug_info("DILocation", place)

        def mark_location(self, builder: Any, line: int) -> None:
            lowerer = sys._getframe(1).f_locals.get("self")
            path = lowerer.loc.filename if isinstance(lowerer, lowerer_class) else None
            builder.debug_metadata = self.location(path or self.filepath, line)

    return LineTables


def complete(module: Any, line_tables: Any, call_class: Any) -> None:
    """Inlined code keeps its lines only if the call has one, so wrappers get their function's."""
    for function in module.functions:
        instructions = (each for block in function.blocks for each in block.instructions)
        calls = [each for each in instructions if isinstance(each, call_class)]
        if function.name.startswith(WRAPPERS) and "dbg" not in function.metadata:
            callees = (definitions.get(getattr(call.callee, "name", "")) for call in calls)
            if definition := next(filter(None, callees), None):
                tables = line_tables(module, definition[0], None, False)
                tables.mark_subprogram(function, function.name, (), (), definition[1])
        if scope := function.metadata.get("dbg"):
            line = dict(scope.operands)["line"]
            for call in calls:
                if "dbg" not in call.metadata:
                    call.set_metadata(
                        "dbg", module.add_debug_info("DILocation", {"line": line, "scope": scope})
                    )


def marking_lines(lower_inst: Callable[..., None], line_tables: Any) -> Callable[..., None]:
    """Numba marks no line for a parallel loop, which would take that of the statement before it."""

    @functools.wraps(lower_inst)
    def marking(self: Any, inst: Any) -> None:
        if isinstance(self.debuginfo, line_tables):
            self.debuginfo.mark_location(self.builder, self.loc.line)
        lower_inst(self, inst)

    return marking


def in_own_cache(method: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's cache does not tell code with lines from code without, so ours is kept apart."""

    @functools.wraps(method)
    def redirected(self: Any, *arguments: Any) -> Any:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        name = hashlib.sha256(LINES_VERSION + os.fsencode(self._cache_path)).hexdigest()[:32]
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._cache_path = os.path.join(home, "alloctrace", "numba", name)
        twin._index_path = os.path.join(twin._cache_path, self._index_name)
        with contextlib.suppress(OSError):
            os.makedirs(twin._cache_path, mode=0o700, exist_ok=True)
            return method(twin, *arguments)
        return None

    return redirected


def install() -> None:
    from llvmlite import ir
    from numba.core import caching, codegen, debuginfo, lowering
    from numba.parfors.parfor_lowering import ParforLower

    if debuginfo.DummyDIBuilder.__name__ == "LineTables":
        return
    line_tables = line_tables_class(
        debuginfo.DIBuilder, debuginfo.DummyDIBuilder, lowering.BaseLower, codegen.CPUCodegen
    )
    add_ir_module = codegen.CPUCodeLibrary.add_ir_module
    expect(add_ir_module, "self ir_module")
    expect(ParforLower.lower_inst, "self inst")
    cache = caching.IndexDataCacheFile
    methods = {name: in_own_cache(getattr(cache, name)) for name in ("load", "save", "flush")}
    if not {"_cache_path", "_index_path", "_index_name"} <= vars(cache("", "", None)).keys():
        raise TypeError("its cache is laid out otherwise")

    def add_with_lines(self: Any, ir_module: Any) -> None:
        complete(ir_module, line_tables, ir.CallInstr)
        add_ir_module(self, ir_module)

    debuginfo.DummyDIBuilder = line_tables
    codegen.CPUCodeLibrary.add_ir_module = add_with_lines
    ParforLower.lower_inst = marking_lines(ParforLower.lower_inst, line_tables)
    for name, method in methods.items():
        setattr(cache, name, method)


# llvmlite has other users too.
if "numba.core.codegen" in sys.modules:
    install()
