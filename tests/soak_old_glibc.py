"""The tests of C, C++ and Python programs again, with a preload that is built against glibc 2.28.
They run on that glibc, and on each whose folder of libraries OTHER_GLIBCS names."""

# ruff: noqa: F401
import json
import os
from pathlib import Path

import pytest
import test_python
from harness import PYTHON
from old_glibc import SYSTEM, OldWorkspace
from test_cpu import (
    test_hotspots,
    test_signals_and_system_calls_are_left_alone,
    test_with_allocations_the_tracers_time_is_apart,
)
from test_harm import test_samples_leave_the_programs_memory_and_signal_stacks_alone
from test_hooks import (
    test_corners_of_the_family,
    test_program_sees_the_same_surroundings,
    test_program_with_its_own_operator_new,
)
from test_loader import (
    test_allocating_while_the_loader_is_busy,
    test_another_plugin_at_the_same_address,
    test_cxx_plugin_in_a_c_host_keeps_its_operator_new,
    test_plugin_found_by_runpath,
)
from test_old_glibc import test_threads_that_a_plugin_brings, tracer
from test_patching import (
    test_library_linked_above_where_it_is_loaded,
    test_loaders_lock_is_never_released,
    test_modules_are_listed_while_one_is_unloaded,
    test_notifier_is_patched_while_threads_call_it,
)
from test_process_identity import (
    test_a_parent_sees_an_exit_that_bypasses_libc,
    test_only_a_worker_that_its_parent_ended_is_no_gap,
)
from test_process_state import test_fork_where_the_kernel_wipes_no_page
from test_processes import (
    test_before_main_after_exit_and_in_short_threads,
    test_exec_continues_the_trace_without_the_old_blocks,
    test_forked_children_have_their_own_traces,
    test_signals_reach_the_program_and_handlers_are_counted,
    test_vfork_child_leaves_its_parent_alone,
)
from test_stacks import (
    test_cut_stacks_are_marked,
    test_fiber_has_a_whole_stack_of_its_own,
    test_unwind_tables_with_no_index,
)
from test_survival import (
    test_endings,
    test_longjmp_out_of_the_tracer,
    test_unusual_programs,
    test_unwinding_and_thread_local_destructors,
)

SYSTEMS = [SYSTEM, *(Path(path) for path in os.environ.get("OTHER_GLIBCS", "").split(":") if path)]


@pytest.fixture(params=SYSTEMS, ids=lambda path: path.parents[2].name)
def space(request, tmp_path, tracer):  # noqa: F811
    return OldWorkspace(tmp_path, tracer, request.param)


@pytest.fixture
def analyzed(space):
    return space


@pytest.fixture
def lineage(space, monkeypatch):
    monkeypatch.setattr("test_process_state.PRELOAD", space.preload)
    lacking = "-D_Fork=fork", "-Dexecveat(...)=syscall(SYS_execveat, __VA_ARGS__)"
    return space.build("lineage.c", *lacking)


@pytest.mark.parametrize("source", ["counts.c", "exchange.c", "operators.cpp"])
@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_known_counts_and_whole_stacks(space, source, flags):
    program = space.build(source, "-fPIE", flags)
    space.check_answers(space.trace(program, env={"ALLOCTRACE_VERIFY": "1"}).stdout)
    report = space.report()
    assert report["complete"], report["gaps"]
    assert report["verified"]["different"] == 0 < report["verified"]["stacks"]


def test_deepbind(space):
    space.trace(space.build("host.c", "-rdynamic"), "deep", space.library("plugin.c", "plugin.so"))
    assert space.by_function()["in_plugin"] == (1000, 16000, 0)


def test_finding_modules_during_dlclose_and_samples(space):
    command = space.build("contention.c"), space.library("plugin.c", "plugin.so")
    for _ in range(10):
        space.check_answers(space.trace(*command, env={"ALLOCTRACE_CPU": "1"}).stdout)


@pytest.mark.parametrize("build", ["3.13", "3.14"])
def test_stacks_equal_pythons_own(space, build):
    python = test_python.find_python(build)
    command = *space.under_loader(python), PYTHON / "frames.py"
    expected = json.loads(space.trace(*command).stdout)
    report = space.report("--by", "stack,size", "--phase", "program")
    assert expected and report["complete"], report["gaps"]
    for size, stack in expected.items():
        rows = [row for row in report["rows"] if row["size"] == int(size)]
        assert stack in map(test_python.python_frames, rows), size


def test_python_counts_in_a_late_module_and_threads(space):
    python = test_python.find_python("3.14")
    code = """if True:
        import concurrent.futures, ctypes
        malloc = ctypes.CDLL(None).malloc
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: malloc(7001), range(1000)))"""
    space.trace(*space.under_loader(python), "-c", code, env={"ALLOCTRACE_VERIFY": "1"})
    report = space.report("--by", "size")
    assert [row["allocations"] for row in report["rows"] if row["size"] == 7001] == [1000]
    assert report["complete"], report["gaps"]
    assert report["verified"]["different"] == 0 < report["verified"]["stacks"]
