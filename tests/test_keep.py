"""--keep: a recording that goes on within a size. soak_keep.py has the long versions."""

import gzip
import os
import random
import shutil
import signal
import struct
import subprocess
import sys

import pytest
from harness import MIB, ROOT
from keeping import (
    Recording,
    check_after_kill,
    counts,
    exact_figures,
    folds,
    served,
    size_of,
    wait_until,
)

FOR_EVER = 10**15


def notes(report):
    return " ".join(report["notes"])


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
    for more in (1, 2, 4):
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


def test_readings_of_memory_are_folded_and_keep_the_peak(space):
    script = (
        "spike = bytearray(b'x') * (80 << 20)\n"
        "del spike\n"
        "for i in range(400_000): bytes(600 + hash(str(i)) % 5000)\n"
    )
    space.cli("record", "--keep", "1M", "-o", "t.trace", "--", sys.executable, "-S", "-c", script)
    assert folds(space.folder / "t.trace")
    assert 80 * MIB < space.totals()["peak_rss_bytes"] < 100 * MIB


def test_old_collections_are_still_counted(space, julia):
    script = (
        "function churn(n)\n"
        "    for i in 1:n\n"
        "        global last = Vector{UInt8}(undef, rand(1:900))\n"
        "        i % 5000 == 0 && (GC.gc(false); GC.gc(false))\n"
        "    end\n"
        "end\n"
        "churn(700_000); println(Base.gc_num().pause)"
    )
    command = ("record", "--keep", "6M", "-o", "t.trace", "--", julia, "--startup-file=no")
    own = int(space.cli(*command, "-e", script, env=space.julia_variables()).stdout)
    assert folds(space.folder / "t.trace")
    assert f"collections: {own} ran" in space.cli("report", "t.trace", "--metric", "live").stdout


def test_attach_stays_to_fold_and_pauses_when_it_is_ended(space):
    command = [space.build("forever.c"), "1", str(FOR_EVER)]
    trace = space.folder / "t.trace"
    with subprocess.Popen(command, cwd=space.folder) as program:
        try:
            wait_until(lambda: size_of(space.folder / "counts") and counts(space)[0])
            attach = [space.analyzer, "attach", str(program.pid), "--keep", "1M", "-o", trace]
            with subprocess.Popen(attach, stdout=subprocess.PIPE, text=True) as steward:
                assert steward.stdout.readline().startswith("Recording")
                before = counts(space)[0]
                wait_until(lambda: folds(trace) >= 5 or steward.poll() is not None)
                least = counts(space)[0] - before - 1
                steward.terminate()
                assert "Recording is paused" in steward.communicate()[0]
        finally:
            program.kill()
    assert size_of(trace) <= MIB
    assert 0 < least <= space.under("serve")["allocations"] <= counts(space)[0]


def test_the_trace_of_version_2_keeps_its_figures(analyzed):
    """It is of `forever 1 100000 1000`, whose own count is expected. Free slabs are zeroed."""
    shutil.copy(ROOT / "tests/traces/format-2.trace.gz", analyzed.folder)
    report = analyzed.report("--by", "stack", trace="format-2.trace.gz")
    row = report["rows"][0]
    assert (row["allocations"], row["bytes"], row["allocations"] - row["frees"]) == (
        100000,
        25041503,
        99,
    )


def test_damage_to_a_kept_trace_is_never_silent(analyzed):
    whole = gzip.decompress((ROOT / "tests/traces/format-2.trace.gz").read_bytes())
    trace = analyzed.folder / "t.trace"
    trace.write_bytes(whole)
    totals = analyzed.totals()
    chance = random.Random(1)
    heads = [at for at in range(4096, len(whole), 80 << 10) if whole[at]]
    places = [*range(512, 568, 8), *heads, *chance.sample(range(4096, len(whole) - 8), 6)]
    variants = [whole[:at] + struct.pack("<Q", 1 << 45) + whole[at + 8 :] for at in places]
    for data in [whole[:2000], whole[: len(whole) // 2], *variants]:
        trace.write_bytes(data)
        result = analyzed.cli("report", "t.trace", status=None)
        assert result.returncode in (0, 2)
        if result.returncode == 0 and analyzed.totals() != totals:
            assert "Partial report" in result.stdout
