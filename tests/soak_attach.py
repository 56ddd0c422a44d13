"""Attaches a thousand times at random moments, kills attach at each of its steps, and attaches to
services."""

import itertools
import os
import random
import socket
import subprocess
import time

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
)
from harness import PROGRAMS, functions

ATTACHES = int(os.environ.get("ATTACHES", "1000"))


@pytest.mark.parametrize("mode", MODES)
def test_attaches_at_random_moments(space, mode):
    build_target(space)
    for _ in range(-(-ATTACHES // len(MODES))):
        with running(space, "./attached", mode) as program:
            time.sleep(random.uniform(0, 0.03))
            attach(space, program)
            time.sleep(random.uniform(0, 0.005))
            space.check_answers(finish(program))


@pytest.mark.parametrize(
    "mode", ["read", "registers", "sleep", "plugins", "signals", "small_stack"]
)
def test_attach_is_killed_at_each_step(space, mode):
    build_target(space)
    for call in itertools.count(1):
        with running(space, "./attached", mode) as program:
            was_killed = attach_and_die(space, program, call)
            attach(space, program)
            space.check_answers(finish(program))
        if not was_killed:
            assert call > 30
            return


def test_cpp_service(space):
    service = space.build("attached_service.cpp")
    for _ in range(20):
        with running(space, service) as program:
            attach(space, program)
            space.check_answers(finish(program))


def test_rust_service(space):
    space.run("rustc", "-O", "-g", PROGRAMS / "attached_service.rs")
    for _ in range(20):
        with running(space, "./attached_service") as program:
            attach(space, program)
            finish(program)
        totals = space.under("counted")
        assert (totals["allocations"], totals["leaked_bytes"]) == (1000, 72000)


def test_redis_that_leaks(space):
    """A client pushes to a list that nobody pops. Redis counts its own memory too."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])

    def ask(*words, **options):
        return space.run("redis-cli", "-h", "127.0.0.1", "-p", port, *words, **options).stdout

    def used():
        return int(ask("info", "memory").split("used_memory:")[1].split()[0])

    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, cwd=space.folder, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: "PONG" in ask("ping", status=None))
            ask("-r", 500, "rpush", "old", "x" * 1000)
            attach(space, server)
            ask("del", "old")
            before = used()
            ask("-r", 10000, "rpush", "jobs", "x" * 1000)
            grown = used() - before
            space.cli("pause", "t.trace")
            report = space.report("--metric", "live", "--by", "stack")
            assert "pushGenericCommand" in functions(report["rows"][0])
            assert report["totals"]["leaked_bytes"] == pytest.approx(grown, rel=0.15)
            print(f"Redis grew by {grown}; {report['totals']['leaked_bytes']} are live.")
            assert ask("llen", "jobs") == "10000\n"
            assert status(server, "TracerPid") == "0"
        finally:
            server.kill()
