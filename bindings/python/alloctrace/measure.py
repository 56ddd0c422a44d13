"""One measurement, and the questions that can be asked of it. The analyzer answers them all."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from .regions import is_present, process
from .typed import keep_typed_source

GAP_LABEL = "Gap: "


class TracerError(RuntimeError):
    """There is no tracer, or it has no exact answer."""


def _path(name: str) -> str:
    function = process[f"alloctrace_v1_{name}_path"]
    function.restype = ctypes.c_char_p
    return os.fsdecode(function())


def _name_of(function: Callable[..., Any]) -> str:
    """Before Python 3.11, code does not know its qualified name, so the trace has the plain one."""
    return function.__qualname__ if sys.version_info >= (3, 11) else function.__name__


class Result:
    """Its figures are set when the `with` block ends. Compiling and importing are not in them."""

    allocations: int
    bytes: int
    compile_allocations: int
    compile_bytes: int
    gaps: list[str]  # what the figures may have missed
    report: str
    table: str  # the same as HTML

    def __init__(self, show: bool) -> None:
        self._show = show
        self._serial = 0

    def __enter__(self) -> Result:
        if not is_present():
            raise TracerError(
                "Python is not running under the tracer. Start it with: alloctrace python; "
                "or for Jupyter, install a kernel with: alloctrace kernel"
            )
        keep_typed_source()
        self._end = process["alloctrace_v1_measure_end"]
        self._serial = process["alloctrace_v1_measure_begin"]()
        if not self._serial:
            raise TracerError("Tracing has stopped, or never began. To see why: alloctrace doctor")
        return self

    def __exit__(self, raised: object, *details: object) -> None:
        self._end()
        if raised:
            return
        totals, self.table, self.report = self._analyze("answer").split("\n", 2)
        numbers = map(int, totals.split())
        self.allocations, self.bytes, self.compile_allocations, self.compile_bytes = numbers
        lines = self.report.splitlines()
        self.gaps = [line.removeprefix(GAP_LABEL) for line in lines if line.startswith(GAP_LABEL)]
        if self._show:
            print(self.report, end="")

    def __repr__(self) -> str:
        if not hasattr(self, "report"):
            return "Result(unfinished)"
        return f"Result(allocations={self.allocations}, bytes={self.bytes})"

    def _run(self, command: str, *more: str) -> subprocess.CompletedProcess[str]:
        region = f"--region=measurement {self._serial}@1"
        words = [_path("command"), command, _path("trace"), "--inline", region, *more]
        ran = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
        if ran.returncode not in (0, 1):  # 1 is a check that has failed
            raise TracerError(ran.stderr.strip())
        return ran

    def _analyze(self, command: str, *more: str) -> str:
        return self._run(command, *more).stdout

    def doubt(self, allocations: int, bytes: int | None = None) -> str | None:
        """Why a gap keeps the figures from proving these limits, as `alloctrace check` says."""
        if not self.gaps:
            return None
        limits = [f"--max-allocations={allocations}"]
        limits += [] if bytes is None else [f"--max-bytes={bytes}"]
        ran = self._run("check", *limits)
        return ran.stdout if ran.returncode else None

    def _look(self, command: str, subject: Callable[..., Any] | str) -> None:
        name = subject if isinstance(subject, str) else _name_of(subject)
        print(self._analyze(command, "--", name), end="")

    def source(self, function: Callable[..., Any] | str) -> None:
        """Print its lines, as they were when it was measured, with what each allocated."""
        self._look("source", function)

    def hidden(self, function: Callable[..., Any] | str) -> None:
        """Print the calls in it that allocated out of sight."""
        self._look("hidden", function)

    def ir(self, function: Callable[..., Any] | str) -> None:
        """Print a Numba function's LLVM IR, with what each instruction allocated."""
        self._look("ir", function)

    def html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write a page with the flame graph, source and IR, and return its path."""
        if path is None:
            descriptor, path = tempfile.mkstemp(".html", "alloctrace-")
            os.close(descriptor)
        self._analyze("html", f"--output={os.fspath(path)}")
        return os.path.abspath(path)


def trace(*, show: bool = True) -> Result:
    """`with trace() as result:` measures what this thread does in the block, and prints where."""
    return Result(show)
