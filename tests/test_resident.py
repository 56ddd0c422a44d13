"""`alloctrace resident`, against the kernel's figures and the allocators' own."""

import random
import re
import signal
import subprocess

import pytest
from harness import JEMALLOC, LIBRARIES, MIB, PRELOAD, ROOT, Workspace, answers, functions
from pytest import approx

SNAPSHOT = {"ALLOCTRACE_SNAPSHOT": "1"}
WITH_JEMALLOC = f"{PRELOAD}:{JEMALLOC}"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("resident")).build("resident.c")


def truth_of(result):
    return {name: value for name, (value,) in answers(result.stdout).items()}


def resident(space, *options):
    """The document, with its parts by name and its rows by function. The parts must add up."""
    document = space.json("resident", "t.trace", *options)
    for account in document, *document["accounts"]:
        assert sum(part["bytes"] or 0 for part in account["parts"]) == account["resident_bytes"]
    assert (
        sum(each["resident_bytes"] for each in document["accounts"]) == document["resident_bytes"]
    )
    parts = {part["name"]: part["bytes"] for part in document["parts"]}
    return (
        document,
        parts,
        {functions(row)[0]: row for row in reversed(document["rows"]) if row["frames"]},
    )


# ---- Without a snapshot ----


def test_addresses_alone_show_what_pins_free_memory(analyzed, program):
    truth = truth_of(analyzed.trace(program, "burst"))
    document, parts, rows = resident(analyzed)
    assert not document["from_snapshot"]
    assert any("no snapshot" in note for note in document["notes"])
    assert document["resident_bytes"] == approx(truth["resident"], abs=2 * MIB)
    assert parts["free"] == approx(truth["free"], abs=2 * MIB)
    # mallinfo2 counts the seven blocks in the thread's cache as in use.
    assert parts["live"] + parts["rounding"] + 7 * 1008 == truth["in_use"]
    assert parts["stacks"] is parts["code"] is parts["mappings"] is None
    assert document["rows"][0] is rows["survivor"]
    assert rows["survivor"]["pinned_bytes"] == approx(truth["free"], abs=2 * MIB)
    assert (rows["survivor"]["live_blocks"], rows["survivor"]["untouched_bytes"]) == (3000, None)
    first, second, *_ = analyzed.cli("resident", "t.trace").stdout.splitlines()
    assert re.fullmatch(
        "About 4.* MiB of .* resident is free memory that the allocator keeps.", first
    )
    assert re.search(r"pinned by .* resident.c:\d+  survivor$", second)


def test_the_report_points_to_resident(analyzed, program):
    analyzed.trace(program, "burst", "idle")
    (command,) = re.findall(r"alloctrace (resident .*)", analyzed.cli("report", "t.trace").stdout)
    answer = analyzed.cli(*command.split()).stdout
    assert "survivor" in answer.splitlines()[1]
    assert "See why" not in answer


@pytest.mark.parametrize("steps", ["pool idle", "sparse idle", "map idle"])
def test_the_report_is_silent_if_the_heaps_explain_memory(space, program, steps):
    space.trace(program, *steps.split())
    assert "See why" not in space.cli("report", "t.trace").stdout


def test_memory_that_was_given_back_is_not_claimed(analyzed, program):
    truth = truth_of(analyzed.trace(program, "burst", "trim"))
    _, parts, rows = resident(analyzed)
    assert parts["free"] == approx(truth["free"] - truth["trimmed"], abs=2 * MIB)
    assert rows["survivor"]["pinned_bytes"] <= parts["free"]


def test_live_blocks_beyond_resident_memory_are_pointed_out(analyzed, program):
    analyzed.trace(program, "sparse")
    document, parts, _ = resident(analyzed)
    assert parts["live"] < 8 * MIB
    assert any("was never touched" in note for note in document["notes"])


