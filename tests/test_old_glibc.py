"""One preload, built against glibc 2.28, works there and on this machine's glibc.
soak_old_glibc.py runs many more programs in that way."""

import pytest
from attaching import attach, build_target, finish, running
from harness import LIBRARIES, functions
from old_glibc import SYSTEM, OldWorkspace, build_tracer


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    return build_tracer(tmp_path_factory.mktemp("tracer"))


@pytest.fixture(params=[SYSTEM, LIBRARIES], ids=["2.28", "own"])
def space(request, tmp_path, tracer):
    return OldWorkspace(tmp_path, tracer, request.param)


def stack_of(space, function):
    (row,) = space.report("--by", "stack", "--focus", f"^{function}$")["rows"]
    return functions(row)


@pytest.mark.parametrize("cpu", ["0", "1"], ids=["plain", "cpu"])
def test_threads_that_a_plugin_brings(space, cpu):
    command = [
        # With a RUNPATH, the program's glibc is not what a search for a library finds. That also
        # goes for the libgcc_s that pthread_cancel opens, so it is linked.
        space.build("late_threads.c", "-Wl,--enable-new-dtags,--no-as-needed,-lgcc_s,--as-needed"),
        space.library("late_threads.c", "plugin.so", "-DPLUGIN"),
        space.library("late_threads.c", "relay.so", "-DRELAY"),
    ]
    untraced = space.run(*command).stdout
    env = {"ALLOCTRACE_CPU": cpu, "ALLOCTRACE_VERIFY": "1"}
    assert space.trace(*command, env=env).stdout == untraced
    space.check_answers(untraced)
    report = space.report()
    assert report["complete"], report["gaps"]
    assert report["verified"]["different"] == 0 < report["verified"]["stacks"]
    assert stack_of(space, "while_held")[:3] == ["while_held", "plugin_work", "main"]
    assert stack_of(space, "called_back")[:3] == ["called_back", "relay", "main"]
    assert space.under("in_thread", "--thread", "late")["allocations"] == 300
    if cpu == "1":
        for function in "after_loading", "in_thread":
            assert space.under(function, "--metric", "cpu")["seconds"] > 0


def test_a_plugin_is_found_while_the_loader_is_busy(space):
    plugin = space.library("plugin.c", "plugin.so")
    space.check_answers(space.trace(space.build("contention.c"), plugin, timeout=120).stdout)


def test_attach(space):
    """Before 2.34, libc has no dlopen."""
    build_target(space)
    for mode in ("read", "plugins"):
        with running(space, "./attached", mode) as program:
            attach(space, program)
            space.check_answers(finish(program))
