"""Julia, against its own counters and its own names for things."""

import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SAMPLED, Workspace, answers, functions, line_of

SCRIPTS = ROOT / "tests/julia"


def trace_julia(space, julia, *arguments, env=None):
    return space.julia(julia, *arguments, env=env).stdout


def measured(space, *options):
    pattern = "^measured_"
    keys = ("allocations", "bytes")
    return space.by_function("--focus", pattern, "--own", pattern, *options, keys=keys)


def check_against_julia(space, output, *options):
    expected, found = answers(output), measured(space, *options)
    assert {name: found.get(name, (0, 0)) for name in expected} == expected
    return expected


def test_cases_equal_julias_own_count(space, julia):
    output = trace_julia(space, julia, SCRIPTS / "cases.jl")
    assert check_against_julia(space, output)["measured_sum_of_diff_1_loop"] == (0, 0)
    space.analyzer = BUILD / "sanitized/alloctrace"
    for command in "hidden", "ir":
        assert "allocated nothing" in space.cli(command, "t.trace", "sum_of_diff_1_loop").stdout


def test_more_cases_equal_julias_own_count(space, julia):
    output = trace_julia(space, julia, "-t2", SCRIPTS / "more_cases.jl", env=SAMPLED)
    assert len(check_against_julia(space, output, "--heap", "julia")) == 30


def test_stacks_equal_libunwinds(space, julia):
    code = "f(n) = [string(i) for i in 1:n]; fetch(Threads.@spawn f(1000))"
    trace_julia(space, julia, "-t2", "-e", code, env={"ALLOCTRACE_VERIFY": "1"})
    verified = space.report("--limit", "1")["verified"]
    assert verified["stacks"] > 10000 and verified["different"] == 0


def tour_line(marker):
    return line_of(SCRIPTS / "tour.jl", marker)


def own_stack(row):
    frames = (frame for frame in row["frames"] if frame["file"] == str(SCRIPTS / "tour.jl"))
    return [(frame["function"], frame["line"], frame["inlined"]) for frame in frames]


class Tour:
    """One run of tour.jl, and all of its program's stacks."""

    def __init__(self, folder, julia):
        self.space = Workspace(folder)
        env = {"JULIA_LOAD_PATH": f"{SCRIPTS}/packages:@stdlib"}
        self.types = trace_julia(
            self.space, julia, "-t2", SCRIPTS / "tour.jl", env=env
        ).splitlines()
        options = ["--by", "stack,type,thread", "--phase", "program", "--ignore", "^endless$"]
        self.report = self.space.report(*options)

    def under(self, function):
        return [row for row in self.report["rows"] if function in functions(row)]

    def of_type(self, name):
        return [row for row in self.report["rows"] if row["type"] == name]


def check_names(tour):
    assert set(tour.types) <= {row["type"] for row in tour.under("make")}
    row = next(row for row in tour.under("difference!") if row["type"] == "Vector{Float64}")
    assert own_stack(row)[0] == ("difference!", tour_line("calls Base"), False)
    assert "diff" in functions(row)
    assert own_stack(tour.under("with_keywords")[0])[0][:2] == (
        "with_keywords",
        tour_line("# keywords"),
    )
    assert own_stack(tour.under("inner")[0])[:2] == [
        ("inner", tour_line("# inlined"), True),
        ("outer", tour_line("# inlines"), False),
    ]
    names = {name for row in tour.report["rows"] for name in functions(row) if name}
    assert not [
        name for name in names if re.search(r"^(julia|jfptr|japi1)_|apply_generic|;$", name)
    ]
    unfolded = tour.space.report("--by", "stack", "--focus", "^slice$", "--all-frames")
    assert any(name.startswith("jfptr_slice_") for name in functions(unfolded["rows"][0]) if name)


def check_top_level(tour):
    (large,) = (row for row in tour.report["rows"] if 24690 <= row["bytes"] < 24800)
    assert own_stack(large) == [("top-level scope", tour_line("# interpreted"), False)]
    assert "UInt16" in large["type"]
    (row,) = tour.of_type("Base.RefValue{Int16}")
    # Julia 1.12 interprets this loop, and then tells only where it begins.
    assert row["allocations"] == 77
    assert tour_line("a top-level loop") - own_stack(row)[0][1] in (0, 1)


def check_threads(tour):
    rows = [row for row in tour.under("threaded") if row["type"] == "Base.RefValue{Int64}"]
    assert [row["allocations"] for row in rows] == [2000, 2000]
    assert rows[0]["thread"] != rows[1]["thread"]
    for row in rows:
        assert own_stack(row)[0][1] == tour_line("in the loop")
        assert "launches" in functions(row)


