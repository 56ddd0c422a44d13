"""Starts programs to attach to, and checks how they end."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

MODES = "allocate plugins sleep read epoll timed_epoll registers signals small_stack".split()


def build_target(space):
    space.library("attached.c", "plugin.so", "-DPLUGIN")
    space.library("die_at_ptrace.c", "die.so")
    return space.build("attached.c", "-rdynamic", "-Wl,-z,now")


@contextmanager
def running(space, *command, **options):
    """A program that has printed its first line. It is killed if it outlives the block."""
    (space.folder / "t.trace").unlink(missing_ok=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=space.folder, text=True, **pipes, **options) as program:
        try:
            assert program.stdout.readline() == "ready\n"
            yield program
        finally:
            program.kill()


def wait_until(is_so):
    deadline = time.monotonic() + 30
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def status(program, label):
    lines = Path(f"/proc/{program.pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(label))


def wait_until_asleep(program):
    wait_until(lambda: status(program, "State") == "S")


def attach(space, program, *options, **keywords):
    return space.cli("attach", program.pid, "-o", "t.trace", "--wait", 30, *options, **keywords)


def finish(program):
    """Tells the program to end, and returns its answers. It has checked its own results."""
    output, complaints = program.communicate("\n", timeout=60)
    assert (program.returncode, complaints.strip("\0")) == (0, ""), output
    return output


def attach_and_die(space, program, call, signal=None):
    """Kills attach at that call of ptrace. Returns False if it makes fewer, or `call` < 0."""
    variables = {"LD_PRELOAD": str(space.folder / "die.so"), "DIE_AT": str(call)}
    if signal:
        variables["DIE_SIGNAL"] = str(int(signal))
    return attach(space, program, env=variables, status=None).returncode < 0
