"""The command attach: its way into a process, and its refusals."""

import ctypes
import os
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from attaching import (
    MODES,
    attach,
    attach_and_die,
    build_target,
    finish,
    running,
    status,
    wait_until,
    wait_until_asleep,
)
from harness import LIBRARIES, PRELOAD, Workspace

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can set this up.")


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("attach"))
    build_target(space)
    return space


def check_refusal(space, program, *words, options=()):
    message = attach(space, program, *options, status=2).stderr
    assert all(word in message for word in words), message
    assert "liballoctrace" not in Path(f"/proc/{program.pid}/maps").read_text()
    assert not (space.folder / "t.trace").exists()


@pytest.mark.parametrize("mode", MODES)
def test_program_goes_on_and_is_counted_exactly(space, mode):
    with running(space, "./attached", mode) as program:
        said = attach(space, program).stdout
        assert f"alloctrace pause {space.folder}/t.trace" in said
        assert status(program, "TracerPid") == "0"
        space.check_answers(finish(program))


def test_sleep_keeps_its_deadline(space):
    """The kernel continues a sleep, and does not begin it anew, by the call restart_syscall."""
    with running(space, "./attached", "long_sleep") as program:
        wait_until_asleep(program)
        attach(space, program)
        wait_until_asleep(program)
        assert Path(f"/proc/{program.pid}/syscall").read_text().split()[0] == "219"


def test_duration_pauses_and_second_attach_goes_on(space):
    with running(space, "./attached", "sleep") as program:
        assert "paused" in attach(space, program, "--duration", 0.01).stdout
        other = space.cli("attach", program.pid, "-o", "other.trace", status=2).stderr
        assert "has a trace already" in other
        assert "Again recording" in space.cli("attach", program.pid).stdout
        assert "Already recording" in attach(space, program).stdout
        space.check_answers(finish(program))


def test_nothing_is_recorded_after_the_duration(space):
    with running(space, "./attached", "read") as program:
        attach(space, program, "--duration", 0.01)
        finish(program)
    assert "counted" not in space.by_function()


def test_program_that_began_under_the_preload(space):
    variables = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"}
    variables |= {"ALLOCTRACE_PAUSED": "1", "ALLOCTRACE_QUIET": "1"}
    with running(space, "./attached", "allocate", env=variables) as program:
        assert "Again recording" in attach(space, program).stdout
        space.check_answers(finish(program))


def test_attach_adds_nothing_to_a_trace_that_is_being_recorded(space):
    variables = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace", "ALLOCTRACE_QUIET": "1"}
    found = []
    for attaches in False, True:
        with running(space, "./attached", "read", env=variables) as program:
            assert not attaches or "Already recording" in attach(space, program).stdout
            finish(program)
        found.append((space.by_function(), space.report()["gaps"]))
    assert found[0] == found[1]


@pytest.mark.parametrize("mode", ["read", "registers", "sleep"])
def test_killed_attach_leaves_the_program_whole(space, mode):
    for call in range(3, 31, 3):
        with running(space, "./attached", mode) as program:
            assert attach_and_die(space, program, call)
            attach(space, program)
            space.check_answers(finish(program))


@pytest.mark.parametrize("call", [-3, -6, -14, -24, -30, 3, 5, 6, 8, 12, 16])
def test_signal_that_comes_meanwhile_ends_the_wait(space, call):
    """At the positive numbers attach is killed too."""
    with running(space, "./attached", "pause") as program:
        wait_until_asleep(program)
        attach_and_die(space, program, call, signal.SIGUSR1)
        assert finish(program).startswith("counted")


def test_doctor_speaks_of_ptrace(space):
    assert "ptrace" in space.cli("doctor").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["2147483647"], "there is no process"),
        (["server"], "takes one pid"),
        (["0"], "takes one pid"),
        (["2147483647", "--duration", "-1"], "--duration"),
        (["2147483647", "--wait", "nan"], "--wait"),
    ],
)
def test_bad_arguments(space, arguments, words):
    assert words in space.cli("attach", *arguments, status=2).stderr


@pytest.mark.parametrize(("mode", "place"), [("handler", "signal handler"), ("write", "transfer")])
def test_no_safe_point(space, mode, place):
    with running(space, "./attached", mode) as program:
        wait_until_asleep(program)
        check_refusal(space, program, "safe point", place, options=["--wait", 0.05])
        finish(program)


def test_stopped_process(space):
    with running(space, "./attached", "read") as program:
        program.send_signal(signal.SIGSTOP)
        wait_until(lambda: status(program, "State") == "T")
        check_refusal(space, program, "is stopped", "kill -CONT")
        program.send_signal(signal.SIGCONT)
        finish(program)


