"""`run` replays while the program runs, and still prints exactly what `report` would."""

import json
import os
import re
import signal

import pytest

ALLOCATIONS = 150 * (1 + 2 * 200)  # of one call of `work` in paced.c
HAS_TWO_CORES = len(os.sched_getaffinity(0)) > 1


def run_and_report(space, command, *options, before=(), recording=(), status=0):
    """Returns the report, and how many events were played ahead and kept, for each trace."""
    arguments = ["run", "-o", "t.trace", *recording, *options, "--", *command]
    ran = space.run(
        *before, space.analyzer, *arguments, env={"ALLOCTRACE_FOLLOW": "verbose"}, status=status
    )
    assert ran.stdout == space.cli("report", "t.trace", "--children", *options).stdout
    return ran.stdout, re.findall(r"(\d+) events were played ahead, and kept", ran.stderr)


@pytest.mark.parametrize(
    ("mode", "calls"), [("alone", 1), ("threads", 2), ("exec", 2), ("fork", 2), ("kill", 1)]
)
def test_the_report_is_that_of_the_finished_trace(analyzed, mode, calls):
    command = [analyzed.build("paced.c"), mode]
    status = -signal.SIGKILL if mode == "kill" else 0
    output, _ = run_and_report(analyzed, command, "--json", "--by", "function", status=status)
    report = json.loads(output)
    own = [row for row in report["rows"] if row["frames"][0]["function"] in ("grow", "churn")]
    assert sum(row["allocations"] for row in own) == calls * ALLOCATIONS


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--by", "line,size,thread"],
        ["--heap", "all", "--metric", "peak", "--json"],
        ["--from", "0.2", "--json"],
    ],
)
def test_any_query_gives_the_same_report(space, options):
    run_and_report(space, [space.build("paced.c"), "threads"], *options)


def test_a_sample_gives_the_same_estimates(space):
    command = [space.build("paced.c"), "threads"]
    run_and_report(space, command, "--json", recording=["--sample-bytes", "4096"])


def test_events_are_played_ahead_and_growth_is_exact(space):
    """A busy machine may give the follower no turn, so it has several chances."""
    command = [space.build("paced.c"), "alone"]
    for _ in range(5):
        output, kept = run_and_report(space, command, "--json")
        if json.loads(output)["growth"] and (kept or not HAS_TWO_CORES):
            break
    assert bool(kept) == HAS_TWO_CORES
    assert json.loads(output)["growth"]


def test_nothing_follows_on_one_core(space):
    command = [space.build("paced.c"), "alone"]
    core = str(min(os.sched_getaffinity(0)))
    assert not run_and_report(space, command, before=["taskset", "-c", core])[1]


def test_a_binary_that_is_rewritten_meanwhile_is_reported_as_changed(space):
    space.build("paced.c")
    script = "./paced alone; echo changed > paced; sleep 0.2"
    output, _ = run_and_report(space, ["sh", "-c", script], "--json")
    assert "was rebuilt" in output
