"""Each race between the tracer and the program's threads, run often enough to show a rare crash."""

from collections import Counter

from harness import answers
from test_patching import build_jit, build_patcher

RUNS = 1000


def outcomes(space, *command):
    results = (space.trace(*command, status=None, timeout=60) for _ in range(RUNS))
    return Counter((result.returncode, result.stdout) for result in results)


def test_patching_a_notifier_that_threads_call(space):
    assert outcomes(space, space.build("busy_jit.c"), build_jit(space)) == {(0, "patched\n"): RUNS}


def test_patching_behind_a_gate(space):
    patcher = build_patcher(space)
    for run in range(RUNS):
        function = ["frame_pointer", "three_pushes", "short_branch", "direct_call"][run % 4]
        assert answers(patcher(function, "crowded"))["hooked"] == (3,)


def test_listing_modules_during_dlclose(space):
    command = space.build("unloading.c"), build_jit(space), "race", 50
    assert outcomes(space, *command) == {(0, "done\n"): RUNS}
