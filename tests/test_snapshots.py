"""Taking snapshots. The programs say where their pointers are, and build/snapshot-dump shows what
the trace has."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict

import pytest
from harness import BUILD, CONDA_PYTHONS, PRELOAD, WORKLOADS, Workspace, answers
from test_harm import allowed_in_group, call_numbers, traced_under
from test_shared_file_system import TRACE, mount  # noqa: F401

AT_EXIT = {"ALLOCTRACE_SNAPSHOT": "1"}
ON_REQUEST, EXIT, TEARDOWN = range(3)
RESIDENT, ZERO = 1, 3
STOPPED, NOT_STOPPED = 0, 2
PAGE = 4096


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("programs"))
    return {
        name: space.build(f"snapshots/{name}.c")
        for name in ("pointers", "awkward", "waits", "busy")
    }


def snapshots(space, trace="t.trace"):
    """For each snapshot, the numbers on the dump's lines by each line's first word."""
    found = []
    for line in space.run(BUILD / "snapshot-dump", trace).stdout.splitlines():
        kind, *words = line.split()
        if kind == "snapshot":
            found.append(defaultdict(list))
        found[-1][kind].append(tuple(int(word) for word in words if word.isdigit()))
    return found


def moments(space, trace="t.trace"):
    """The moment of each snapshot, and whether it is exact."""
    return [snapshot["snapshot"][0][:2] for snapshot in snapshots(space, trace)]


@contextlib.contextmanager
def running(space, *command, env=None):
    """Gives the process once it has printed "ready". Its earlier lines are in `told`."""
    variables = os.environ | {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"} | (env or {})
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=space.folder, env=variables, text=True, **pipes) as process:
        try:
            process.told = ""
            while (line := process.stdout.readline()) != "ready\n":
                assert line, process.stderr.read()
                process.told += line
            yield process
        finally:
            process.kill()


def finish(process):
    process.stdin.write("\n")
    process.stdin.flush()
    output = process.stdout.read()
    assert process.wait() == 0
    return output


def check_pointers(output, snapshot):
    lines = (line.split() for line in output.splitlines())
    facts = [(name, *(~int(word) % 2**64 for word in words)) for name, *words in lines]
    places = dict(snapshot["pointer"])
    in_registers = {value for _, value in snapshot["register"]}
    assert len(facts) == 25
    for name, place, target in facts:
        if name == "secret":
            assert place not in places
        elif name.startswith("gone"):
            assert target not in {*places.values(), *in_registers}, name
        elif place:
            assert places.get(place) == target, name
        else:
            assert target in in_registers, name
    return {name: place for name, place, _ in facts}


@pytest.mark.parametrize("ending", [[], ["_exit"]])
def test_pointers_are_found_everywhere_and_nothing_else_is(space, programs, ending):
    output = space.cli("record", "--snapshot", "-o", "t.trace", "--", programs["pointers"], *ending)
    (snapshot,) = snapshots(space)
    assert moments(space) == [(EXIT, True)]
    places = check_pointers(output.stdout, snapshot)
    assert b"horse" not in (space.folder / "t.trace").read_bytes()
    main, sleeper, _ = snapshot["thread"]
    for thread, prefix in (main, ""), (sleeper, "other_"):
        tid, _, pointer, stack_start, stack_end, locals_start, locals_end = thread
        slot = places[prefix + "stack"]
        assert stack_start < pointer <= slot < stack_end
        assert locals_start <= places[prefix + "local"] < locals_end
        assert (
            sum(of == tid and start <= slot < end for of, start, end, _ in snapshot["frame"]) == 1
        )


def test_under_the_filter_of_a_service(space, programs):
    allowed = call_numbers(space, allowed_in_group(space, "@system-service"))
    launcher = [space.build("harm/sandbox.c"), *allowed, "--"]
    output = traced_under(space, launcher, programs["pointers"], env=AT_EXIT).stdout
    check_pointers(output, *snapshots(space))


def test_awkward_mappings_are_left_as_they_are(space, programs):
    with running(space, programs["awkward"]) as process:
        space.cli("snapshot", "t.trace")
        residency = answers(finish(process))
    assert residency == answers(space.run(programs["awkward"]).stdout.split("ready\n")[1])
    (snapshot,) = snapshots(space)
    assert moments(space) == [(ON_REQUEST, True)]

    def pages(name, count=64):
        (base,) = answers(process.told)[name]
        return {
            (page - base) // PAGE: state
            for start, end, state in snapshot["pages"]
            for page in range(max(start, base), min(end, base + count * PAGE), PAGE)
        }

    assert pages("partly") == {0: RESIDENT, 1: RESIDENT, 5: RESIDENT, 9: ZERO}
    assert pages("shared") == pages("sealed") == pages("cut") == {0: RESIDENT}
    last = (64 << 30) // PAGE - 1
    assert pages("sparse", last + 1) == {last: RESIDENT}
    assert answers(process.told)["sparse"][0] + last * PAGE in dict(snapshot["pointer"])


def test_waits_go_on_and_keep_their_deadlines(space, programs):
    """The waits of a second would never end, if each snapshot began them anew."""
    expected = sorted(space.run(programs["waits"]).stdout.splitlines()[1:])
    (space.folder / "timed_out").unlink()
    with running(space, programs["waits"]) as process:
        deadline = time.monotonic() + 60
        while not (space.folder / "timed_out").exists():
            assert time.monotonic() < deadline
            space.cli("snapshot", "t.trace")
            time.sleep(0.1)
        assert sorted(finish(process).splitlines()) == expected


def test_a_lone_sleeping_thread_takes_the_snapshot_itself(space, programs):
    with running(space, programs["waits"], "main") as process:
        space.cli("snapshot", "t.trace")
        assert process.stdout.read() == "usleep 0 33 1\n"


@pytest.mark.parametrize("mode", ["plain", "cpu", "setuid", "no_main", "shared_stack"])
def test_threads_that_resize_lose_nothing(space, programs, mode):
    env = AT_EXIT | ({"ALLOCTRACE_CPU": "1"} if mode == "cpu" else {})
    with running(space, programs["busy"], mode, env=env) as process:
        for _ in range(2):
            space.cli("snapshot", "t.trace")
            assert space.under("churn", "--metric", "lost")["lost_blocks"] == 0
        finish(process)
    assert moments(space) == [(ON_REQUEST, True)] * 2 + [(EXIT, True)]
    totals = space.under("churn", "--metric", "lost")
    assert totals["lost_blocks"] == 0 < totals["allocations"]


def test_a_thread_that_cannot_be_stopped_is_told_of(space, programs):
    with running(space, programs["busy"], "blocked") as process:
        assert "may lack pointers" in space.cli("snapshot", "t.trace").stdout
        finish(process)
    (snapshot,) = snapshots(space)
    assert [thread[1] for thread in snapshot["thread"] if thread[1] != STOPPED] == [NOT_STOPPED]


def test_a_forked_child_has_snapshots_of_its_own(space, programs):
    with running(space, programs["busy"], "fork", env=AT_EXIT) as process:
        (child,) = set(space.folder.glob("t.*")) - {space.folder / "t.trace"}
        space.cli("snapshot", child)
        finish(process)
    assert moments(space) == [(EXIT, True)]
    assert moments(space, child) == [(ON_REQUEST, True), (EXIT, True)]


def test_a_snapshot_reaches_a_shared_file_system_at_once(space, programs, mount):  # noqa: F811
    with running(space, programs["awkward"], env=mount):
        space.cli("snapshot", TRACE)
        assert moments(space, TRACE) == [(ON_REQUEST, True)]


def test_a_snapshot_that_does_not_fit_leaves_the_trace_whole(space):
    program = space.build(WORKLOADS / "many_blocks.c")
    env = AT_EXIT | {"ALLOCTRACE_MAX_SIZE": "300k"}
    with running(space, program, "100000", env=env) as process:
        assert "greater --max-size" in space.cli("snapshot", "t.trace", status=2).stderr
        finish(process)
    assert (space.folder / "t.trace").stat().st_size <= 300 << 10
    assert moments(space) == []
    report = space.cli("report", "t.trace")
    assert "did not fit" in report.stdout + report.stderr
    assert space.totals()["allocations"] > 100000


def test_a_bundle_keeps_the_snapshot(space, programs):
    space.trace(programs["pointers"], env=AT_EXIT)
    space.cli("pack", "t.trace", "-o", "t.pack")
    for trace in "t.trace", "t.pack":
        assert (
            space.report("--metric", "lost", "--focus", "^lose_", trace=trace)["totals"][
                "lost_blocks"
            ]
            == 3
        )
    assert "is a bundle" in space.cli("snapshot", "t.pack", status=2).stderr


@pytest.mark.parametrize("python", [sys.executable, *CONDA_PYTHONS])
@pytest.mark.parametrize("objects", ["0", "1"])
def test_python_is_caught_before_it_clears_its_modules(space, python, objects):
    script = "kept = [bytearray(5000)]; print(id(kept[0]))"
    env = AT_EXIT | {"ALLOCTRACE_OBJECTS": objects}
    address = int(space.trace(python, "-S", "-c", script, env=env).stdout)
    (snapshot,) = snapshots(space)
    assert snapshot["snapshot"][0][:2] == (TEARDOWN, True)
    assert address in dict(snapshot["pointer"]).values()


def test_refusals_name_a_remedy(space, programs):
    assert "cannot open" in space.cli("snapshot", "none.trace", status=2).stderr
    with running(space, programs["awkward"]) as process:
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        assert "kill -CONT" in space.cli("snapshot", "t.trace", status=2).stderr
        process.send_signal(signal.SIGCONT)
        finish(process)
    assert "record it with --snapshot" in space.cli("snapshot", "t.trace", status=2).stderr
    assert moments(space) == []
