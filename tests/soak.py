"""Other people's programs and tests give the same results traced as untraced. See scripts/soak."""

import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, WORKLOADS
from test_stacks import VERIFY, assert_verified

HOUR = 3600


def run_both_ways(space, *command, env=None):
    quiet = {"ALLOCTRACE_OUTPUT": str(space.folder / "traces/t"), "ALLOCTRACE_QUIET": "1"}
    (space.folder / "traces").mkdir()
    plain = space.run(*command, env=env, status=None, timeout=HOUR)
    traced = space.trace(*command, env=quiet | (env or {}), status=None, timeout=HOUR)
    assert traced.returncode == plain.returncode, traced.stdout[-5000:] + traced.stderr[-5000:]
    totals = space.report("--limit", "1", trace="traces/t")["totals"]
    assert totals["allocations"] > 0 and totals["lost_events"] == 0
    shutil.rmtree(space.folder / "traces")
    return plain, traced


@pytest.mark.parametrize("name", ["threading", "subprocess", "os", "signal", "ctypes", "mmap"])
def test_cpython(space, name):
    results = run_both_ways(space, "/usr/bin/python3", "-m", "test", "-v", f"test_{name}")
    pattern = r"^(?:Ran \d+ tests|OK.*|FAILED.*|(?:FAIL|ERROR): .*)"
    plain, traced = (re.findall(pattern, result.stdout, re.MULTILINE) for result in results)
    assert plain == traced and plain[0].startswith(("Ran", "FAIL", "ERROR"))
    print(name, traced)


@pytest.mark.parametrize("name", ["dict", "channels", "gmp", "exceptions", "iobuffer"])
def test_julias_own(space, julia, name):
    tests = Path(julia).resolve().parent.parent / "share/julia/test"
    code = f'using Test, Random; @testset "all" begin include("{tests}/{name}.jl") end'
    results = run_both_ways(space, julia, "-t2", "-e", code, env=space.julia_variables())
    plain, traced = (re.findall(r"^all +\|([ \d]+) ", r.stdout, re.MULTILINE) for r in results)
    assert plain and [row.split() for row in plain] == [row.split() for row in traced]
    print(name, traced)


def same_output(space, script):
    plain, traced = run_both_ways(space, "sh", "-ec", script)
    assert plain.returncode == 0 and plain.stdout == traced.stdout != ""


def test_git(space):
    same_output(
        space,
        f"rm -rf c; git clone -q --no-local {ROOT} c; cd c; git gc -q --aggressive; git fsck;"
        "git log -p | cksum; git blame README.md | cksum",
    )


def test_jvm(space):
    (space.folder / "Sum.java").write_text(
        "class Sum { public static void main(String[] a) { System.out.println("
        "java.util.stream.IntStream.range(0, 5000000).parallel()"
        ".mapToObj(Integer::toString).mapToLong(String::hashCode).sum()); } }"
    )
    same_output(space, "exec java Sum.java")


def test_node(space):
    (space.folder / "work.js").write_text(
        "const {Worker, isMainThread} = require('worker_threads');\n"
        "const text = JSON.stringify(Array.from({length: 300000}, (_, i) => ({i})));\n"
        "console.log(require('zlib').gzipSync(text).length);\n"
        "if (isMainThread) new Worker(__filename);"
    )
    same_output(space, "exec node work.js")


def test_parallel_cxx_build(space):
    objects = " ".join(f"{source.stem}.o" for source in PROGRAMS.glob("*.cpp"))
    flags = f"CXXFLAGS=-O2 CPPFLAGS=-I{ROOT}/preload/include"
    same_output(space, f"make -s -B -j4 VPATH={PROGRAMS} {flags} {objects}; cksum *.o")


def test_all_stacks_of_python_equal_libunwinds(space):
    env = VERIFY | {"PYTHONMALLOC": "malloc"}
    space.trace("/usr/bin/python3", WORKLOADS / "records.py", env=env, timeout=HOUR)
    assert_verified(space)


def test_all_stacks_of_the_compiler_equal_libunwinds(space):
    space.run("g++", "-E", WORKLOADS / "templates.cpp", "-o", "t.ii")
    compiler = space.run("g++", "-print-prog-name=cc1plus").stdout.strip()
    command = [compiler, "-quiet", "-fpreprocessed", "-O1", "t.ii", "-o", "/dev/null"]
    space.trace(*command, env=VERIFY, timeout=HOUR)
    assert_verified(space)


def test_memory_stays_bounded_as_stacks_keep_coming(space):
    program = space.build(WORKLOADS / "spread.c")
    space.trace(program, "stacks", "5000000")
    totals = space.totals("--limit", "1")
    assert totals["allocations"] == 5000000 and totals["cut_stacks"] == 0
    assert totals["peak_rss_bytes"] < 128 << 20
