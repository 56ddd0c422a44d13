"""Traces on a real FUSE mount, which stands for every shared file system."""

import re
import shutil
import signal
import struct
import subprocess
import time

import pytest
from harness import MIB, PRELOAD

TRACE = "shared/t.trace"


@pytest.fixture
def mount(space):
    """Mounts the folder shared, and gives the variables that put a trace there."""
    for name in "server", "shared", "local":
        (space.folder / name).mkdir()
    if subprocess.run(
        ["bindfs", "--no-allow-other", "server", "shared"], cwd=space.folder
    ).returncode:
        pytest.skip("FUSE cannot be mounted here.")
    yield {"ALLOCTRACE_OUTPUT": TRACE, "TMPDIR": str(space.folder / "local")}
    subprocess.run(["fusermount3", "-uz", space.folder / "shared"], check=True)


def spools(space):
    return list((space.folder / "local").iterdir())


def own_count(space):
    return sum(struct.unpack_from("2q", (space.folder / "counts").read_bytes()))


def traced_count(report):
    return sum(row["allocations"] for row in report["rows"] if row["size"] in (100, 101))


def start(space, mount, *arguments):
    command = [space.build("endings.c"), "2", *arguments]
    env = mount | {"LD_PRELOAD": PRELOAD}
    running = subprocess.Popen(command, cwd=space.folder, env=env, stdout=subprocess.PIPE)
    running.stdout.readline()
    return running


@pytest.mark.parametrize("mode", ["fork", "spawn", "descriptors", "threads 500"])
def test_counts_are_exact_and_no_spool_is_left(space, mount, mode):
    output = space.trace(space.build("unusual.c"), *mode.split(), env=mount).stdout
    assert not spools(space)
    shutil.copytree(space.folder / "server", space.folder, dirs_exist_ok=True)
    space.check_answers(output, "--children")
    assert space.report("--children")["gaps"] == []


def test_exec_continues_the_trace(space, mount):
    space.trace(space.build("endings.c"), "2", "exec", env=mount, status=3)
    assert not spools(space)
    report = space.report("--by", "size", trace=TRACE)
    assert 0 <= traced_count(report) - own_count(space) <= 2
    assert [process["exit_status"] for process in report["processes"]] == [3]


def test_writes_are_few_and_large_and_nothing_is_mapped_for_writing(space, mount):
    options = ["-f", "-y", "-o", "calls", "-e", "pwrite64,mmap", "-E", f"LD_PRELOAD={PRELOAD}"]
    space.run("strace", *options, space.build("endings.c"), "1", "exit", env=mount, status=3)
    calls = [line for line in (space.folder / "calls").read_text().splitlines() if TRACE in line]
    assert not any("MAP_SHARED" in call for call in calls)
    sizes = [int(n) for call in calls for n in re.findall(r"pwrite64.*, (\d+), \d+[) ]", call)]
    assert len(sizes) < 10 + sum(sizes) / MIB * 2
    assert sum(sizes) >= (space.folder / TRACE).stat().st_size


def test_kill_leaves_a_small_spool_which_a_report_adds(space, mount):
    with start(space, mount) as running:
        while (
            space.folder / "server/t.trace"
        ).stat().st_size < 11 * MIB and running.poll() is None:
            time.sleep(0.02)
        running.kill()
    (spool,) = spools(space)
    assert spool.stat().st_blocks * 512 < 6 * MIB

    # As another machine sees it.
    spool.rename(space.folder / "away")
    report = space.report("--by", "size", trace=TRACE)
    assert 0 < traced_count(report) <= own_count(space) + 2
    (gap,) = (gap for gap in report["gaps"] if gap["kind"] == "file")
    assert str(spool) in gap["text"]

    (space.folder / "away").rename(spool)
    for _ in "collecting", "afterwards":
        report = space.report("--by", "size", trace=TRACE)
        assert 0 <= traced_count(report) - own_count(space) <= 2
        assert [gap["kind"] for gap in report["gaps"]] == ["ending"] and not spools(space)


def test_record_completes_the_trace_of_a_crash(space, mount):
    command = [space.build("endings.c"), "2", "segfault"]
    space.cli("record", "-o", TRACE, "--", *command, env=mount, status=-signal.SIGSEGV)
    assert not spools(space)
    report = space.report("--by", "size", trace="server/t.trace")
    assert 0 <= traced_count(report) - own_count(space) <= 2
    assert report["processes"][0]["signal"] == signal.SIGSEGV


def test_running_program_is_read_and_paused(space, mount):
    with start(space, mount, "paced") as running:
        try:
            while (before := own_count(space)) < 30_000:
                time.sleep(0.01)
            counted = traced_count(space.report("--by", "size", trace=TRACE))
            assert before <= counted <= own_count(space) + 2
            space.cli("pause", TRACE)
            paused_at = own_count(space)
            while own_count(space) < paused_at + 5000:
                time.sleep(0.01)
            assert traced_count(space.report("--by", "size", trace=TRACE)) <= paused_at + 2
        finally:
            running.kill()
