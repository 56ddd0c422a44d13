"""Julia's live heap, against gc_live_bytes and against programs that know what they keep."""

import csv
import gzip

import pytest
from harness import JULIAS, Workspace, functions
from test_julia import SCRIPTS, trace_julia

REMEMBERED = 2048 * 8  # the data of one array in growing.jl
ROUNDS = 1000
# Each array also has two objects of 32 bytes, and the Dict has 4,096 slots of 17. malloc's rounding
# comes on top, and varies from run to run by up to 32 bytes an array.
KEPT = ROUNDS * (REMEMBERED + 64) + 4096 * 17


@pytest.fixture(scope="module")
def newest():
    return JULIAS[-1] if JULIAS else pytest.skip("No Julia.")


@pytest.fixture(scope="module")
def live(tmp_path_factory, julia):
    """(What live.jl printed, the report of its workload.)"""
    space = Workspace(tmp_path_factory.mktemp("live"))
    output = trace_julia(space, julia, "-t2", "--gcthreads=2", SCRIPTS / "live.jl")
    options = ["--focus", "^workload$", "--own", "^(make_[a-z_]+|wrap)$", "--by", "function,type"]
    return [int(word) for word in output.split()], space.report(*options, "--phase", "program")


def test_live_bytes_equal_julias_own(live):
    (change, _, _), report = live
    assert report["totals"]["leaked_bytes"] == pytest.approx(change, rel=0.02)


def test_survivors_are_counted_exactly(live):
    def survivors(function, name=..., key="live_blocks"):
        rows = (row for row in live[1]["rows"] if functions(row)[0] == function)
        return sum(row[key] for row in rows if name in (..., row["type"]))

    assert survivors("make_nodes", "Node") == 4000
    assert survivors("make_empties", "Empty") == 2000
    assert survivors("make_large", "Large") == 100
    assert survivors("make_strings", "String") == 800
    assert survivors("make_aged", "Aged") == 400
    assert survivors("make_finalized", "Finalized") == 7
    assert survivors("make_in_threads", "Threaded") == 32_000
    # A BigInt's digits have no type. Julia's exit frees them, which must not hide them.
    assert survivors("make_integers", "BigInt") == survivors("make_integers", None) == 80
    assert survivors("wrap", None, "leaked_bytes") == 40 * 100
    assert survivors("make_arrays", key="leaked_bytes") == pytest.approx(200 * 64_000, rel=0.01)
    assert survivors("make_shrunk", key="leaked_bytes") == pytest.approx(819_200, rel=0.01)
    assert 1_600_000 <= survivors("make_grown", key="leaked_bytes") <= 2 * 1_600_000


def test_collections_equal_julias_own(live):
    (_, pause_ns, count), report = live
    collections = report["collections"]
    assert collections["count"] == count and 8 <= collections["full"] < count
    assert 0 < collections["pause_seconds"] <= pause_ns / 1e9


@pytest.fixture(scope="module")
def growing(tmp_path_factory, newest):
    space = Workspace(tmp_path_factory.mktemp("growing"))
    trace_julia(space, newest, SCRIPTS / "growing.jl", ROUNDS, 0)
    return space


def leader(space, *options):
    return space.report("--phase", "program", *options)["rows"][0]


def test_what_stays_leads_live_and_the_spike_leads_peak(growing):
    row = leader(growing, "--metric", "live")
    assert functions(row)[0] == "remember"
    assert row["leaked_bytes"] == pytest.approx(KEPT, rel=0.005)
    row = leader(growing, "--metric", "peak")
    assert functions(row)[0] == "spike" and row["leaked_bytes"] == 0
    assert row["peak_bytes"] == pytest.approx(160_000_000, rel=0.001)


def test_what_was_made_since_the_last_collection_is_apart(growing):
    totals = growing.under("afterwards", "--phase", "program")
    keys = ("leaked_bytes", "live_blocks", "frees", "uncollected_bytes", "uncollected_blocks")
    assert [totals[key] for key in keys] == [0, 0, 0, 16_000, 1000]
    text = growing.cli("report", "t.trace", "--focus", "^afterwards$").stdout
    assert "deaths are known only at collections" in text and "15.6 KiB made since the last" in text


def test_leak_budgets(growing):
    def check(function, limit, status):
        options = ["--focus", f"^{function}$", "--max-leaked", limit]
        return growing.cli("check", "t.trace", *options, status=status).stdout

    check("churn", "0", 0)
    check("remember", "15M", 1)
    assert "after the last collection" in check("afterwards", "15999", 1)
    check("afterwards", "16000", 0)


def test_windows_and_exported_deaths(growing):
    growing.cli("export", "t.trace", "--format", "events", "--focus", "^spike$", "-o", "events")
    (path,) = growing.folder.glob("events/*events*")
    with gzip.open(path, "rt") as file:
        events = [each for each in csv.DictReader(file) if int(each["bytes"]) >= 160_000_000]
    assert [each["kind"] for each in events] == ["allocation", "free"]
    moment = events[1]["seconds"]
    early, late = (
        growing.under("remember", "--phase", "program", edge, moment) for edge in ("--to", "--from")
    )
    assert 0.4 * ROUNDS * REMEMBERED < early["leaked_bytes"] < 0.9 * ROUNDS * REMEMBERED
    together = early["leaked_bytes"] + early["uncollected_bytes"] + late["leaked_bytes"]
    assert together == pytest.approx(KEPT, rel=0.005)


KEEP = """
    const KEPT = Any[]
    mutable struct Node; value::Int; end
    @noinline nodes(n) = foreach(i -> push!(KEPT, Node(i)), 1:n)
"""


def test_no_budget_passes_without_a_collection(space, newest):
    trace_julia(space, newest, "-e", f"GC.enable(false); {KEEP}; nodes(1000)")
    assert "none ran" in space.cli("report", "t.trace").stdout
    result = space.cli("check", "t.trace", "--heap", "julia", "--max-leaked", "1k", status=1)
    assert "no collection" in result.stdout