def test_another_tracer(space):
    ptrace_seize = 0x4206
    with running(space, "./attached", "read") as program:
        assert ctypes.CDLL(None).ptrace(ptrace_seize, program.pid, None, None) == 0
        check_refusal(space, program, "another tracer", str(os.getpid()))
        finish(program)


def test_static_program(space):
    space.build("attached.c", "-static", name="static")
    with running(space, "./static", "sleep") as program:
        check_refusal(space, program, "linked statically")
        finish(program)


def test_missing_folder(space):
    with running(space, "./attached", "read") as program:
        check_refusal(space, program, "no folder", options=["-o", "absent/t.trace"])
        finish(program)


def test_seccomp_filter_that_would_kill(space):
    with running(space, "./attached", "epoll", "forbid_openat") as program:
        check_refusal(space, program, "seccomp filter")
        finish(program)


def test_harmless_seccomp_filter(space):
    with running(space, "./attached", "epoll", "forbid_reboot") as program:
        if refusal := attach(space, program, status=None).stderr:
            assert "only root outside any filter" in refusal
            attach(space, program, "--trust-seccomp")
        space.check_answers(finish(program))


def test_no_static_tls_left(space):
    """Plug-ins of halving sizes take all that there is."""
    sizes = [1024, 512, 512, 256, 128, 64, 32]
    plugins = [
        space.library("static_tls_user.c", f"tls{index}.so", f"-DSIZE={size}")
        for index, size in enumerate(sizes)
    ]
    with running(space, space.build("static_tls_user.c"), *plugins) as program:
        check_refusal(space, program, "static TLS", "GLIBC_TUNABLES")
        finish(program)


@needs_root
def test_another_root(space):
    with running(space, "./attached", "epoll", "chroot") as program:
        check_refusal(space, program, "another root", "liballoctrace.so")
        finish(program)


@needs_root
def test_other_users(space):
    with tempfile.TemporaryDirectory() as name:
        public = Workspace(Path(name), Path(name))
        public.folder.chmod(0o755)
        for file in (space.analyzer, PRELOAD, space.folder / "attached"):
            shutil.copy(file, name)
        with running(public, "./attached", "read") as program:
            assert "no permission" in attach(public, program, status=2, user=NOBODY).stderr
            finish(program)
        with running(public, "./attached", "read", user=NOBODY) as program:
            check_refusal(public, program, f"as user {NOBODY} it cannot write")
            public.folder.chmod(0o777)
            attach(public, program)
            public.check_answers(finish(program))


def test_program_that_has_only_just_started(space):
    with running(space, "sh", "-c", "echo ready; read line; exec ./attached read") as program:
        program.stdin.write("\n")
        program.stdin.flush()
        wait_until(lambda: status(program, "Name") == "attached")
        attach(space, program)
        space.check_answers(finish(program).removeprefix("ready\n"))


def test_libc_that_was_upgraded_meanwhile(space):
    old = space.folder / "old"
    old.mkdir()
    shutil.copy(LIBRARIES / "libc.so.6", old)
    with running(space, "./attached", "read", env={"LD_LIBRARY_PATH": old}) as program:
        shutil.rmtree(old)
        attach(space, program)
        finish(program)
    assert space.under("counted")["allocations"] == 1000


def test_stop_that_comes_meanwhile_holds(space):
    with running(space, "./attached", "read") as program:
        wait_until_asleep(program)
        with ThreadPoolExecutor() as pool:
            attaching = pool.submit(attach_and_die, space, program, -14, signal.SIGSTOP)
            with pytest.raises(TimeoutError):
                attaching.result(timeout=0.3)
            wait_until(lambda: program.send_signal(signal.SIGCONT) or attaching.done())
        space.check_answers(finish(program))


def test_program_that_dies_meanwhile(space):
    with running(space, "./attached", "read") as program:
        wait_until_asleep(program)
        assert not attach_and_die(space, program, -14, signal.SIGKILL)
        assert program.wait(timeout=30) == -signal.SIGKILL


def unshared(space, script, *arguments):
    """The command that runs a shell's script with mounts of its own."""
    if space.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("Mount namespaces are not allowed here.")
    return ["unshare", "-m", "sh", "-c", script, *arguments]


def test_folder_that_the_program_cannot_see(space):
    (space.folder / "private").mkdir()
    command = unshared(space, "mount -t tmpfs none private && exec ./attached read")
    with running(space, *command) as program:
        check_refusal(space, program, "other mounts", "nsenter", options=["-o", "private/t.trace"])
        attach(space, program)
        space.check_answers(finish(program))


def test_doctor_reads_yama(space):
    """The setting is a file of the test's, since the real one cannot be lowered again."""
    script = """mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
        echo 3 >/proc/sys/kernel/yama/ptrace_scope && exec "$0" doctor"""
    assert "ptrace_scope is 3" in space.run(*unshared(space, script, space.analyzer)).stdout
