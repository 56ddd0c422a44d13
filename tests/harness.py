"""Builds, traces and reports on test programs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from invariants import check_report

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PROGRAMS = ROOT / "tests/programs"
PYTHON = ROOT / "tests/python"
WORKLOADS = ROOT / "bench/workloads"
PRELOAD = str(BUILD / "liballoctrace.so")
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
JEMALLOC = str(LIBRARIES / "libjemalloc.so.2")
JULIAS = [path for path in os.environ.get("JULIAS", "").split(":") if path]
CONDA_PYTHONS = [path for path in os.environ.get("CONDA_PYTHONS", "").split(":") if path]
ITT_PREFIX = os.environ.get("ITT_PREFIX")
# As under `run`. A JIT's trace is then much quicker to write and to read.
SAMPLED = {"ALLOCTRACE_SAMPLE_COMPILER": "1"}
MIB = 1 << 20


def line_of(source, marker):
    """The number of the one line of a test program that holds the marker."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if marker in line)
    return number


def functions(row):
    return [frame["function"] for frame in row["frames"]]


def answers(output):
    """A test program prints its own answers: a name and then numbers, on each line."""
    lines = (line.split() for line in output.splitlines())
    return {name: tuple(map(int, numbers)) for name, *numbers in lines}


class Workspace:
    def __init__(self, folder, build=BUILD):
        self.folder = folder
        self.analyzer = build / "alloctrace"

    def run(self, *command, env=None, status=0, timeout=300, **options):
        base = {key: value for key, value in os.environ.items() if "ALLOCTRACE" not in key}
        base |= {
            "UBSAN_OPTIONS": "halt_on_error=1",
            "G_SLICE": "always-malloc",
            "DEBUGINFOD_URLS": "",
            "ALLOCTRACE_CACHE": "0",
        }
        options.setdefault("input", "")
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=base | (env or {}),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            **options,
        )
        assert status is None or result.returncode == status, result.stdout + result.stderr
        assert "Sanitizer" not in result.stderr, result.stderr
        return result

    def build(self, source, *flags, name=None, compiler=None):
        source = PROGRAMS / source
        output = self.folder / (name or source.stem)
        compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
        usual = ["-O2", "-g", "-fno-builtin", "-pthread", "-D_GNU_SOURCE", "-Wall", "-Werror"]
        self.run(compiler, *usual, f"-I{ROOT}/preload/include", source, *flags, "-o", output)
        return output

    def library(self, source, name, *flags):
        return self.build(source, "-shared", "-fPIC", *flags, name=name)

    def trace(self, *command, env=None, preload=PRELOAD, **options):
        """Runs the command in the bare LD_PRELOAD form, into `t.trace`."""
        variables = {"LD_PRELOAD": preload, "ALLOCTRACE_OUTPUT": "t.trace"} | (env or {})
        return self.run(*command, env=variables, **options)

    def python(self, script, *arguments, env=None, traced=True, **options):
        """Runs one of the tests' scripts in this environment, which has Numba and TVM."""
        command = [sys.executable, PYTHON / script, *arguments]
        variables = {
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "PYTHONPATH": str(ROOT / "bindings/python"),
            "NUMBA_NUM_THREADS": "3",
            "TVM_NUM_THREADS": "2",
        }
        return (self.trace if traced else self.run)(
            *command, env=variables | (env or {}), **options
        )

    def julia_variables(self):
        """A depot of its own, and our package on the load path."""
        return {
            "JULIA_DEPOT_PATH": f"{self.folder}/depot:",
            "JULIA_LOAD_PATH": f":{ROOT}/bindings/julia",
        }

    def julia(self, julia, *arguments, env=None, traced=True, **options):
        variables = self.julia_variables() | (env or {})
        return (self.trace if traced else self.run)(
            julia, "--startup-file=no", *arguments, env=variables, **options
        )

    def cli(self, *arguments, **options):
        result = self.run(self.analyzer, *arguments, **options)
        check_report(arguments, result.stdout, self.folder)
        return result

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def report(self, *options, trace="t.trace"):
        return self.json("report", trace, *options)

    def totals(self, *options):
        return self.report(*options)["totals"]

    def under(self, function, *options):
        """The totals under a function."""
        return self.totals("--focus", f"^{re.escape(function)}$", *options)

    def by_function(self, *options, keys=("allocations", "bytes", "leaked_bytes")):
        rows = self.report("--by", "function", *options)["rows"]
        return {
            (row["frames"][0]["function"] or "").split("(")[0]: tuple(row[key] for key in keys)
            for row in rows
        }

    def check_answers(self, output, *options):
        """Each "function allocations bytes leaked_bytes" that the program printed must hold."""
        expected, found = answers(output), self.by_function(*options)
        assert expected
        assert {name: found.get(name, (0, 0, 0)) for name in expected} == expected