def test_filters_narrow_the_rows_and_not_the_parts(analyzed, program):
    analyzed.trace(program, "burst", "pool")
    _, whole, rows = resident(analyzed)
    for option, value, left in ("--focus", "^burst$", "survivor"), ("--heap", "pool", "pool_item"):
        _, parts, chosen = resident(analyzed, option, value)
        assert parts == whole
        assert list(chosen) == [left]
        assert chosen[left]["pinned_bytes"] == rows[left]["pinned_bytes"]


@pytest.mark.parametrize(
    ("option", "remedy"), [("--region=a@1", "--to"), ("--metric=bytes", "use report")]
)
def test_options_that_do_not_apply_are_refused(space, option, remedy):
    assert remedy in space.cli("resident", "t.trace", option, status=2).stderr


# ---- With a snapshot ----


def test_free_memory_is_what_glibc_says(analyzed, program):
    truth = truth_of(analyzed.trace(program, "burst", env=SNAPSHOT))
    document, parts, rows = resident(analyzed)
    assert document["from_snapshot"]
    # Taking the snapshot adds to the tracer's memory and to the code that has run.
    assert document["resident_bytes"] == approx(truth["resident"], abs=2 * MIB)
    assert parts["live"] == 3000 * 90
    assert parts["live"] + parts["rounding"] + 7 * 1008 == truth["in_use"]
    assert parts["free"] == approx(truth["free"], abs=256 << 10)
    assert parts["remainder"] < MIB // 2
    assert document["rows"][0] is rows["survivor"]
    assert rows["survivor"]["pinned_bytes"] == approx(truth["free"], abs=64 << 10)
    assert rows["survivor"]["untouched_bytes"] == 0


@pytest.mark.parametrize("step", ["burst", "thread"])
def test_the_advice_on_malloc_trim_holds(space, program, step):
    space.trace(program, step, env=SNAPSHOT)
    promised, before, _ = resident(space)
    truth = truth_of(space.trace(program, step, "trim", env=SNAPSHOT))
    document, after, _ = resident(space)
    assert "malloc_trim(0) would give back about" in promised["remedy"]
    assert promised["trimmable_bytes"] == approx(truth["trimmed"], rel=0.01)
    assert before["free"] - after["free"] == approx(truth["trimmed"], rel=0.01)
    assert "nearly every page" in document["remedy"]


def test_the_advice_on_the_top_of_an_arena_holds(space, program):
    space.trace(program, "top", env=SNAPSHOT)
    document, parts, _ = resident(space)
    trimmed = truth_of(space.run(program, "top", "trim"))["trimmed"]
    assert parts["free"] / MIB == approx(20, abs=0.2)
    assert document["trimmable_bytes"] == approx(trimmed, rel=0.01)
    assert "malloc_trim(0) would give back about 20" in document["remedy"]

    space.trace(program, "thread-top", "trim", env=SNAPSHOT)
    document, parts, _ = resident(space)
    assert parts["free"] / MIB == approx(20, abs=0.2)
    assert document["trimmable_bytes"] < MIB
    name, value = re.search(r"Set (\w+)=(\d+)", document["remedy"]).groups()
    space.trace(program, "thread-top", env=SNAPSHOT | {name: value})
    assert resident(space)[1]["free"] < MIB


def test_jemalloc_slabs_and_dirty_pages(analyzed, program):
    variables = SNAPSHOT | {"MALLOC_CONF": "dirty_decay_ms:-1"}
    result = analyzed.trace(
        program, "other-class", "jemalloc", env=variables, preload=WITH_JEMALLOC
    )
    truth = truth_of(result)
    document, parts, rows = resident(analyzed)
    assert (rows["survivor"]["live_blocks"], rows["survivor"]["resident_bytes"]) == (1200, 1320000)
    assert parts["live"] + parts["rounding"] == approx(truth["allocated"], abs=128 << 10)
    assert parts["free"] - document["pinned_bytes"] == approx(truth["dirty"], rel=0.02)
    assert "dirty_decay_ms" in document["remedy"]

    result = analyzed.trace(program, "same-class", "jemalloc", env=SNAPSHOT, preload=WITH_JEMALLOC)
    truth = truth_of(result)
    document, parts, rows = resident(analyzed)
    assert rows["survivor"]["pinned_bytes"] == approx(
        truth["active"] - truth["allocated"], rel=0.02
    )
    assert "slab" in document["remedy"]


