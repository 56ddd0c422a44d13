"""Runs programs under --keep and watches their traces, for test_keep.py and soak_keep.py."""

import contextlib
import os
import signal
import struct
import subprocess
import time

EARLY_BYTES = 54321
EXACT = ("allocations", "bytes", "frees", "peak_bytes", "leaked_bytes", "temporary")
GENERATION_OFFSET = 512 + 16


def counts(space):
    """What tests/programs/forever.c has counted: allocations, bytes and leaks."""
    data = (space.folder / "counts").read_bytes()
    return tuple(map(sum, zip(*struct.iter_unpack("<3Q40x", data), strict=False)))


def served(space, trace="t.trace"):
    """The same from the trace, and the report."""
    report = space.report("--by", "function", trace=trace)
    rows = {row["frames"][0]["function"]: row for row in report["rows"]}
    assert rows["early"]["allocations"] == 1
    assert rows["early"]["leaked_bytes"] == EARLY_BYTES
    row = rows["serve"]
    return (row["allocations"], row["bytes"], row["allocations"] - row["frees"]), report


def exact_figures(report):
    rows = {row["frames"][0]["function"]: row for row in report["rows"]}
    return {
        name: [figures[key] for key in EXACT]
        for name, figures in (rows | {"": report["totals"]}).items()
    }


def folds(path):
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return struct.unpack("<Q", os.pread(file.fileno(), 8, GENERATION_OFFSET))[0]
    return 0


def size_of(path):
    """The greater of what `ls -l` and `du` show."""
    with contextlib.suppress(FileNotFoundError):
        status = path.stat()
        return max(status.st_size, status.st_blocks * 512)
    return 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Recording:
    """`alloctrace record --keep`, running in a process group of its own."""

    def __init__(self, space, size, *command, options=(), env=None):
        self.trace = space.folder / "t.trace"
        self.trace.unlink(missing_ok=True)
        self.command = subprocess.Popen(
            [space.analyzer, "record", "--keep", size, "-o", "t.trace", *options, "--"]
            + [str(word) for word in command],
            cwd=space.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.output = self.messages = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.command.pid, signal.SIGKILL)
        if not self.command.stdout.closed:
            self.finish()

    @property
    def program(self):
        with open(self.trace, "rb") as file:
            return struct.unpack_from("<I", file.read(52), 48)[0]

    def wait_for_folds(self, more):
        goal = folds(self.trace) + more
        wait_until(lambda: folds(self.trace) >= goal)

    def finish(self):
        """Waits until the command and the program have both ended."""
        self.output, self.messages = self.command.communicate(timeout=300)

    def greatest_size(self):
        """Watches all files of the recording until it ends."""
        most = 0
        while self.command.poll() is None:
            most = max(most, sum(map(size_of, self.trace.parent.glob("*t.trace*"))))
            time.sleep(0.005)
        self.finish()
        assert self.command.returncode == 0, self.messages
        return most


def check_after_kill(space, threads):
    """Each thread may have been killed between an allocation and its own count of that."""
    (allocations, size, _), report = served(space)
    own_allocations, own_size, _ = counts(space)
    assert 0 <= allocations - own_allocations <= threads
    assert 0 <= size - own_size <= 500 * threads
    assert {gap["kind"] for gap in report["gaps"]} <= {"ending"}, report["gaps"]
    return report
