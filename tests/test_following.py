"""A replay that is interrupted, or saved and resumed, gives what a one-shot replay gives.
build/replay-driver does the interrupting."""

import ctypes
import json
import re
import struct
import subprocess
import sys
import time
from collections import Counter
from operator import methodcaller

import pytest
from harness import JEMALLOC, PRELOAD, Workspace

OBJECTS = "kept = []\nfor i in range(20000):\n    kept.append({'n': str(i)})\n    del kept[::-1000]"
JULIA = """
kept = Any[]
for round in 1:6
    for i in 1:20000
        x = (Ref(i), zeros(i % 700 == 0 ? 5000 : 3))
        i % 50 == 0 && push!(kept, x)
        global latest = x
    end
    GC.gc(round == 3)
end
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The traces, by name. Each has a folder of its own, in which it is t.trace."""
    program = Workspace(tmp_path_factory.mktemp("program")).build("eventful.c")
    runs = {
        "plain": ([program, 40, 500], {}),
        "exec": ([program, 12, 500, "exec"], {}),
        "sample": ([program, 20, 500], {"ALLOCTRACE_SAMPLE_BYTES": "2000"}),
        "jemalloc": ([program, 12, 500], {"LD_PRELOAD": f"{PRELOAD}:{JEMALLOC}"}),
        "snapshot": ([program, 12, 500], {"ALLOCTRACE_SNAPSHOT": "1"}),
        "objects": ([sys.executable, "-SI", "-c", OBJECTS], {"ALLOCTRACE_OBJECTS": "1"}),
    }
    traces = {}
    for name, (command, variables) in runs.items():
        space = Workspace(tmp_path_factory.mktemp(name))
        space.trace(*command, env=variables)
        traces[name] = space.folder / "t.trace"
    return traces


def driver(space):
    return space.analyzer.with_name("replay-driver")


def fold(space, trace, *shares):
    """Folds the trace up to each share of its time in turn, into folded.trace."""
    folded = space.folder / "folded.trace"
    for share in shares:
        folded.write_bytes(subprocess.check_output([driver(space), "fold", trace, str(share)]))
        trace = folded
    return folded


def figures(report):
    return report["totals"], report["complete"], Counter(map(json.dumps, report["rows"]))


def check_same(found, expected):
    """Thousands of rows would make pytest's own comparison unreadable."""
    assert found[:2] == expected[:2]
    surplus, missing = list(found[2] - expected[2])[:2], list(expected[2] - found[2])[:2]
    assert not surplus + missing, f"{surplus}\n{missing}"


def whole(space, trace, *options):
    return figures(space.report("--no-inference", *options, trace=trace))


def check_steps(space, trace, count):
    result = space.run(driver(space), "steps", trace, count)
    busy_steps, restarts = map(int, result.stderr.split())
    assert busy_steps > 1 and not restarts
    check_same(figures(json.loads(result.stdout)), whole(space, trace, "--by", "stack,type"))


@pytest.mark.parametrize("name", ["plain", "exec", "sample", "jemalloc", "objects"])
def test_steps(space, recorded, name):
    check_steps(space, recorded[name], 4 if name == "objects" else 60)


@pytest.mark.parametrize("name", ["plain", "exec", "jemalloc", "snapshot", "objects"])
def test_folds(space, recorded, name):
    expected = whole(space, recorded[name], "--by", "stack,type")
    trace = recorded[name]
    for shares in [(0.1, 0.2, 0.3, 0.45), (0.55, 0.7, 0.8)]:
        trace = fold(space, trace, *shares)
        check_same(whole(space, trace, "--by", "stack,type"), expected)


def test_folded_sample(space, recorded):
    folded = fold(space, recorded["sample"], 0.3, 0.6)
    expected = space.report(trace=recorded["sample"])["totals"]
    assert space.report(trace=folded)["totals"] == pytest.approx(expected, abs=2)


def test_folded_growth(space):
    space.trace(space.build("growing.c"))
    folded = fold(space, space.folder / "t.trace", 0.4, 0.9)
    found, expected = (space.report(trace=each)["growth"] for each in (folded, "t.trace"))
    assert expected and len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=False):
        assert ours["frames"] == theirs["frames"]
        assert ours["bytes_per_second"] == pytest.approx(theirs["bytes_per_second"], rel=0.1)


def test_julia(space, julia):
    space.julia(julia, "-e", JULIA)
    expected = whole(space, "t.trace", "--by", "type")
    check_same(
        whole(space, fold(space, space.folder / "t.trace", 0.6, 0.8, 0.9), "--by", "type"), expected
    )