@pytest.mark.parametrize(
    "library", [JEMALLOC, LIBRARIES / "libtcmalloc_minimal.so.4"], ids=["jemalloc", "tcmalloc"]
)
@pytest.mark.parametrize("step", ["other-class", "same-class"])
def test_a_purge_gives_back_only_what_is_not_pinned(space, program, library, step):
    space.trace(program, step, env=SNAPSHOT, preload=f"{PRELOAD}:{library}")
    document, parts, _ = resident(space)
    truth = truth_of(space.run(program, step, "purge", env={"LD_PRELOAD": str(library)}))
    # tcmalloc keeps some megabytes in its caches.
    assert parts["free"] - document["pinned_bytes"] == approx(truth["purged"], abs=8 * MIB)
    assert parts["free"] > 40 * MIB


def test_the_advice_for_mimalloc_holds(space, program):
    preload = f"{PRELOAD}:{LIBRARIES}/libmimalloc.so.2"
    # A slow machine could outlast the usual delay, and then there would be nothing to advise.
    variables = SNAPSHOT | {"MIMALLOC_DECOMMIT_DELAY": "60000"}
    space.trace(program, "other-class", env=variables, preload=preload)
    document, before, _ = resident(space)
    advised = dict(re.findall(r"(MIMALLOC_\w+)=(\d+)", document["remedy"]))
    space.trace(program, "other-class", env=SNAPSHOT | advised, preload=preload)
    assert resident(space)[1]["free"] < 2 * MIB < 40 * MIB < before["free"]


