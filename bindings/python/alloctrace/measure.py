"""One measurement, and the questions that can be asked of it. The analyzer answers them all."""

from __future__ import annotations

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .options import name_of, query_words
from .regions import is_present, process
from .typed import keep_typed_source

GAP_LABEL = "Gap: "

if TYPE_CHECKING:
    Subject = Callable[..., Any] | str  # a function, or its name


class TracerError(RuntimeError):
    """There is no tracer, or it has no exact answer."""


def _path(name: str) -> str:
    function = process[f"alloctrace_v1_{name}_path"]
    function.restype = ctypes.c_char_p
    return os.fsdecode(function())


def _run(command: str, *words: str) -> subprocess.CompletedProcess[str]:
    ran = subprocess.run(
        [_path("command"), command, _path("trace"), "--inline", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    if ran.returncode not in (0, 1):  # 1 is a check that has failed
        raise TracerError(ran.stderr.strip())
    return ran


class Report(str):
    """The text that was printed for a result. Call it to print the report with other options.

    Each keyword is an option of `alloctrace report`, with `_` for `-`, as in
    `result.report(own=json, by=("function", "type"), limit=30)`. `own`, `focus` and `ignore` take a
    module, a class, a function, a regular expression, or several of those.
    """

    serial: int

    def __call__(self, **options: object) -> None:
        print(_run("report", *query_words([self.serial], options)).stdout, end="")

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A pickled copy is plain text, since another process has no such measurement."""
        return str, (str(self),)


class Result:
    """Its figures are set when the `with` block ends. Compiling and importing are not in them."""

    allocations: int
    bytes: int
    compile_allocations: int
    compile_bytes: int
    gaps: list[str]  # what the figures may have missed
    report: Report
    table: str  # the same as HTML

    def __init__(self, show: bool, objects: bool = False) -> None:
        self._show = show
        self._objects = objects
        self._serial = 0

    def __enter__(self) -> Result:
        if not is_present():
            raise TracerError(
                "Python is not running under the tracer. Start it with: alloctrace python; "
                "or for Jupyter, install a kernel with: alloctrace kernel"
            )
        keep_typed_source()
        self._end = process["alloctrace_v1_measure_end"]
        if self._objects and not process["alloctrace_v1_objects_begin"]():
            raise TracerError(
                "This Python's allocator cannot be hooked. Leave objects=True out, and start "
                "Python with PYTHONMALLOC=malloc."
            )
        self._serial = process["alloctrace_v1_measure_begin"]()
        if not self._serial:
            self._end_objects()
            raise TracerError("Tracing has stopped, or never began. To see why: alloctrace doctor")
        return self

    def __exit__(self, raised: object, *details: object) -> None:
        self._end()
        self._end_objects()
        if raised:
            return
        totals, self.table, text = self._analyze("answer", {}).split("\n", 2)
        self.report = Report(text)
        self.report.serial = self._serial
        numbers = map(int, totals.split())
        self.allocations, self.bytes, self.compile_allocations, self.compile_bytes = numbers
        lines = self.report.splitlines()
        self.gaps = [line.removeprefix(GAP_LABEL) for line in lines if line.startswith(GAP_LABEL)]
        if self._show:
            print(self.report, end="")

    def _end_objects(self) -> None:
        if self._objects:
            process["alloctrace_v1_objects_end"]()

    def __repr__(self) -> str:
        if not hasattr(self, "report"):
            return "Result(unfinished)"
        return f"Result(allocations={self.allocations}, bytes={self.bytes})"

    def _analyze(self, command: str, options: Mapping[str, object], *more: str) -> str:
        return _run(command, *query_words([self._serial], options), *more).stdout

    def tabulate(self, **options: object) -> tuple[str, str]:
        """The report under these options, as HTML and as text."""
        if not options:
            return self.table, str(self.report)
        _, table, text = self._analyze("answer", options).split("\n", 2)
        return table, text

    def doubt(self, allocations: int, bytes: int | None = None) -> str | None:
        """Why a gap keeps the figures from proving these limits, as `alloctrace check` says."""
        if not self.gaps:
            return None
        limits = [f"--max-allocations={allocations}"]
        limits += [] if bytes is None else [f"--max-bytes={bytes}"]
        ran = _run("check", *query_words([self._serial], {}), *limits)
        return ran.stdout if ran.returncode else None

    def _look(self, command: str, subject: Subject | None, options: Mapping[str, object]) -> None:
        more = [] if subject is None else ["--", name_of(subject)]
        print(self._analyze(command, options, *more), end="")

    def why(self, function: Subject | None = None, **options: object) -> None:
        """Print the cause and the remedy for each leading line. The options are `report`'s."""
        self._look("why", function, options)

    def tree(self, **options: object) -> None:
        """Print the call tree. It takes the options of `report`, and `bottom_up=True`."""
        self._look("tree", None, options)

    def diff(self, new: Result, **options: object) -> None:
        """Print what grew, shrank, came and went, from this result to `new`."""
        print(_run("diff", *query_words([self._serial, new._serial], options)).stdout, end="")

    def source(self, function: Subject, **options: object) -> None:
        """Print its lines, as they were when it was measured, with what each allocated."""
        self._look("source", function, options)

    def hidden(self, function: Subject, **options: object) -> None:
        """Print the calls in it that allocated out of sight."""
        self._look("hidden", function, options)

    def ir(self, function: Subject, **options: object) -> None:
        """Print a Numba function's LLVM IR, or with `asm=True` its machine code, with counts."""
        self._look("ir", function, options)

    def html(self, path: str | os.PathLike[str] | None = None, **options: object) -> str:
        """Write a page with the flame graph, source and IR, and return its path."""
        if path is None:
            descriptor, path = tempfile.mkstemp(".html", "alloctrace-")
            os.close(descriptor)
        self._analyze("html", options, f"--output={os.fspath(path)}")
        return os.path.abspath(path)


def trace(*, show: bool = True, objects: bool = False) -> Result:
    """`with trace() as result:` measures what this thread does in the block, and prints where.

    With `objects=True`, every Python object counts, however small, and has its type.
    """
    return Result(show, objects)
