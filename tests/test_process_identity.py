"""Each process keeps a trace of its own, whatever its pid, and the report knows how it ended."""

import signal
import sys

import pytest
from harness import MIB, PRELOAD, PYTHON, Workspace

NEW_PIDS = "unshare -Urpf"


@pytest.fixture(scope="module")
def lineage(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("lineage")).build("lineage.c")


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("launcher")).build("launcher.c", "-static")


def work_by_process(space, trace="t.trace"):
    rows = space.report("--children", "--focus", "^work$", "--by", "process", trace=trace)["rows"]
    return sorted(row["allocations"] for row in rows)


def passes(space, *options, trace="t.trace"):
    """The verdict on a budget that only a gap, or one of the options, can fail."""
    result = space.cli("check", trace, "--children", "--max-bytes", "1G", *options, status=None)
    assert result.returncode in (0, 1), result.stderr
    return result.returncode == 0


def test_children_that_get_one_pid_in_turn(analyzed, lineage):
    variables = f"LD_PRELOAD={PRELOAD}", "ALLOCTRACE_OUTPUT=t.trace"
    analyzed.run(*NEW_PIDS.split(), "--mount-proc", "env", *variables, lineage, "reuse")
    assert work_by_process(analyzed) == [10, 10, 10]
    assert passes(analyzed, "--max-leaked", MIB) and not passes(analyzed, "--max-leaked", MIB - 1)
    text = analyzed.cli("report", "t.trace", "--children", "--by", "process").stdout
    assert len({line.split("process 500")[1] for line in text.splitlines() if "s 500" in line}) == 3


@pytest.mark.parametrize("separator", [";", "&"], ids=["in-turn", "at-once"])
@pytest.mark.parametrize("output", ["t.trace", "%n.%p.trace"])
def test_children_that_are_all_pid_1(space, lineage, separator, output):
    """The run's first process is pid 1 too. Each child execs once more, and keeps its trace."""
    children = (f"{NEW_PIDS} {lineage} work {i} {lineage} work 100" for i in range(1, 7))
    variables = f"LD_PRELOAD={PRELOAD}", f"ALLOCTRACE_OUTPUT={output}"
    script = separator.join([*children, "wait"])
    result = space.run(*NEW_PIDS.split(), "env", *variables, "sh", "-c", script)
    (line,) = result.stderr.splitlines()
    assert work_by_process(space, line.split()[-1]) == [101, 102, 103, 104, 105, 106]
    assert passes(space, trace=line.split()[-1])


def test_a_process_with_no_ending_is_not_adopted_by_the_next_with_its_pid(space, lineage):
    child = f"{NEW_PIDS} sh -c '{lineage} %s; true'"
    space.trace("sh", "-c", f"{child % 'raw 0'}; {child % 'work 9'}")
    assert work_by_process(space) == [5, 9]


def test_descendants_of_one_of_two_processes_with_one_pid(space, lineage):
    child = f"{NEW_PIDS} {lineage} workers 2"
    space.trace("sh", "-c", f"{child} 3; {child} 4")
    assert work_by_process(space, "t.trace.1") == [3, 3]


@pytest.mark.parametrize("output", ["traces/t", "traces/t.%p"])
def test_a_run_replaces_only_its_own_hosts_trace(space, lineage, output):
    (space.folder / "traces").mkdir()
    for host, count in ("a", 1), ("b", 2), ("a", 3), ("b", 4):
        command = f"LD_PRELOAD={PRELOAD} ALLOCTRACE_OUTPUT={output} exec {lineage} work {count}"
        space.run(*NEW_PIDS.split(), "-u", "sh", "-c", f"hostname {host}; {command}")
    assert work_by_process(space, "traces") == [3, 4]


def test_one_run_with_one_pid_on_two_hosts(space, lineage):
    rank = f"{NEW_PIDS} -u sh -c 'hostname %s; exec {lineage} work %d'"
    space.trace("sh", "-c", f"{rank % ('a', 1)}; {rank % ('b', 2)}")
    rows = space.report("--children", "--focus", "^work$", "--by", "process")["rows"]
    assert {row["host"]: row["allocations"] for row in rows} == {"a": 1, "b": 2}
    assert passes(space)


def test_the_trace_goes_on_through_a_static_launcher(analyzed, lineage, launcher):
    analyzed.trace(lineage, "work", 30, launcher, lineage, "work", 4)
    assert work_by_process(analyzed) == [34] and analyzed.report()["notes"] == []
    assert passes(analyzed, "--max-allocations", 34)
    assert not passes(analyzed, "--max-allocations", 33)
    analyzed.trace(lineage, "work", 30, launcher, lineage, "work", 4, launcher)
    assert "is linked statically" in str(analyzed.report()["notes"]) and not passes(analyzed)