def test_a_snapshot_of_a_running_program_and_what_came_after(space, program):
    variables = SNAPSHOT | {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [program, "pool", "wait", "burst", "idle", "kill"]
    with subprocess.Popen(command, cwd=space.folder, env=variables, **pipes) as process:
        process.stdout.readline()
        space.cli("snapshot", "t.trace")
        process.stdin.close()
        assert process.wait() == -signal.SIGKILL
    document, parts, _ = resident(space)
    assert (document["from_snapshot"], parts["live"]) == (True, 8 * MIB)
    assert parts["free"] < MIB
    assert any("These figures are from the snapshot at" in note for note in document["notes"])


def test_exec_leaves_nothing_behind(analyzed, program):
    analyzed.trace(program, "burst", "exec", env=SNAPSHOT)
    _, parts, rows = resident(analyzed)
    assert (parts["live"], rows.keys()) == (8 * MIB, {"pool", "pool_item"})
    assert parts["free"] < MIB


def test_random_damage_leaves_the_sum_whole(analyzed, program):
    # A killed program leaves its records in the rings, where no checksum shields the parsers.
    analyzed.trace(program, "pool", "map", "idle", "kill", status=-signal.SIGKILL)
    path = analyzed.folder / "t.trace"
    data, chance = path.read_bytes(), random.Random(1)
    used = [at for at in range(512, len(data)) if data[at]]
    for _ in range(12):
        damaged = bytearray(data)
        for at in chance.sample(used, 30):
            damaged[at] = chance.randrange(256)
        path.write_bytes(damaged)
        document = analyzed.json("resident", "t.trace")
        total = sum(part["bytes"] or 0 for part in document["parts"])
        assert total == (document["resident_bytes"] or 0)


def test_untouched_pages_are_those_of_mincore(analyzed, program):
    truth = truth_of(analyzed.trace(program, "sparse", env=SNAPSHOT))
    _, parts, rows = resident(analyzed)
    assert rows["sparse"]["untouched_bytes"] == truth["untouched"]
    assert parts["live"] == rows["sparse"]["resident_bytes"] == 40 * MIB - truth["untouched"]
    assert re.search("never touched\n.*\n.* sparse\n", analyzed.cli("resident", "t.trace").stdout)


def test_each_kind_of_mapping_has_its_part(analyzed, program):
    analyzed.trace(program, env=SNAPSHOT)
    _, bare, _ = resident(analyzed)
    analyzed.trace(program, "map", env=SNAPSHOT)
    _, parts, rows = resident(analyzed, "--heap", "mmap")
    expected = {"mappings": 5, "code": 7, "files": 9, "data": 6, "stacks": 3}
    for name in parts.keys() - {"tracer"}:
        assert (parts[name] - bare[name]) / MIB == approx(expected.get(name, 0), abs=0.4), name
    assert rows["map"]["untouched_bytes"] == 11 * MIB


def test_a_block_inside_another_counts_once(analyzed, program):
    analyzed.trace(program, "pool", env=SNAPSHOT)
    _, parts, rows = resident(analyzed)
    assert parts["live"] == 8 * MIB
    assert rows["pool"]["resident_bytes"] == rows["pool_item"]["resident_bytes"] == 4 * MIB


@pytest.mark.parametrize(
    ("steps", "variables"), [("pause burst", {}), ("burst", {"ALLOCTRACE_SAMPLE_BYTES": "4096"})]
)
def test_blocks_that_the_trace_lacks_are_not_called_free(analyzed, program, steps, variables):
    truth = truth_of(analyzed.trace(program, "pool", *steps.split(), env=SNAPSHOT | variables))
    document, parts, _ = resident(analyzed)
    assert parts["free"] is document["pinned_bytes"] is document["remedy"] is None
    assert parts["live"] == (None if variables else 8 * MIB)
    assert parts["remainder"] >= truth["free"]
    assert all(row["pinned_bytes"] is None for row in document["rows"])
    assert any("cannot be told" in note for note in document["notes"])


def test_what_a_child_inherits_is_not_called_free(analyzed, program):
    analyzed.trace(program, "burst", "fork", "sparse", env=SNAPSHOT)
    document, _, rows = resident(analyzed, "--children")
    child, parent = (
        {p["name"]: p["bytes"] for p in each["parts"]} for each in document["accounts"]
    )
    assert child["remainder"] == approx(parent["free"], abs=MIB)
    assert child["free"] < MIB < parent["free"]
    assert {"survivor", "sparse"} <= rows.keys()
    assert any("forked" in note for note in document["notes"])
    assert any("once for each" in note for note in document["notes"])


@pytest.mark.parametrize("variables", [{}, SNAPSHOT], ids=["estimated", "measured"])
def test_survivors_pin_pythons_arenas(space, variables):
    # Python prints no statistics of pymalloc while a hook is in front of it.
    statistics = space.python("arenas.py", traced=False).stderr.replace(",", "")
    mapped, used = (
        int(re.search(label + r" *= *(\d+)", statistics)[1])
        for label in ("bytes/arena", "bytes in allocated blocks")
    )
    space.python("arenas.py", env=variables | {"ALLOCTRACE_OBJECTS": "1"})
    document, parts, rows = resident(space)
    assert parts["python"] == approx(mapped - used, abs=2 * MIB)
    assert rows["keep"]["pinned_bytes"] > 0.9 * (mapped - used)
    assert "unmaps an arena" in document["remedy"]
    space.python("arenas.py", env=variables)
    document, parts, _ = resident(space)
    assert parts["python"] == approx(mapped, abs=2 * MIB)
    assert "--objects" in document["remedy"]


def test_survivors_pin_julias_pages(space, julia):
    truth = truth_of(space.julia(julia, ROOT / "tests/julia/pinned_pages.jl", env=SNAPSHOT))
    document, parts, _ = resident(space)
    first = document["rows"][0]
    assert (first["live_blocks"], first["type"]) == (2000, "Node")
    assert first["pinned_bytes"] == approx(truth["free"], rel=0.01)
    assert parts["julia"] >= first["pinned_bytes"]
    assert parts["remainder"] < 0.01 * document["resident_bytes"]
