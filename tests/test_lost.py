"""Lost or reachable. soak_lost.py holds the same programs' expected losses to valgrind's."""

import csv
import gzip
import os
import subprocess

import pytest
from harness import BUILD, JEMALLOC, PRELOAD, Workspace, functions
from lost_cases import LOSSES, Loss, build_all, loss_in, traced_loss, valgrind_loss

SNAPSHOT = {"ALLOCTRACE_SNAPSHOT": "1"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("lost"))
    build_all(space)
    return space.folder


@pytest.fixture(params=["plain", "sanitized"])
def built(request, programs):
    for trace in programs.glob("*.trace*"):
        trace.unlink()
    return Workspace(programs, BUILD / "sanitized" if request.param == "sanitized" else BUILD)


@pytest.mark.parametrize("case", LOSSES)
def test_losses(built, case):
    assert traced_loss(built, *f"./{case}".split()) == LOSSES[case]


@pytest.mark.parametrize("case", ["cycles", "interior", "freed_holders"])
def test_as_valgrind(programs, case):
    assert valgrind_loss(Workspace(programs), "./shapes", case) == LOSSES[f"shapes {case}"]


@pytest.mark.parametrize("allocator", ["jemalloc", "mimalloc", "tcmalloc"])
@pytest.mark.parametrize("case", ["plain", "freed_holders", "large", "other_stacks", "mapped"])
def test_other_allocators(programs, allocator, case):
    """Their records point to blocks, and must not keep them. tcmalloc loses 8 bytes at start-up."""
    space = Workspace(programs)
    space.trace("./shapes", case, env=SNAPSHOT | {"ALLOCTRACE_ALLOCATOR": allocator})
    assert loss_in(space.totals("--phase", "program")) == LOSSES[f"shapes {case}"]


def test_linked_allocator(space):
    program = space.build("lost/shapes.c", JEMALLOC.replace(".so.2", "_pic.a"), "-lm")
    for case in "plain", "freed_holders", "large":
        assert traced_loss(space, program, case) == LOSSES[f"shapes {case}"]


def test_pointer_beyond_the_size_asked_for(built):
    assert traced_loss(built, "./shapes", "usable_size") == Loss(possibly=100)


def test_pool(built):
    """A pool block is lost with what it holds. So is a chunk, whose guest's bytes count once."""
    assert traced_loss(built, "./shapes", "pool")[:2] == (4, 64 + 30 + 1024)
    assert loss_in(built.totals("--heap", "pool"))[:2] == (2, 64 + 100)
    assert loss_in(built.totals("--heap", "malloc"))[:2] == (2, 30 + 1024)


def test_filters_leave_holders_in_the_graph(built):
    built.trace("./shapes", "regions", env=SNAPSHOT)
    assert loss_in(built.totals()) == Loss(3, 3 * 55)
    assert loss_in(built.totals("--region", "step@2")) == Loss(1, 55)
    assert loss_in(built.totals("--region", "step", "--per-entry")) == Loss(1, 55)
    assert loss_in(built.totals("--ignore", "lose_one")) == Loss()


def test_run_and_check(built):
    text = built.cli("run", "--metric", "lost", "-o", "t.trace", "--", "./shapes", "cycles").stdout
    assert (
        "lost 384 B in 6 blocks (256 B indirectly)    possibly lost 0 B    reachable 448 B" in text
    )
    rows = built.report("--metric", "lost", "--by", "function")["rows"]
    assert [(functions(row), row["lost_blocks"]) for row in rows] == [
        (["chain"], 5),
        (["cycles"], 1),
    ]
    assert "lost: 384 B" in built.cli("check", "t.trace", "--max-lost", 383, status=1).stdout
    built.cli("check", "t.trace", "--max-lost", 384)
    built.trace("./shapes", "length_first", env=SNAPSHOT)
    built.cli("check", "t.trace", "--max-lost", 0)
    built.cli("check", "t.trace", "--max-leaked", 0, status=1)
    assert "no block is lost" in built.cli("report", "t.trace", "--metric", "lost").stdout


def test_unknown_without_a_snapshot(built):
    built.trace("./shapes", "plain")
    assert loss_in(built.totals()) == (None,) * 4
    assert "lost" not in built.cli("export", "t.trace", "--format", "csv").stdout.split("\n")[0]
    assert "--snapshot" in built.cli("report", "t.trace", "--metric", "lost", status=2).stderr


@pytest.mark.parametrize(
    "variables, remedy",
    [
        ({}, "Record with --snapshot"),
        (SNAPSHOT | {"ALLOCTRACE_SAMPLE_BYTES": "4096"}, "without --sample-bytes"),
        (SNAPSHOT | {"ALLOCTRACE_PAUSED": "1"}, "no pause"),
    ],
)
def test_check_refuses(built, variables, remedy):
    built.trace("./shapes", "nothing", env=variables)
    arguments = "check", "t.trace", "--max-lost", "1G", "--allow-incomplete"
    assert remedy in built.cli(*arguments, status=2).stderr


def test_no_false_loss_in_a_sample(built):
    """Most holders are not in the sample, and still hold their blocks."""
    built.trace("./shapes", "kept_list", env=SNAPSHOT | {"ALLOCTRACE_SAMPLE_BYTES": "4096"})
    report = built.report()
    assert report["totals"]["leaked_bytes"] > 0 == report["totals"]["lost_bytes"]
    assert "snapshot" in [gap["kind"] for gap in report["gaps"]]


