"""The slower checks of Julia's live heap: each of them needs a run of Julia of its own."""

import json

import pytest
from harness import JULIAS, Workspace, functions, line_of
from test_julia import SCRIPTS, trace_julia
from test_julia_live import KEEP, REMEMBERED, ROUNDS
from test_julia_versions import later_julia


@pytest.fixture
def newest():
    return JULIAS[-1] if JULIAS else pytest.skip("No Julia.")


SCHEDULE = """
    @noinline box(i) = Ref(i)
    @noinline boxes(n) = foreach(i -> Base.donotdelete(box(i)), 1:n)
    function counted(n)
        GC.gc(false)
        before = Base.gc_num()
        boxes(n)
        difference = Base.GC_Diff(Base.gc_num(), before)
        return difference.pause, difference.allocd, Base.gc_alloc_count(difference)
    end
    counted(1)
    foreach(println, counted(8_000_000))
"""


def test_julia_collects_as_it_does_untraced(space):
    """Only 1.10 can be compared: later versions decide by the time that has passed."""
    julia = next((each for each in JULIAS if "1.10" in str(each)), None) or pytest.skip("No 1.10.")
    plain = space.julia(julia, "-e", SCHEDULE, traced=False).stdout
    assert trace_julia(space, julia, "-e", SCHEDULE) == plain and int(plain.split()[0]) > 1


def test_compiled_code_is_shown_on_its_line(space, newest, tmp_path_factory):
    growing = Workspace(tmp_path_factory.mktemp("growing"))
    trace_julia(growing, newest, SCRIPTS / "growing.jl", ROUNDS, 0)
    trace_julia(space, newest, SCRIPTS / "growing.jl", 0, 200)
    text = space.cli("report", "t.trace", "--metric", "live").stdout
    first = text.split(" where ")[1].splitlines()[1]
    assert f"growing.jl:{line_of(SCRIPTS / 'growing.jl', '# compiles')} " in first
    assert "compiled code" in first
    changes = space.json("diff", "t.trace", growing.folder / "t.trace", "--metric", "live")
    assert functions(changes["rows"][0])[0] == "remember"
    verdict = json.loads(
        growing.cli(
            "check", "t.trace", "--baseline", space.folder / "t.trace", "--json", status=1
        ).stdout
    )
    judged = {budget["metric"]: budget["passed"] for budget in verdict["budgets"]}
    assert judged["leaked"] is False and "peak" not in judged


def test_a_sample_estimates_live_bytes(space, newest):
    env = {"ALLOCTRACE_SAMPLE_BYTES": "16k"}
    trace_julia(space, newest, SCRIPTS / "growing.jl", ROUNDS, 0, env=env)
    found = space.by_function("--phase", "program", keys=["leaked_bytes"])
    assert found["remember"][0] == pytest.approx(ROUNDS * REMEMBERED, rel=0.15)
    assert found["churn"] == found["spike"] == (0,)


def live_nodes(space, *options):
    rows = space.report("--by", "type", *options)["rows"]
    return sum(row["live_blocks"] for row in rows if row["type"] == "Node")


def test_deaths_are_seen_in_a_pause_and_in_a_fork(space, newest):
    code = f"""{KEEP}
        function main()
            if (pid = ccall(:fork, Cint, ())) == 0
                nodes(70); GC.gc(false); ccall(:_exit, Cvoid, (Cint,), 0)
            end
            ccall(:waitpid, Cint, (Cint, Ptr{{Cint}}, Cint), pid, C_NULL, 0)
            nodes(1000); GC.gc(false)
            ccall(:alloctrace_v1_pause, Cvoid, ())
            resize!(KEPT, 300); nodes(5000); GC.gc()
        end
        main()"""
    trace_julia(space, newest, "--gcthreads=1", "-e", code)
    assert live_nodes(space) == 300 and live_nodes(space, "--children") == 370


def test_live_objects_at_the_prompt(space, newest):
    code = f"""{KEEP}
        using AllocTrace
        result = @alloctrace nodes(1000)
        resize!(KEPT, 250); GC.gc()
        AllocTrace.report(result; metric = :live, by = :type)"""
    lines = trace_julia(space, newest, "-e", code).splitlines()
    assert ["3.9", "KiB", "250", "15.6", "KiB", "Node"] in [line.split() for line in lines]


RETURNS_0 = b"\x31\xc0\xc3"  # xor eax, eax; ret


@pytest.mark.parametrize("function", ["ijl_is_foreign_type", "ijl_gc_schedule_foreign_sweepfunc"])
def test_unknown_collector_leaves_frees_unknown(space, newest, function):
    julia = later_julia(space, newest, **{function: RETURNS_0})
    assert trace_julia(space, julia, "-e", "x = zeros(10^6); GC.gc(); print(sum(x))") == "0.0"
    report = space.report("--heap", "julia")
    assert [gap["kind"] for gap in report["gaps"]] == ["collector"]
    assert report["totals"]["peak_bytes"] is report["totals"]["leaked_bytes"] is None
    space.cli("check", "t.trace", "--max-bytes", "1G")
    space.cli("check", "t.trace", "--max-leaked", "1G", status=2)
