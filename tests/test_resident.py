"""`alloctrace resident`, against the kernel's figures and the allocators' own."""

import re

import pytest
from harness import JEMALLOC, MIB, PRELOAD, Workspace, answers, functions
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
    return document, parts, {functions(row)[0]: row for row in reversed(document["rows"])}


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
