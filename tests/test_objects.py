"""--objects. The expected figures are the script's own counts, sys.getsizeof and tracemalloc."""

import collections
import sys

import pytest
from harness import PYTHON, answers, line_of
from test_python import BUILDS, find_python

HELD = PYTHON / "held.py"
OBJECTS = {"ALLOCTRACE_OBJECTS": "1"}
COUNT = 5000
STARTS = [(build, {}) for build in BUILDS] + [
    ("3.9", {"PYTHONMALLOC": "malloc"}),
    ("system", {"PYTHONDEVMODE": "1"}),
    ("3.13", {"PYTHONMALLOC": "pymalloc", "PYTHONTRACEMALLOC": "1"}),
    ("freethreading-3.14", {"PYTHONDEVMODE": "1"}),
]


@pytest.mark.parametrize(("build", "env"), STARTS, ids=str)
def test_types_and_lines(space, build, env):
    output = space.trace(find_python(build), "-B", HELD, env=OBJECTS | env).stdout
    report = space.report("--by", "line,type", "--heap", "python", "--limit", "0")
    rows = collections.defaultdict(collections.Counter)
    for row in report["rows"]:
        if row["frames"][0]["file"] == str(HELD):
            counts = {key: row[key] for key in ("allocations", "live_blocks", "leaked_bytes")}
            rows[row["frames"][0]["line"], row["type"]].update(counts)

    def at(marker, type):
        return rows[line_of(HELD, f"# {marker}"), type]

    assert report["gaps"] == []
    # A type is lost if a ring fills just before Python sets it, which takes a collection or
    # tracemalloc's own allocations in between.
    nearly_all = pytest.approx(COUNT, abs=10)
    visits = at("visits", "__main__.Visit")["live_blocks"]
    assert visits == (nearly_all if "PYTHONTRACEMALLOC" in env else COUNT)
    assert at("queues", "collections.deque")["live_blocks"] == 50
    assert at("collected", "__main__.Cyclic")["allocations"] == nearly_all
    assert at("freed by", "__main__.Slotted")["allocations"] == 1
    # Free lists serve a few. A dict is an object and a table.
    assert at("triples", "tuple")["live_blocks"] == pytest.approx(COUNT, rel=0.1)
    assert at("tables", "dict")["live_blocks"] == pytest.approx(2 * COUNT, rel=0.05)
    if "freethreading" in build and env:
        return  # Its guards count in the sizes, and it wipes an object before the hooks see it.
    assert {f"__main__.Class{i}" for i in range(20)} <= {type for _, type in rows}
    sizes = (at("texts", "str")["leaked_bytes"], at("large", "bytes")["leaked_bytes"])
    slack = 600 if "PYTHONTRACEMALLOC" in env else 0
    assert sizes == pytest.approx(answers(output)["sizes"], abs=slack)


def test_totals_agree_with_tracemalloc(space):
    live, peak = answers(space.run(sys.executable, HELD, "count").stdout)["tracemalloc"]
    plain = space.run(sys.executable, HELD).stdout
    assert space.cli("record", "--objects", "-o", "t.trace", sys.executable, HELD).stdout == plain
    totals = space.totals("--heap", "all", "--phase", "program")
    assert totals["leaked_bytes"] == pytest.approx(live, rel=0.02)
    assert totals["peak_bytes"] == pytest.approx(peak, rel=0.02)


LEAK = """log = []
def render(i):
    return str(i) * 50
def audit(i):
    log.append("audit %d" % i)
for i in range(100_000):
    render(i)
    audit(i)
"""


def test_run_turns_objects_on_for_what_is_held(space):
    (space.folder / "leak.py").write_text(LEAK)

    def run(*options, **named):
        space.cli("run", "-o", "t.trace", *options, "--", sys.executable, "leak.py", **named)
        return space.report("--heap", "all", "--phase", "program")

    leader = max(run("--metric", "live")["rows"], key=lambda row: row["leaked_bytes"])
    assert (leader["frames"][0]["line"], leader["live_blocks"]) == (5, 100_001)

    report = run("--metric", "peak", env={"ALLOCTRACE_OBJECTS": "0"})
    assert report["totals"]["leaked_bytes"] == 0
    rows = {row["frames"][0]["function"]: row["bytes"] for row in report["rows"]}
    assert rows["[Python's arenas]"] >= 5 << 20
    assert "render" not in rows


@pytest.mark.parametrize("build", ["3.9", "3.14"])
def test_one_measurement(space, build):
    env = {"ALLOCTRACE_PYTHON": find_python(build)}
    assert space.cli("python", PYTHON / "measured_objects.py", env=env).stdout == "checked\n"


def test_marker(space):
    (space.folder / "test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.limit_allocations(50)\n"
        "def test_without():\n"
        "    for i in range(100): object()\n"
        "@pytest.mark.limit_allocations(50, objects=True)\n"
        "def test_with():\n"
        "    for i in range(100): object()\n"
    )
    env = {"ALLOCTRACE_PYTHON": sys.executable}
    output = space.cli("python", "-m", "pytest", "-q", "test_it.py", env=env, status=1).stdout
    assert "FAILED test_it.py::test_with " in output and "1 failed, 1 passed" in output