def test_follower_starts_from_checkpoint(analyzed, recorded):
    check_steps(analyzed, fold(analyzed, recorded["plain"], 0.5), 20)


@pytest.mark.parametrize("name", ["native", "objects"])
def test_running_program(space, name):
    """Python falls silent while the type of its last object is not in the trace yet."""
    script = "import time\nkept = []\nfor i in range(3):\n    kept.append({i}); time.sleep(0.3)"
    command = [sys.executable, "-SI", "-c", script]
    if name == "native":
        command = [space.build("eventful.c"), "25", "15000", "exec"]
    variables = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace", "ALLOCTRACE_OBJECTS": "1"}
    trace = space.folder / "t.trace"
    with subprocess.Popen(command, cwd=space.folder, env=variables):
        while not trace.exists() or trace.stat().st_size < 4096:
            time.sleep(0.01)
        result = space.run(driver(space), "follow", trace, 60)
    check_same(figures(json.loads(result.stdout)), whole(space, trace, "--by", "stack,type"))


def folded_until(space, trace):
    notes = " ".join(space.report(trace=trace)["notes"])
    return re.search(r"The first ([\d.]+) s of .* were folded", notes)[1]


def test_queries_from_sums(space, recorded):
    trace = recorded["snapshot"]
    folded = fold(space, trace, 0.2, 0.4)
    pid = str(space.report(trace=trace)["processes"][0]["pid"])
    for options in [
        ["--by", "thread,line"],
        ["--by", "region"],
        ["--thread", pid],
        ["--region", "round", "--per-entry"],
        ["--region", "round@last"],
        ["--focus", "use_pool"],
        ["--metric", "lost"],
    ]:
        check_same(whole(space, folded, *options), whole(space, trace, *options))
    assert space.json("holders", folded)["rows"] == space.json("holders", trace)["rows"]
    parts = [space.json("resident", each)["parts"] for each in (folded, trace)]
    assert sum(part["bytes"] for part in parts[0]) == sum(part["bytes"] for part in parts[1])
    space.cli("html", folded, "-o", "page.html")


def test_queries_of_folded_events(space, recorded):
    trace = recorded["plain"]
    folded = fold(space, trace, 0.6)
    seconds = folded_until(space, folded)
    early = str(float(seconds) / 2)
    for options in [["--from", early], ["--to", early], ["--region", "round@1"]]:
        assert "folded away" in space.cli("report", folded, *options, status=2).stderr
    for options in [["--by", "size"], ["--heap", "all"], ["--heap", "pool"], ["--heap", "mmap"]]:
        assert f"Add --from {seconds}" in space.cli("report", folded, *options, status=2).stderr
        options += ["--from", seconds]
        check_same(whole(space, folded, *options), whole(space, trace, *options))
    check_same(whole(space, folded, "--from", seconds), whole(space, trace, "--from", seconds))
    export = ["export", folded, "--format", "events", "-o", "events"]
    assert f"Add --from {seconds}" in space.cli(*export, status=2).stderr
    space.cli(*export, "--from", seconds)


def test_ended_threads_are_merged(analyzed, recorded):
    trace = recorded["plain"]
    folded = fold(analyzed, trace, 0.3, 0.6, 1)
    full, merged = (analyzed.report("--by", "thread", trace=each) for each in (trace, folded))
    assert len(full["rows"]) == 121 and len(merged["rows"]) < 45
    assert merged["totals"] == full["totals"]
    assert any("counted together" in note for note in merged["notes"])
    first = sorted(row["thread"] for row in full["rows"])[1]
    assert "ended long ago" in analyzed.cli("report", folded, "--thread", first, status=2).stderr


def with_checkpoint(data, change):
    """Returns a trace from `fold` with its checkpoint changed in place, and sound checksums."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint32
    at = data.rindex(b"\xa7CHK\x06\x00")
    head, size = bytearray(data[at : at + 56]), struct.unpack_from("<I", data, at + 8)[0]
    payload = bytearray(data[at + 56 : at + 56 + size])
    change(payload)
    struct.pack_into("<I", head, 28, xxh3(bytes(payload), size))
    struct.pack_into("<I", head, 52, xxh3(bytes(head), 52))
    return data[:at] + head + payload + data[at + 56 + size :]


def test_unreadable_checkpoint(analyzed, recorded):
    folded = fold(analyzed, recorded["plain"], 0.5)
    data = folded.read_bytes()
    for place, value in [(2, 99), (-2, 99)]:  # a later version, and no last record
        folded.write_bytes(with_checkpoint(data, methodcaller("__setitem__", place, value)))
        assert "checkpoint" in analyzed.cli("report", folded, status=2).stderr
