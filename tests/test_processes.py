"""Threads, signals, fork, exec, and the ends of a process."""

import os
import re
import signal
import subprocess

import pytest
from harness import JEMALLOC, MIB, PRELOAD


@pytest.mark.parametrize("preload", [PRELOAD, f"{PRELOAD}:{JEMALLOC}"], ids=["glibc", "jemalloc"])
def test_64_threads_free_each_others_blocks(space, preload):
    env = {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"}
    space.check_answers(space.trace(space.build("exchange.c"), env=env, preload=preload).stdout)
    report = space.report("--focus", "^work$", "--by", "thread")
    assert [row["allocations"] for row in report["rows"]] == [20000] * 64
    assert report["complete"] and report["totals"]["lost_events"] == 0
    # No more blocks are ever live than the slots and the threads hold.
    assert report["totals"]["peak_bytes"] <= (61 + 64) * 2056


def test_before_main_after_exit_and_in_short_threads(space):
    library = space.library("lifetime.c", "liblifetime.so", "-DLIBRARY")
    program = space.build("lifetime.c", "-Wl,--no-as-needed", library)
    space.check_answers(space.trace(program).stdout)
    assert (space.folder / "t.trace").stat().st_size < MIB, "rings are reused"


def test_signals_reach_the_program_and_handlers_are_counted(space):
    space.check_answers(space.trace(space.build("signals.c"), timeout=120).stdout)
    report = space.report()
    assert report["complete"] and report["totals"]["lost_events"] == 0


@pytest.mark.parametrize("mode", ["fork", "raw-fork"])
def test_forked_children_have_their_own_traces(analyzed, mode):
    result = analyzed.trace(analyzed.build("processes.c"), mode)
    assert len(list(analyzed.folder.glob("t.trace*"))) == 3
    assert len(result.stderr.splitlines()) == 1
    assert "in_child" not in analyzed.by_function()
    assert "2 child processes are left out" in analyzed.cli("report", "t.trace").stdout
    assert analyzed.by_function("--children") == {
        "many": (123456, 987648, 0),
        "in_parent": (10, 10000, 10000),
        "in_child": (300, 2400, 0),
        "after_exec": (7, 56, 0),
    }
    report = analyzed.json(
        "report", *analyzed.folder.glob("t.trace*"), "--children", "--by=process"
    )
    assert [row["allocations"] for row in report["rows"]] == [123466, 207, 100]
    assert report["complete"] and report["totals"]["peak_is_upper_bound"]


def test_vfork_child_leaves_its_parent_alone(space):
    space.trace(space.build("processes.c"), "vfork")
    assert space.totals()["allocations"] == 123466
    assert space.totals("--children")["allocations"] == 123473


def test_exec_continues_the_trace_without_the_old_blocks(space):
    space.trace(space.build("processes.c"), "exec")
    assert [path.name for path in space.folder.glob("t.trace*")] == ["t.trace"]
    assert space.by_function() == {"in_parent": (10, 10000, 0), "after_exec": (7, 56, 0)}


def test_default_name_and_the_line_at_exit(space):
    program = space.build("counts.c")
    result = space.run("sh", "-c", f"echo $$; exec {program}", env={"LD_PRELOAD": PRELOAD})
    name = f"alloctrace.counts.{result.stdout.split()[0]}.trace"
    assert [path.name for path in space.folder.glob("*trace*")] == [name]
    assert result.stderr == f"alloctrace: trace written. Read it with: alloctrace report {name}\n"
    assert (space.folder / name).stat().st_mode & 0o777 == 0o600


def test_line_at_exit_of_a_program_that_closes_stderr(space):
    assert "alloctrace report t.trace" in space.trace("ls").stderr
    assert space.trace("ls", env={"ALLOCTRACE_QUIET": "1"}).stderr == ""


def test_output_pattern(space):
    space.trace("true", env={"ALLOCTRACE_OUTPUT": "%n-%r-%h-%p", "PMI_RANK": "3"})
    (path,) = space.folder.iterdir()
    assert re.fullmatch(rf"true-3-{re.escape(os.uname().nodename)}-\d+", path.name)


def test_killed_program_loses_nothing(analyzed):
    analyzed.trace(analyzed.build("processes.c"), "kill", status=-signal.SIGKILL)
    report = analyzed.report()
    assert (report["complete"], report["totals"]["allocations"]) == (False, 123466)


def test_live_trace_is_readable_and_not_replaced(analyzed):
    program = analyzed.build("processes.c")
    env = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": str(analyzed.folder / "t.trace")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program, "wait"], env=env, **pipes) as first:
        first.stdout.readline()
        assert f"t.trace.{os.uname().nodename}." in analyzed.trace(program, "again").stderr
        assert analyzed.under("many")["allocations"] == 123456
        assert "still running" in analyzed.cli("report", "t.trace").stdout
    analyzed.trace(program, "again")
    assert analyzed.totals()["allocations"] == 7


def test_analyzer_is_not_traced(space):
    space.trace(space.build("counts.c"))
    before = (space.folder / "t.trace").read_bytes()
    assert "by_malloc" in space.trace(space.analyzer, "report", "t.trace").stdout
    assert (space.folder / "t.trace").read_bytes() == before


def test_file_size_limit_stops_the_trace_and_not_the_program(space):
    program = space.build("exchange.c")
    result = space.trace("sh", "-c", f"ulimit -f 2000; exec {program}")
    assert result.stdout.startswith("work 1280000 ")
    assert result.stderr.count("\n") == 1 and "File too large" in result.stderr
    report = space.report()
    assert not report["complete"] and report["totals"]["allocations"] > 0


def test_resident_memory_beside_the_heap(space):
    space.trace(space.build("beside_heap.c"))
    report = space.report()
    assert report["totals"]["peak_bytes"] // MIB == 1124
    assert 100 <= report["totals"]["peak_rss_bytes"] / MIB < 110
    assert 64 <= report["totals"]["peak_rss_file_bytes"] / MIB < 80
    assert report["notes"] == []


def test_memory_outside_the_heap_is_said(space):
    space.trace(space.build("beside_heap.c"), "private")
    assert 195 <= space.totals()["peak_rss_bytes"] / MIB < 210
    assert "Most resident memory is outside" in space.cli("report", "t.trace").stdout