def test_suppressions(built):
    def lost_under(text):
        (built.folder / "known.supp").write_text(text)
        return loss_in(built.totals("--suppressions", "known.supp"))[:2]

    built.trace("./objects", "shared_cycle", env=SNAPSHOT)
    assert lost_under("leak:vector\n") == (2, 2 * 56)
    built.trace("./shapes", "lost_owner", env=SNAPSHOT)
    assert lost_under("leak:elsewhere\n") == (4, 8 + 3 * 64)
    assert lost_under("leak:^make_owner$\n") == (0, 0)
    entry = "{{\nname\nMemcheck:Leak\nmatch-leak-kinds: {}\nfun:calloc\nfun:make_owner\n}}\n"
    assert lost_under(entry.format("definite")) == (0, 0)
    assert lost_under(entry.format("reachable,possible")) == (4, 8 + 3 * 64)


def test_forked_child(built):
    """A block that only an inherited one holds is reachable, but a freed block holds nothing."""
    built.trace("./shapes", "forked", env=SNAPSHOT)
    assert loss_in(built.totals()) == Loss()
    assert loss_in(built.totals("--children")) == Loss(2, 90 + 55)


def test_spawned_child(built):
    script = "./shapes ended_threads; ./shapes freed_holders; true"
    built.trace("sh", "-c", script, env=SNAPSHOT | {"ALLOCTRACE_ALLOCATOR": "jemalloc"})
    assert built.totals("--children", "--program", "shapes")["lost_blocks"] == 3 + 50


def test_child_without_a_snapshot(built):
    built.trace("./shapes", "killed_child", env=SNAPSHOT)
    gaps = built.report("--children")["gaps"]
    assert any(gap["kind"] == "snapshot" and "up to 55 B more" in gap["text"] for gap in gaps)
    built.cli("check", "t.trace", "--children", "--max-lost", 0, status=1)


def test_snapshots_of_a_running_program(built):
    """A hidden block that the program frees later was not lost."""
    variables = os.environ | SNAPSHOT | {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["./shapes", "serve"], cwd=built.folder, env=variables, **pipes) as child:
        for count in 1, 2:
            child.stdin.write(b"\n")
            child.stdout.read(1)
            built.cli("snapshot", "t.trace")
            report = built.report()
            assert loss_in(report["totals"]) == Loss(count + 1, 55 * count + 7000)
    (note,) = (note for note in report["notes"] if "Choose with --to" in note)
    first = note.split(" at ")[1].split(",")[0]
    assert loss_in(built.totals()) == Loss(2, 110)
    assert loss_in(built.totals("--to", first)) == Loss(2, 55 + 7000)
    error = built.cli("report", "t.trace", "--metric", "lost", "--to", "0.000001", status=2).stderr
    assert "no snapshot before --to" in error


def test_diff_and_exports(built):
    built.trace("./shapes", "nothing", env=SNAPSHOT | {"ALLOCTRACE_OUTPUT": "old.trace"})
    built.trace("./shapes", "plain", env=SNAPSHOT)
    diff = built.json("diff", "old.trace", "t.trace", "--metric", "lost")
    assert diff["totals"]["lost_bytes"] == diff["rows"][0]["lost_bytes"] == 1000
    budgets = built.cli("check", "t.trace", "--baseline", "old.trace", status=1).stdout
    assert "FAILED  lost: 1,000 B" in budgets
    table = built.cli("export", "t.trace", "--format", "csv").stdout.splitlines()
    assert sum(int(row["lost_bytes"]) for row in csv.DictReader(table)) == 1000
    built.cli("export", "t.trace", "--format", "pprof", "-o", "t.pb.gz")
    assert b"lost_space" in gzip.decompress((built.folder / "t.pb.gz").read_bytes())
    built.cli("pack", "t.trace", "-o", "t.pack")
    assert loss_in(built.report(trace="t.pack")["totals"]) == Loss(10, 1000)


@pytest.mark.parametrize("objects", ["0", "1"])
def test_python(space, objects):
    """Blocks that only Python's small objects point to are reachable."""
    script = """
import ctypes, json
malloc = ctypes.CDLL(None).calloc
malloc.restype = ctypes.c_void_p
kept = [ctypes.c_void_p(malloc(1, 777)) for _ in range(5)]
data = json.loads(json.dumps([{"text": "x" * 1000, "list": [0] * 100} for _ in range(100)]))
for _ in range(10):
    malloc(1, 100_000)
"""
    space.trace("/usr/bin/python3", "-c", script, env=SNAPSHOT | {"ALLOCTRACE_OBJECTS": objects})
    rows = space.report("--metric", "lost", "--by", "size")["rows"]
    (row,) = rows
    # A stale word may keep the last one. This Python's heap lies at low addresses, so any small
    # number may point inside another, which is then only possibly lost.
    assert row["size"] == 100_000 and row["lost_blocks"] > 0
    assert row["lost_bytes"] + row["possibly_lost_bytes"] in (900_000, 1_000_000)


def test_julia(space, julia):
    """Julia's objects are never lost, and keep the blocks that they point to."""
    script = """
    const KEPT = [Libc.calloc(1, 77_777) for _ in 1:1000]
    lose() = (Libc.calloc(1, 100_000); nothing)
    foreach(_ -> (lose(); zeros(10_000); big(3)^1000), 1:100)
    GC.gc()
    """
    space.julia(julia, "-e", script, env=SNAPSHOT)
    rows = space.report("--metric", "lost", "--by", "size,type", "--phase", "program")["rows"]
    (row,) = (row for row in rows if row["size"] > 4096 or row["heap"] != "malloc")
    assert row["size"] == 100_000 and 90 <= row["lost_blocks"] <= 100
