"""CPU samples. How close they come to the clocks is measured in the benchmark."""

from harness import ROOT, answers, functions

CPU_ONLY = {"ALLOCTRACE_CPU_ONLY": "1"}


def seconds_by_function(space, *options):
    return {functions(row)[0]: row for row in space.report("--by", "function", *options)["rows"]}


def test_hotspots(analyzed):
    known = answers(analyzed.trace(analyzed.build("hotspots.c"), env=CPU_ONLY).stdout)
    rows = seconds_by_function(analyzed)
    assert next(iter(rows)) == "half" and set(known) <= set(rows)
    assert rows["half"]["seconds"] > rows["fifth"]["seconds"] > rows["tenth"]["seconds"]
    inner = rows["half"]["total_seconds"] + rows["tenth"]["total_seconds"]
    assert rows["both"]["total_seconds"] >= inner - 1e-6 > rows["both"]["seconds"]
    assert analyzed.totals()["allocations"] == 0
    (row,) = analyzed.report("--thread", "worker", "--limit", "1")["rows"]
    assert functions(row) == ["in_thread"]
    top = analyzed.json("tree", "t.trace", "--bottom-up", "--by", "function")["rows"][:2]
    assert [functions(row) for row in top] == [["half"], ["both"]]
    (listing,) = analyzed.json("source", "t.trace", "both")["listings"]
    assert max(listing["lines"], key=lambda line: line["seconds"])["text"].strip() == "half();"
    assert "worker" in analyzed.cli("tree", "t.trace", "--by", "thread").stdout
    assert "--cpu-only" in analyzed.cli("report", "t.trace", "--metric", "bytes", status=2).stderr


def test_with_allocations_the_tracers_time_is_apart(space):
    space.cli("record", "--cpu", "-o", "t.trace", "--", space.build("hotspots.c"), "allocating")
    assert space.under("allocating")["allocations"] == 10_000_000
    totals = space.totals("--metric", "cpu")
    assert totals["tracer_seconds"] > 0 and totals["seconds"] > 0
    assert "tenth" in seconds_by_function(space, "--metric", "cpu")
    stacks = space.report("--metric", "cpu", "--by", "stack")["rows"]
    modules = {frame["module"] or "" for row in stacks for frame in row["frames"]}
    assert not any("liballoctrace" in module for module in modules)


def test_signals_and_system_calls_are_left_alone(space):
    known = answers(space.trace(space.build("hotspots.c"), "unkind", env=CPU_ONLY).stdout)
    assert len(known) == 3 and set(known) <= set(seconds_by_function(space, "--children"))


def test_python_lines(space):
    script = space.folder / "busy.py"
    script.write_text("def spin():\n    return sum(i * i for i in range(3_000_000))\n\nspin()\n")
    space.python(script, env=CPU_ONLY)
    frame = space.report("--phase", "program")["rows"][0]["frames"][0]
    assert (frame["file"], frame["line"]) == (str(script), 2)


def test_julias_profiler_and_collector(space, julia):
    script = ROOT / "tests/julia/profiling.jl"
    code = f'include("{script}"); for _ in 1:3 GC.gc() end'
    assert space.julia(julia, "-t2", "-e", code, env=CPU_ONLY).stdout == "200 true\n"
    report = space.report("--phase", "program")
    assert report["totals"]["gc_seconds"] > 0
    assert ["[garbage collection]"] in map(functions, report["rows"])
