"""--keep: a recording that goes on within a size. soak_keep.py has the long versions."""

import os
import signal

import pytest
from harness import MIB
from keeping import (
    Recording,
    check_after_kill,
    counts,
    folds,
    served,
    size_of,
    wait_until,
)

FOR_EVER = 10**15
EXACT = ("allocations", "bytes", "frees", "peak_bytes", "leaked_bytes", "temporary")


def notes(report):
    return " ".join(report["notes"])


def exact_figures(report):
    rows = {row["frames"][0]["function"]: row for row in report["rows"]}
    return {
        name: [figures[key] for key in EXACT]
        for name, figures in (rows | {"": report["totals"]}).items()
    }


def test_a_kept_trace_stays_within_its_size_and_agrees_with_a_full_one(space):
    command = (space.build("forever.c"), 1, 1_000_000, 1000)
    with Recording(space, "1M", *command) as recording:
        assert recording.greatest_size() <= MIB
    assert folds(recording.trace) > 5
    figures, report = served(space)
    assert figures == counts(space)
    assert not report["gaps"]
    assert "outgrew" not in notes(report)

    space.cli("record", "-o", "full.trace", "--", *command)
    assert size_of(space.folder / "full.trace") > 4 * MIB
    assert exact_figures(report) == exact_figures(served(space, "full.trace")[1])
    versions = [(space.folder / name).read_bytes()[8] for name in ("full.trace", "t.trace")]
    assert versions == [1, 2]

    space.cli("pack", "t.trace", "-o", "t.pack")
    assert exact_figures(served(space, "t.pack")[1]) == exact_figures(report)


def test_threads_exec_and_children(space):
    program = space.build("forever.c")
    script = f"mkdir child; (cd child; {program} 1 400000); exec {program} 3 200000 1000"
    with Recording(space, "2M", "sh", "-c", script) as recording:
        recording.finish()
    assert served(space)[0] == counts(space)
    assert folds(recording.trace)
    (child,) = (path for path in space.folder.glob("t.trace.*") if folds(path))
    assert served(space, child.name)[0][0] == 400_000
    assert max(map(size_of, space.folder.glob("t.trace*"))) <= 2 * MIB


def test_a_daemon_is_folded_after_its_parent_has_ended(space):
    script = f"(sleep 1.2; exec {space.build('forever.c')} 1 500000) &"
    with Recording(space, "1M", "sh", "-c", script) as recording:
        recording.finish()
    assert "a child of it goes on" in recording.messages
    (child,) = (path for path in space.folder.glob("t.trace.*") if folds(path))
    assert served(space, child.name)[0] == counts(space)
    assert size_of(child) <= MIB


@pytest.mark.parametrize("victim", ["program", "both"])
def test_a_kill_loses_nothing(space, victim):
    program = space.build("forever.c")
    for more in (1, 3, 8):
        with Recording(space, "2M", program, 2, FOR_EVER, 1000) as recording:
            recording.wait_for_folds(more)
            if victim == "program":
                os.kill(recording.program, signal.SIGKILL)
                recording.finish()
        check_after_kill(space, 2)
        assert size_of(recording.trace) <= 2 * MIB


def test_the_program_outlives_the_command(space):
    with Recording(space, "1M", space.build("forever.c"), 1, 1_500_000) as recording:
        recording.wait_for_folds(1)
        recording.command.kill()
        recording.finish()
    figures, report = served(space)
    assert figures == counts(space)
    assert figures[0] == 1_500_000
    assert "no command was folding it" in notes(report)


def test_the_trace_shrinks_again_when_a_stopped_command_goes_on(space):
    with Recording(space, "1M", space.build("forever.c"), 1, FOR_EVER) as recording:
        recording.wait_for_folds(1)
        recording.command.send_signal(signal.SIGSTOP)
        wait_until(lambda: size_of(recording.trace) > 3 * MIB)
        recording.command.send_signal(signal.SIGCONT)
        wait_until(lambda: size_of(recording.trace) <= MIB)
    report = check_after_kill(space, 1)
    assert "no command was folding it" in notes(report)
    assert "did not fit" not in notes(report)


def test_readers_during_folds(space):
    with Recording(space, "2M", space.build("forever.c"), 2, FOR_EVER, 1000) as recording:
        recording.wait_for_folds(2)
        for _ in range(5):
            before = counts(space)[0]
            (allocations, _, _), report = served(space)
            assert before <= allocations <= counts(space)[0] + 2
            assert {gap["kind"] for gap in report["gaps"]} <= {"ending"}
        space.cli("pause", "t.trace")
        space.cli("resume", "t.trace")
        space.cli("snapshot", "t.trace")
        recording.wait_for_folds(10)
        assert "file" not in {gap["kind"] for gap in space.report()["gaps"]}
        assert size_of(recording.trace) <= 2 * MIB


def test_a_snapshot_at_exit_finds_blocks_that_were_lost_before_the_folds(space):
    command = (space.build("forever.c"), 1, 400_000, 1000)
    lost = []
    for options in (["--keep", "1M"], []):
        space.cli("record", *options, "--snapshot", "-o", "t.trace", "--", *command)
        assert not options or folds(space.folder / "t.trace")
        lost.append(space.under("serve", "--metric", "lost")["lost_bytes"])
    assert lost[0] == pytest.approx(lost[1], rel=0.05)
    assert lost[0] > 50_000


def test_live_blocks_that_do_not_fit_are_kept_and_told_of(space):
    with Recording(space, "1M", space.build("forever.c"), 1, 300_000, 2) as recording:
        recording.finish()
    assert recording.messages.count("outgrows --keep 1.0 MiB") == 1
    figures, report = served(space)
    assert figures == counts(space)
    assert "did not fit" in notes(report)
    assert "no command was folding" not in notes(report)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--keep", "100k"], "at least 1.0 MiB"),
        (["--keep", "plenty"], "is not a size"),
        (["--keep", "64M", "--max-size", "1G"], "Give only one"),
    ],
)
def test_refusals(space, options, words):
    result = space.cli("record", *options, "--", "touch", "ran", status=2)
    assert words in result.stderr
    assert not (space.folder / "ran").exists()