@pytest.mark.parametrize("how", ["waitpid", "system", "vfork"])
def test_a_child_that_is_started_through_a_static_launcher(space, lineage, launcher, how):
    def trace(command):
        spawn = "import subprocess, sys; subprocess.run(sys.argv[1].split())"
        starter = (sys.executable, "-Sc", spawn) if how == "vfork" else (lineage, "reap", how)
        space.trace(*starter, command)
        return str(space.report("--children")["notes"])

    assert "statically" not in trace(f"{launcher} {lineage} work 4")
    assert work_by_process(space) == [4] and passes(space)
    assert "statically" in trace(launcher)


def test_run_does_not_complain_of_a_static_launcher(space, lineage, launcher):
    result = space.cli("run", "-o", "t.trace", "--", launcher, lineage, "work", 4)
    assert result.stderr == "" and "static" not in result.stdout and passes(space)


@pytest.mark.parametrize("call", ["fexecve", "execveat"])
def test_exec_by_descriptor(space, lineage, launcher, call):
    (space.folder / "static").symlink_to(launcher)
    space.trace(lineage, "exec", call, "static")
    notes = str(space.report()["notes"])
    assert "became, by exec" in notes and "is linked statically" in notes and not passes(space)
    space.trace(lineage, "exec", call, lineage, "work", 1)
    assert work_by_process(space) == [6] and passes(space)
    space.trace(lineage, "exec", call, "/etc/passwd")
    assert work_by_process(space) == [5] and passes(space)


def test_record_sees_an_exit_that_bypasses_libc(space, lineage, launcher):
    space.cli("record", "-o", "t.trace", "--", lineage, "raw", 3, status=3)
    assert space.report()["processes"][0]["exit_status"] == 3 and passes(space)
    space.cli("record", "-o", "t.trace", "--", lineage, "raw", 0, launcher)
    assert "became, by exec" in str(space.report()["notes"]) and not passes(space)


@pytest.mark.parametrize("how", ["wait", "waitpid", "wait3", "wait4", "waitid", "system"])
def test_a_parent_sees_an_exit_that_bypasses_libc(space, lineage, how):
    space.trace(lineage, "reap", how, f"exec {lineage} raw 3")
    assert [each["exit_status"] for each in space.report("--children")["processes"]] == [0, 3]
    (child,) = space.folder.glob("t.trace.*")
    assert passes(space) and passes(space, trace=child)


def test_a_bundle_knows_the_endings(analyzed, lineage):
    analyzed.trace(lineage, "reap", "wait", f"exec {lineage} raw 3")
    analyzed.cli("pack", "t.trace", "-o", "t.pack")
    for path in analyzed.folder.glob("t.trace*"):
        path.unlink()
    assert passes(analyzed, trace="t.pack")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("sender", ["parent", "stranger", "self"])
def test_only_a_worker_that_its_parent_ended_is_no_gap(analyzed, lineage, sender, number):
    analyzed.trace(lineage, "end", sender, int(number))
    report = analyzed.report("--children")
    assert report["processes"][1]["signal"] == number
    assert report["complete"] == passes(analyzed) == (sender == "parent")
    assert "alloctrace record" not in str(report["notes"])


def test_a_program_that_timeout_cut_short_is_a_gap(space):
    space.trace("timeout", "0.5", "sleep", "100", status=124)
    assert "signal 15" in str(space.report("--children")["notes"]) and not passes(space)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_python_pool_ends_its_workers(space, method):
    space.cli("record", "-o", "t.trace", "--", sys.executable, PYTHON / "pool.py", method)
    report = space.report("--children")
    assert signal.SIGTERM in [each["signal"] for each in report["processes"]]
    assert report["complete"] and passes(space, "--max-leaked", "100k")
    assert space.under("expand", "--children")["bytes"] // 1_600_000 == 12


def test_a_python_worker_that_crashes_is_a_gap(space):
    result = space.cli(
        "run", "-o", "t.trace", "--", sys.executable, PYTHON / "pool.py", "fork", "crash"
    )
    assert "signal 6" in result.stdout and "alloctrace record" not in result.stdout
    assert not passes(space)


def test_record_waits_for_a_child_that_ends_with_the_program(space):
    """The child ends when the pipe to it closes, as Python's fork server does."""
    script = "mkfifo in out; cat in > out & exec 4< out 3> in; echo >&3; read -r line <&4"
    space.cli("record", "-o", "t.trace", "--", "sh", "-c", script)
    assert passes(space)
