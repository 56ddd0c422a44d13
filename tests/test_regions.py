"""Pausing, regions and pools: through the header, the modules, ITT, and from outside."""

import subprocess
import sys

import pytest
from harness import ITT_PREFIX, PRELOAD, ROOT, answers

PAUSED = {"ALLOCTRACE_PAUSED": "1"}
ITT = ROOT / "tests/itt"


def by_region(space, *options):
    rows = space.report("--by", "region", *options)["rows"]
    return {row["region"]: row["allocations"] for row in rows}


def test_regions(analyzed):
    analyzed.trace(analyzed.build("steered.c"), "regions")
    own = ["--focus", "^(in_|out|on_other)"]
    assert by_region(analyzed, *own) == {"outer/inner": 50000, "outer": 20, None: 70}
    assert by_region(analyzed, *own, "--children")["outer/inner"] == 50007
    for region, count in ("outer", 50020), ("inner", 50000), ("outer/inner", 50000), ("empty", 0):
        assert analyzed.totals("--region", region, *own)["allocations"] == count
    error = analyzed.cli("report", "t.trace", "--region", "inn", status=2).stderr
    assert "It has: empty, outer, outer/inner" in error
    for command in ["tree"], ["source", "in_inner"], ["hidden", "regions"], ["compile-time"]:
        text = analyzed.cli(command[0], "t.trace", *command[1:], "--by", "region").stdout
        assert "── outer/inner" in text


def test_pause_records_only_the_frees_of_recorded_blocks(space):
    space.check_answers(space.trace(space.build("steered.c"), "pauses", env=PAUSED).stdout)
    assert (space.folder / "t.trace").stat().st_size < 200_000
    assert any("paused" in note for note in space.report()["notes"])


def test_pools(space):
    space.check_answers(space.trace(space.build("steered.c"), "pools").stdout, "--heap", "arena")


@pytest.mark.parametrize("flags", ["-std=c99 -pedantic", "-xc++", "-no-pie -fno-pie"])
def test_header_with_and_without_the_tracer(space, flags):
    compiler = "g++" if flags == "-xc++" else "gcc"
    source = space.folder / "uses.c"
    source.write_text(
        "#include <alloctrace/alloctrace.h>\nint main(void) {\n"
        '    alloctrace_region_begin("a"); alloctrace_pause(); alloctrace_region_end();\n'
        "    return alloctrace_is_present() + 2 * (dlerror() != NULL);\n}\n"
    )
    include = f"-I{ROOT}/preload/include"
    space.run(compiler, "-Wall", "-Wextra", "-Werror", include, *flags.split(), source)
    space.run("./a.out", status=0)
    space.trace("./a.out", status=1)


def test_pause_and_resume_from_outside(analyzed):
    env = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": str(analyzed.folder / "t.trace")} | PAUSED
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([analyzed.build("steered.c"), "serve"], env=env, **pipes) as server:
        for count, then in (1, "resume"), (20, "pause"), (300, "resume"), (4000, "pause"):
            server.stdin.write(b"%d\n" % count)
            server.stdout.readline()
            analyzed.cli(then, "t.trace")
    assert analyzed.under("serve")["allocations"] == 4020
    assert "is not running" in analyzed.cli("resume", "t.trace", status=2).stderr


@pytest.mark.slow_on_older_julias
def test_julia_regions_belong_to_tasks(space, julia):
    output = space.julia(julia, "-t2", ROOT / "tests/julia/regions.jl").stdout
    rows = space.report("--by", "region,type", "--focus", "^make$", "--phase", "program")["rows"]
    found = {
        row["region"] or "none": (row["allocations"],)
        for row in rows
        if row["type"] == "Base.RefValue{Int64}"
    }
    assert found == answers(output)


def test_python_regions(space):
    assert space.python("regions.py", env=PAUSED).stdout == "True True\n"
    assert by_region(space, "--heap", "nrt") == {"outer": 30, None: 4}
    rows = space.report("--by", "region,size")["rows"]
    assert [row["region"] for row in rows if row["size"] == 70001] == ["outer/decorated"]
    code = "import alloctrace as a\nwith a.region('x'): a.pause(); print(a.is_present())"
    env = {"PYTHONPATH": str(ROOT / "bindings/python")}
    assert space.run(sys.executable, "-c", code, env=env).stdout == "False\n"


def build_marked(space, *flags, **options):
    if not ITT_PREFIX:
        pytest.skip("No ittapi. Install micromamba, and run scripts/test.")
    library = f"{ITT_PREFIX}/lib/libittnotify.a"
    return space.build(
        ITT / "marked.c", f"-isystem{ITT_PREFIX}/include", library, *flags, **options
    )


def check_marked(space):
    rows = space.report("--by", "region,size,thread", "--heap", "malloc")["rows"]
    rows = [row for row in rows if 70000 < row["size"] < 70010]
    assert {row["size"]: (row["region"], row["allocations"]) for row in rows} == {
        70002: ("solve", 2),
        70003: ("solve/step", 3),
        70004: (None, 4),
    }
    assert {row["thread_name"] for row in rows} == {"a name of more than fifteen letters"}


def test_itt_from_c(space):
    space.trace(build_marked(space), env=PAUSED)
    check_marked(space)


def test_itt_from_python(space):
    space.python(ITT / "marked.py", env=PAUSED)
    check_marked(space)


def test_itt_from_julia(space, julia):
    build_marked(space, "-shared", "-fPIC", name="libmarked.so")
    space.julia(julia, ITT / "marked.jl", env=PAUSED)
    check_marked(space)


def test_entries(analyzed):
    analyzed.trace(analyzed.build("entries.c"))

    def count(*options):
        return analyzed.under("work", "--region", *options)["allocations"]

    entries = {each["name"]: each["entries"] for each in analyzed.report()["regions"]}
    assert entries == {"step": 4, "step/inner": 6, "brief": 3}
    assert [count(f"step@{which}") for which in (1, 2, 3, 4, "last")] == [11, 12, 1000, 13, 13]
    assert (count("inner@4"), count("brief@last")) == (5, 2)
    assert (count("step", "--per-entry"), count("brief", "--per-entry")) == (259, 1.333333)
    each = by_region(analyzed, "--focus", "^work$", "--per-entry")
    assert each == {"step": 251.5, "step/inner": 5, "brief": 1.333333}
    assert " 1.33 " in analyzed.cli("report", "t.trace", "--region=brief", "--per-entry").stdout
    assert "(6 entries)" in analyzed.cli("report", "t.trace", "--by", "region").stdout
    for options, message in [
        ("--region step@5", "entered 4 times"),
        ("--region step@0", "count from 1"),
        ("--per-entry", "which region"),
    ]:
        assert message in analyzed.cli("report", "t.trace", *options.split(), status=2).stderr
