"""Every way to allocate is counted once, on every allocator."""

import re

import pytest
from harness import BUILD, JEMALLOC, MIB, PRELOAD, WORKLOADS

ALLOCATORS = ["glibc", "jemalloc", "tcmalloc", "mimalloc"]


def record(space, allocator, *command):
    result = space.cli("record", "-o", "t.trace", "--allocator", allocator, "--", *command)
    assert ("jemalloc" in space.report()) == (allocator == "jemalloc")
    return result.stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-no-pie", "-Wl,-z,now"])
def test_known_counts(space, compiler, flags):
    space.check_answers(space.trace(space.build("counts.c", flags, compiler=compiler)).stdout)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_known_counts_on_each_allocator(space, allocator):
    output = record(space, allocator, space.build("counts.c"))
    space.check_answers(output)
    maps = record(space, allocator, "cat", "/proc/self/maps")
    assert (allocator in maps) == (allocator != "glibc")


def test_allocator_variable_in_the_bare_form(space):
    result = space.trace(space.build("counts.c"), env={"ALLOCTRACE_ALLOCATOR": "jemalloc"})
    space.check_answers(result.stdout)
    assert "jemalloc" in space.report()


def test_corners_of_the_family(space):
    space.check_answers(space.trace(space.build("family.c")).stdout)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_operator(space, allocator):
    # Debian's mimalloc is built as C, and aborts where it should throw.
    failing = [] if allocator == "mimalloc" else ["fail"]
    space.check_answers(record(space, allocator, space.build("operators.cpp"), *failing))


def test_program_with_its_own_operator_new(space):
    space.trace(space.build("own_new.cpp"))
    totals = space.under("plugin_work")
    assert (totals["allocations"], totals["frees"]) == (10, 10)


def test_allocator_that_serves_strdup_itself(space):
    allocator = space.library("bump_allocator.c", "bump.so")
    result = space.trace(space.build("counts.c"), preload=f"{PRELOAD}:{allocator}")
    space.check_answers(result.stdout)


def test_linked_jemalloc(space):
    result = space.trace(space.build("jemalloc_api.c", "-ljemalloc"))
    space.check_answers(result.stdout)
    rounding = int(result.stderr.split()[0])
    assert space.by_function(keys=["rounding_bytes"])["by_rounding"] == (rounding,)
    figures = space.report()["jemalloc"]
    assert 8 * MIB <= figures["allocated"] <= figures["active"] <= figures["resident"] < 32 * MIB
    assert "lost to size classes" in space.cli("report", "t.trace").stdout


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_mappings_are_a_heap_of_their_own(space, allocator):
    space.check_answers(record(space, allocator, space.build("mappings.c")), "--heap", "mmap")
    assert space.under("in_part")["allocations"] == 0
    assert space.under("in_part", "--heap", "all")["allocations"] == 1


def test_program_sees_the_same_surroundings(space):
    program = space.build("probes.c")
    assert space.trace(program).stdout == space.run(program).stdout


def test_preload_links_libc_alone(space):
    needed = re.findall(r"NEEDED.*\[(.*)\]", space.run("readelf", "-d", PRELOAD).stdout)
    assert set(needed) <= {"libc.so.6", "ld-linux-x86-64.so.2"}
    exported = space.run("nm", "-Dj", "--defined-only", PRELOAD).stdout.split()
    assert {"mmap", "mmap64", "realpath"} <= set(exported)
    assert not [name for name in exported if re.match("ZSTD|XXH|_U|unw_|dl", name)]


def test_allocator_before_the_tracer_is_named(space):
    space.trace(space.build("counts.c"), preload=f"{JEMALLOC}:{PRELOAD}")
    assert "Put liballoctrace.so first" in space.cli("report", "t.trace").stdout


def valgrind_totals(space, *command, **options):
    flags = ["--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no"]
    text = space.run("valgrind", *flags, *command, **options).stderr.replace(",", "")
    usage = re.search(r"(\d+) allocs (\d+) frees (\d+) bytes", text).groups()
    return (*map(int, usage), int(re.search(r"in use at exit: (\d+)", text)[1]))


def our_totals(space, *command, **options):
    space.trace(*command, **options)
    totals = space.totals()
    live = totals["leaked_bytes"] + totals["kept_bytes"]
    return totals["allocations"], totals["frees"], totals["bytes"], live


def test_sqlite_agrees_with_valgrind(space):
    script = (WORKLOADS / "orders.sql").read_text().replace("300000", "20000")
    command = ["sqlite3", ":memory:"]
    assert our_totals(space, *command, input=script) == valgrind_totals(
        space, *command, input=script
    )


def test_cxx_agrees_with_valgrind(space):
    program = space.build("containers.cpp")
    assert our_totals(space, program) == valgrind_totals(space, program)


@pytest.mark.parametrize("build", [BUILD, BUILD / "sanitized"], ids=["plain", "sanitized"])
def test_units(space, build):
    assert "PASSED" in space.run(build / "unit-tests").stderr