def check_causes(tour):
    def causes(function):
        return {row["cause"] for row in tour.under(function)}

    assert "a captured variable" in causes("captured")
    assert "an array's growth" in causes("grow")
    assert causes("slice") == {"a slice's copy"}
    assert causes("outer") == {"an explicit copy"}
    (box,) = tour.of_type("Tuple{Float64, Float64, Float64}")
    assert (functions(box)[0], box["cause"]) == (
        "dynamically",
        "a result boxed for dynamic dispatch",
    )


def check_the_rest(tour):
    assert [(row["heap"], row["allocations"]) for row in tour.under("from_libc")] == [
        ("malloc", 100)
    ]
    (row,) = (row for row in tour.under("packaged") if row["allocations"] > 1)
    frame = next(frame for frame in row["frames"] if frame["function"] == "packaged")
    assert (
        frame["line"] == line_of(frame["file"], "# precompiled") and "/compiled/" in frame["module"]
    )
    assert tour.under("afterwards"), "tracing goes on after a stack overflow"
    totals = tour.report["totals"]
    assert totals["peak_bytes"] >= totals["leaked_bytes"] and totals["lost_events"] == 0
    text = tour.space.cli("report", "t.trace", "--by", "line,type").stdout
    assert "only at collections" in text and "\nstart-up: " in text and "\ncompiler: " in text


@pytest.mark.slow_on_older_julias
def test_tour(tmp_path, julia):
    tour = Tour(tmp_path, julia)
    for check in check_names, check_top_level, check_threads, check_causes, check_the_rest:
        check(tour)


def test_script_that_profiles_itself(space, julia):
    assert trace_julia(space, julia, SCRIPTS / "profiling.jl") == "200 true\n"
    options = ["--own", "^(before|during|after|sampled)$", "--focus", "^refs$", "--heap", "julia"]
    assert space.by_function(*options, keys=["allocations"]) == {
        "before": (100,),
        "during": (200,),
        "after": (300,),
        "sampled": (2_000_000,),
    }


def prefix_of(space, julia):
    return Path(space.run(julia, "--startup-file=no", "-e", "print(Sys.BINDIR)").stdout).parent


BOXES = """
    @noinline box(i) = Ref(i)
    @noinline boxes(n) = foreach(i -> Base.donotdelete(box(i)), 1:n)
    boxes(500)
"""


def assert_boxes(space, *options):
    (row,) = space.report("--focus", "^boxes$", "--by", "type", "--phase", "program", *options)[
        "rows"
    ]
    assert (row["type"], row["allocations"], row["bytes"]) == ("Base.RefValue{Int64}", 500, 8000)


def test_julia_as_a_library(space, julia):
    space.trace(space.build("embed_julia.c"), prefix_of(space, julia) / "lib/libjulia.so", BOXES)
    assert_boxes(space)


def test_jitdump_alone_names_julias_code(space, julia):
    env = {"ENABLE_GDBLISTENER": "0", "ENABLE_JITPROFILING": "1", "JITDUMPDIR": str(space.folder)}
    trace_julia(space, julia, "-e", BOXES, env=env)
    shutil.rmtree(space.folder / ".debug")
    assert_boxes(space)


def own_copy(space, julia):
    """A Julia whose runtime library may be changed: (its executable, that library)."""
    prefix, copy = prefix_of(space, julia), space.folder / "copy"
    space.run("cp", "--archive", "--symbolic-link", prefix, copy)
    library = copy / "lib/julia/runtime"
    shutil.copy(prefix / "lib/julia/libjulia-internal.so", library)
    for link in copy.glob("lib/julia/libjulia-internal.so*"):
        link.unlink()
        link.symlink_to(library)
    (copy / "bin/julia").unlink()
    return shutil.copy(prefix / "bin/julia", copy / "bin"), library


def test_stripped_runtime(space, julia):
    julia, library = own_copy(space, julia)
    space.run("strip", library)
    trace_julia(space, julia, "-e", BOXES)
    assert_boxes(space)
    assert not space.totals("--focus", "^jl_interpret_toplevel_thunk$", "--all-frames")[
        "allocations"
    ]
    assert space.totals("--phase", "program")["allocations"] < 1000


def test_forked_julia_keeps_its_names(space, julia):
    fork = (
        "pid = ccall(:fork, Cint, ()); pid == 0 && (boxes(500); ccall(:_exit, Cvoid, (Cint,), 0))"
    )
    wait = "ccall(:waitpid, Cint, (Cint, Ptr{Cint}, Cint), pid, C_NULL, 0)"
    definition = BOXES.replace("500", "0")
    trace_julia(space, julia, "-e", f"{definition} function f(); {fork}; {wait}; end; f()")
    assert_boxes(space, "--children")
