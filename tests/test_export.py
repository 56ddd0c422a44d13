"""Each export is read by the tool that it is for. Many processes are merged."""

import csv
import io
import json
import os
import re
import sys

import duckdb
import pytest
from harness import ROOT, functions

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


@pytest.fixture
def traced(analyzed):
    analyzed.trace(analyzed.build("counts.c"))
    return analyzed


def export(space, kind, *options, trace="t.trace"):
    return space.cli("export", trace, "--format", kind, *options).stdout


def test_pprof(traced):
    export(traced, "pprof", "-o", "p.gz")
    totals, rows = traced.totals(), traced.by_function()
    pprof = ["go", "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none"]
    env = {"GOCACHE": str(traced.folder / "go")}
    for index, key in ("alloc_objects", "allocations"), ("inuse_space", "leaked_bytes"):
        unit = ["-unit=B"] * (key != "allocations")
        text = traced.run(*pprof, *unit, f"-sample_index={index}", "p.gz", env=env).stdout
        assert int(re.search(r"of (\d+)B? total", text)[1]) == totals[key]
    text = traced.run(*pprof, "-lines", "p.gz", env=env).stdout
    assert re.search(rf"^ +{rows['by_malloc'][0]} .* by_malloc \S*counts.c:\d+", text, re.MULTILINE)


@pytest.mark.parametrize("metric", ["allocations", "bytes"])
def test_folded(traced, metric):
    svg = traced.run("perl", FLAMEGRAPH, input=export(traced, "folded", "--metric", metric)).stdout
    assert f"<title>all ({traced.totals()[metric]:,} samples" in svg
    assert f"<title>by_malloc ({traced.under('by_malloc')[metric]:,} samples" in svg


def test_speedscope(traced):
    document = json.loads(export(traced, "speedscope", "--metric", "bytes"))
    (profile,), frames = document["profiles"], document["shared"]["frames"]
    assert sum(profile["weights"]) == profile["endValue"] == traced.totals()["bytes"]
    pairs = zip(profile["samples"], profile["weights"], strict=True)
    stacks = {tuple(frames[i]["name"] for i in sample[-2:]): weight for sample, weight in pairs}
    assert stacks["main", "by_malloc"] == traced.under("by_malloc")["bytes"]


def test_csv(traced):
    export(traced, "csv", "-o", "rows.csv")
    query = f"SELECT function, line, allocations, bytes FROM '{traced.folder}/rows.csv'"
    assert duckdb.sql(query).fetchall() == [
        (functions(row)[0], row["frames"][0]["line"], row["allocations"], row["bytes"])
        for row in traced.report()["rows"]
    ]


def test_csv_is_safe_in_a_spreadsheet(space):
    name = '=HYPERLINK("x"),\n@1'
    code = f"import alloctrace\nwith alloctrace.region({name!r}): bytearray(9999)"
    space.trace(sys.executable, "-c", code, env={"PYTHONPATH": str(ROOT / "bindings/python")})
    rows = csv.DictReader(io.StringIO(export(space, "csv", "--by", "region")))
    assert {row["region"] for row in rows} == {"", '\'=HYPERLINK("x"), @1'}


@pytest.mark.parametrize("options", [[], ["--focus", "by_realloc"], ["--phase", "program"]])
def test_events(traced, options):
    export(traced, "events", "-o", "tables", *options)
    query = f"""SELECT count(*), coalesce(sum(bytes), 0)
                FROM read_csv('{traced.folder}/tables/events-*.csv.gz') WHERE kind = ?"""
    totals = traced.totals(*options)
    assert duckdb.execute(query, ["allocation"]).fetchone() == (
        totals["allocations"],
        totals["bytes"],
    )
    freed = totals["bytes"] - totals["leaked_bytes"] - totals["kept_bytes"]
    assert duckdb.execute(query, ["free"]).fetchone() == (totals["frees"], freed)


def test_mpi_ranks(space):
    (space.folder / "rank.c").write_text(
        "#include <stdlib.h>\n__attribute__((noinline)) void work(int count) {\n"
        "for (int i = 0; i < count; i++) { void *volatile p = malloc(100); free(p); } }\n"
        'int main(void) { work(1000 * (1 + atoi(getenv("OMPI_COMM_WORLD_RANK")))); }'
    )
    (space.folder / "ranks").mkdir()
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
    program = space.build(space.folder / "rank.c")
    space.run(*mpirun, space.analyzer, "record", "-o", "ranks/app.trace", "--", program)
    rows = space.report("--by", "process", "--focus", "^work$", trace="ranks")["rows"]
    assert [(row["rank"], row["host"], row["allocations"]) for row in rows] == [
        (rank, os.uname().nodename, 1000 * (rank + 1)) for rank in (3, 2, 1, 0)
    ]
    assert "10,000 allocations" in space.cli("source", "ranks", "work").stdout
    space.cli("pack", "ranks/")
    assert len(space.report(trace="ranks.pack")["processes"]) == 4
    export(space, "events", "-o", "tables", "--focus", "^work$", trace="ranks")
    for engine in "duckdb", "dask":
        output = space.run(sys.executable, ROOT / "examples/ranks.py", engine, "tables").stdout
        assert output.splitlines() == [f"{rank} work {100000 * (rank + 1)}" for rank in range(4)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(analyzed, method):
    script = analyzed.folder / "many.py"
    script.write_text(
        "import multiprocessing\ndef work(count):\n    for _ in range(count): bytearray(9999)\n"
        "if __name__ == '__main__':\n    for count in 10, 20, 30:\n"
        f"        context = multiprocessing.get_context('{method}')\n"
        "        context.Process(target=work, args=[count]).start()"
    )
    analyzed.python(script)
    rows = analyzed.report("--by", "process,size", "--focus", "^work$", trace=".")["rows"]
    assert [row["allocations"] for row in rows if row["size"] == 10000] == [30, 20, 10]
