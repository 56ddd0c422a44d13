"""Patching code that threads are running, and reading the loader's list while it changes."""

import pytest
from harness import BUILD, Workspace, answers

MOVABLE = [
    "frame_pointer",
    "three_pushes",
    "entry_mark",
    "loads_variable",
    "compares_variable",
    "loads_vector",
    "short_branch",
    "near_branch",
    "tail_call",
    "tail_call_by_slot",
    "direct_call",
    "call_by_slot",
    "call_by_register",
    "shorter_than_a_jump",
    "without_table",
    "unaligned",
]
UNMOVABLE = [
    "loops_to_start",
    "loops_into_prologue",
    "returns_into_prologue",
    "without_padding",
    "counts_with_rcx",
]


def build_patcher(space):
    """Returns a function that runs patcher.c on a function, and returns what it printed."""
    program = BUILD / "patcher"
    library = space.library("prologues.S", "prologues.so")
    return lambda function, mode: space.run(program, library, function, mode, timeout=60).stdout


def build_jit(space):
    return space.library("busy_jit.c", "jit.so", "-DLIBRARY")


@pytest.fixture(scope="module")
def patcher(tmp_path_factory):
    return build_patcher(Workspace(tmp_path_factory.mktemp("patcher")))


@pytest.mark.parametrize("mode", ["alone", "busy", "crowded"])
@pytest.mark.parametrize("function", MOVABLE)
def test_patched_function_gives_the_same_results(patcher, function, mode):
    assert answers(patcher(function, mode))["hooked"] == (3,)


@pytest.mark.parametrize("mode", ["alone", "busy"])
@pytest.mark.parametrize("function", UNMOVABLE)
def test_unsafe_function_is_left_as_it_was(patcher, function, mode):
    assert answers(patcher(function, mode))["hooked"] == (0,)


@pytest.mark.parametrize("function", ["frame_pointer", "three_pushes", "entry_mark", "direct_call"])
def test_thread_that_stands_inside_the_first_bytes(patcher, function):
    assert answers(patcher(function, "held"))["hooked"] == (3,)


@pytest.mark.parametrize("function", ["frame_pointer", "short_branch", "call_by_slot"])
def test_each_moved_instruction_stands_for_one_of_the_function(patcher, function):
    in_stubs, without_origin = answers(patcher(function, "steps"))["steps"]
    assert in_stubs >= 9 and without_origin == 0


def test_ways_to_clear_julias_flag(patcher):
    for way in ["constant", "exchange", "register", "pointer"]:
        assert patcher(f"clears_by_{way}", "flag") == "flag\n"
    for function in ["stores_argument", "clears_and_calls"]:
        assert patcher(function, "flag") == "none\n"


def test_notifier_is_patched_while_threads_call_it(space):
    command = space.build("busy_jit.c"), build_jit(space)
    for _ in range(20):
        assert space.trace(*command, timeout=60).stdout == "patched\n"


def test_modules_are_listed_while_one_is_unloaded(space):
    command = space.build("unloading.c"), build_jit(space), "race", 2000
    assert space.trace(*command, timeout=60).stdout == "done\n"


@pytest.mark.parametrize("mode", ["held", "forked"])
def test_loaders_lock_is_never_released(space, mode):
    command = space.build("unloading.c"), build_jit(space), mode
    assert space.trace(*command, timeout=60).stdout == "done\n"


@pytest.mark.parametrize("dynamic_section", ["writable", "read-only"])
def test_library_linked_above_where_it_is_loaded(space, dynamic_section):
    """gVisor's vDSO is linked at this address, and its dynamic section is read-only."""
    flags = ["-DLIBRARY", "-Wl,-Ttext-segment=0xffffffffff700000"]
    library = space.library("busy_jit.c", "high.so", *flags)
    if dynamic_section == "read-only":
        mark_dynamic_section_read_only(library)
    assert space.trace(space.build("busy_jit.c"), library).stdout == "patched\n"


def mark_dynamic_section_read_only(library):
    data = bytearray(library.read_bytes())
    start, count = int.from_bytes(data[32:40], "little"), int.from_bytes(data[56:58], "little")
    dynamic, readable = (2).to_bytes(4, "little"), 4
    (header,) = (at for at in range(start, start + 56 * count, 56) if data[at : at + 4] == dynamic)
    data[header + 4] = readable
    library.write_bytes(data)
