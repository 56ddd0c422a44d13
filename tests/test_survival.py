"""Any end, any program, any surroundings."""

import os
import random
import signal
import struct
import subprocess
import time

import pytest
from harness import PRELOAD


def check_counts(space, threads):
    """Each thread may have one more in the trace than it had counted."""
    counts = struct.unpack_from(f"{threads}q", (space.folder / "counts").read_bytes())
    report = space.report("--by", "size")
    found = {row["size"]: row["allocations"] for row in report["rows"]}
    assert all(found.get(100 + i, 0) - count in (0, 1) for i, count in enumerate(counts))
    assert report["totals"]["lost_events"] == report["totals"]["cut_stacks"] == 0
    return report


@pytest.mark.parametrize("seed", range(4))
def test_200_kills_at_random_moments(space, seed):
    program, chance = space.build("endings.c"), random.Random(seed)
    env = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"}
    for _ in range(50):
        threads = chance.randint(1, 4)
        command = [program, str(threads)]
        with subprocess.Popen(
            command, cwd=space.folder, env=env, stdout=subprocess.PIPE
        ) as running:
            running.stdout.readline()
            time.sleep(chance.uniform(0, 0.02))
            running.kill()
        assert not check_counts(space, threads)["complete"]


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("segfault", -signal.SIGSEGV, "signal 11"),
        ("abort", -signal.SIGABRT, "signal 6"),
        *((ending, 3, None) for ending in ("_exit", "quick_exit", "exit", "exec")),
    ],
)
def test_endings(space, ending, status, said):
    program = space.build("endings.c")
    space.cli("record", "-o", "t.trace", "--", program, "3", ending, status=status)
    report = check_counts(space, 3)
    assert report["complete"] == (said is None)
    assert said is None or said in report["notes"][0]
    ending = (
        {"exit_status": None, "signal": -status} if said else {"exit_status": 3, "signal": None}
    )
    assert report["processes"][0].items() >= ending.items()


def test_reading_while_threads_write(space):
    def own_count():
        return sum(struct.unpack_from("2q", (space.folder / "counts").read_bytes()))

    env = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"}
    command = [space.build("endings.c"), "2", "paced"]
    with subprocess.Popen(command, cwd=space.folder, env=env, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        try:
            for enough in 1, 30_000, 90_000:
                while (before := own_count()) < enough:
                    time.sleep(0.01)
                report = space.report("--by", "size")
                assert report["totals"]["cut_stacks"] == 0
                assert "damaged" not in str(report["notes"])
                rows = [row for row in report["rows"] if row["size"] in (100, 101)]
                # Each thread may be inside a call that is traced, but not yet counted.
                assert before <= sum(row["allocations"] for row in rows) <= own_count() + 2
        finally:
            running.kill()


@pytest.mark.parametrize(
    "mode",
    ["fork", "spawn", "daemon", "descriptors", "rights", "fibers", "small-stack", "threads 10000"],
)
def test_unusual_programs(space, mode):
    result = space.trace(space.build("unusual.c"), *mode.split(), env={"ALLOCTRACE_QUIET": "1"})
    assert result.stderr == ""
    space.check_answers(result.stdout, "--children")
    assert space.report("--children")["complete"]


def test_longjmp_out_of_the_tracer(space):
    allocator = space.library("bump_allocator.c", "libbump.so")
    output = space.trace(space.build("unusual.c"), "jumps", preload=f"{PRELOAD}:{allocator}").stdout
    space.check_answers(output)
    assert space.report()["complete"] and space.under("many")["cut_stacks"] == 0


def test_unwinding_and_thread_local_destructors(space):
    space.check_answers(space.trace(space.build("unwinding.cpp")).stdout)


@pytest.mark.parametrize("seed", range(6))
def test_random_calls_against_a_model(space, seed):
    chance, threads = random.Random(seed), 1 + seed % 3 * 3
    live, steps, count, total, peak = {}, [], 0, 0, 0
    for _ in range(20000):
        slot, size = chance.randrange(256), int(2 ** chance.uniform(0, 18))
        call = chance.randrange(2) if slot in live else chance.randrange(1, 6)
        steps.append(struct.pack("4Q", chance.randrange(threads), call, slot, size))
        live.pop(slot, None)
        if call:
            live[slot] = size
            count, total, peak = count + 1, total + size, max(peak, sum(live.values()))
    (space.folder / "steps").write_bytes(b"".join(steps))
    space.trace(space.build("model.c"), "steps")
    found = space.under("obey")
    keys = ("allocations", "bytes", "frees", "peak_bytes", "leaked_bytes")
    assert [found[key] for key in keys] == [
        count,
        total,
        count - len(live),
        peak,
        sum(live.values()),
    ]


def check_stopped(space, result, cause, trace="t.trace"):
    assert result.stderr.count("\n") == 1 and cause in result.stderr
    report = space.report(trace=trace)
    assert not report["complete"] and report["totals"]["allocations"] > 0
    return report


def test_full_disk(space):
    """A small tmpfs fills up, and ramfs has no fallocate."""
    if space.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("This user may not make a mount namespace.")
    program = space.build("exchange.c")
    (space.folder / "disk").mkdir()
    run = f"LD_PRELOAD={PRELOAD} ALLOCTRACE_OUTPUT=disk/t.trace {program} && cp disk/t.trace ."
    result = space.run("unshare", "-rm", "sh", "-c", f"mount -t tmpfs -o size=2m x disk && {run}")
    assert result.stdout.startswith("work 1280000 ")
    check_stopped(space, result, "No space left")
    result = space.run("unshare", "-rm", "sh", "-c", f"mount -t ramfs x disk && {run}")
    space.check_answers(result.stdout)


def test_trace_that_is_taken_away(space):
    result = space.trace(space.build("unusual.c"), "deleted")
    check_stopped(space, result, "No such file", trace="moved.trace")


def test_max_size(space):
    command = ["record", "-o", "t.trace", "--max-size", "300k", "--", space.build("exchange.c")]
    report = check_stopped(space, space.cli(*command), "ALLOCTRACE_MAX_SIZE")
    assert "--max-size" in report["notes"][0]
    assert (space.folder / "t.trace").stat().st_size <= 300 << 10


@pytest.mark.parametrize("folder", ["/proc", "absent"])
def test_folder_that_takes_no_trace(space, folder):
    script = "/bin/true; /bin/true; echo ran"
    result = space.trace("sh", "-c", script, env={"ALLOCTRACE_OUTPUT": f"{folder}/t.trace"})
    assert result.stdout == "ran\n"
    assert result.stderr.count("\n") == 1 and "cannot create" in result.stderr


def test_planted_symlink_is_not_followed(space):
    for target in "absent", "empty":
        (space.folder / "empty").touch()
        (space.folder / "t.trace").unlink(missing_ok=True)
        (space.folder / "t.trace").symlink_to(target)
        assert f"t.trace.{os.uname().nodename}." in space.trace("true").stderr
        assert not (space.folder / "absent").exists() and not (space.folder / "empty").read_bytes()


def test_shell_loop(space):
    loop = ["--", "sh", "-c", "for i in $(seq 500); do /bin/true; done"]
    assert space.cli("record", "-o", "one", "--no-children", *loop).stderr.count("\n") == 1
    assert [path.name for path in space.folder.iterdir()] == ["one"]
    assert space.cli("record", "-o", "all", *loop).stderr.count("\n") == 1
    assert len(space.report("--children", trace="all")["processes"]) >= 501
