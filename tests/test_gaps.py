"""What a trace may have missed, and which verdicts that may change."""

import gzip
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, JEMALLOC, MIB, PRELOAD, Workspace, functions


def traced(space, case, **options):
    space.trace(space.build("gaps.c"), case, **options)
    return space


def check(space, arguments, status):
    result = space.cli("check", *arguments.split(), status=status)
    return result.stdout + result.stderr


def kinds(document):
    return [gap["kind"] for gap in document["gaps"]]


def test_mapped_memory_fails_only_the_budgets_that_it_could_break(analyzed):
    space = traced(analyzed, "mapped")
    report = space.report()
    (gap,) = report["gaps"]
    assert (gap["kind"], gap["process"]) == ("resident", report["processes"][0]["pid"])
    assert not report["complete"] and "--heap mmap" in gap["text"] and "gaps (pid" in gap["text"]
    assert f"Gap: {gap['text']}" in space.cli("report", "t.trace").stdout
    output = check(space, "t.trace --max-peak 10M", 1)
    assert "UNSURE" in output and "ok " not in output
    check(space, "t.trace --max-leaked 0", 1)
    for harmless in "100M", "10M --allow-incomplete", "10M --heap malloc":
        check(space, f"t.trace --max-peak {harmless}", 0)
    check(space, "t.trace --max-allocations 0", 0)
    check(space, "t.trace --baseline t.trace", 0)
    assert space.report("--heap", "mmap")["gaps"] == space.report("--heap", "all")["gaps"] == []


def test_static_data_could_change_a_peak_but_no_leak(space):
    traced(space, "static")
    assert "--heap mmap" not in check(space, "t.trace --max-peak 10M", 1)
    check(space, "t.trace --max-leaked 0", 0)


def test_the_allocators_own_overhead_is_no_gap(space):
    report = traced(space, "tiny").report()
    assert report["totals"]["peak_rss_bytes"] > 3 * report["totals"]["peak_bytes"]
    assert report["gaps"] == []


def test_pause_fails_only_the_regions_that_it_touched(analyzed):
    space = traced(analyzed, "pauses")
    assert kinds(space.report()) == ["pause"]
    check(space, "t.trace --max-allocations 1000", 1)
    check(space, "t.trace --max-allocations 10 --region whole", 0)
    for region in "broken", "half seen":
        space.cli("check", "t.trace", "--max-allocations=1000", "--region", region, status=1)


def test_folder_with_a_gzipped_trace(analyzed):
    folder = analyzed.folder / "ranks"
    folder.mkdir()
    program = analyzed.build("gaps.c")
    for name in "first", "second":
        analyzed.trace(program, "step", env={"ALLOCTRACE_OUTPUT": f"ranks/{name}.trace"})
    (folder / "second.trace.gz").write_bytes(gzip.compress((folder / "second.trace").read_bytes()))
    (folder / "second.trace").unlink()
    check(analyzed, "ranks --max-allocations 20", 0)
    check(analyzed, "ranks --max-allocations 19", 1)
    analyzed.cli("pack", "ranks", "-o", "both.pack")
    analyzed.run("gzip", "both.pack")
    assert analyzed.report(trace="both.pack.gz")["totals"]["allocations"] == 20
    (folder / "third.trace").touch()
    assert "third.trace is left out" in check(analyzed, "ranks --max-allocations 20", 1)
    assert "third.trace" in analyzed.cli("pack", "ranks", status=2).stderr


def test_folder_with_a_trace_that_cannot_be_read():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        space = Workspace(folder)
        program = space.build("gaps.c")
        (folder / "ranks").mkdir()
        for rank, mode in ("mine", 0o644), ("theirs", 0):
            space.trace(program, "step", env={"ALLOCTRACE_OUTPUT": f"ranks/{rank}"})
            (folder / "ranks" / rank).chmod(mode)
        command = [shutil.copy(BUILD / "alloctrace", folder), "check", "ranks", "--max-bytes=1M"]
        output = space.run(*command, user=None if os.getuid() else 65534, status=1).stdout
    assert "ranks/theirs is left out" in output and "Permission denied" in output


def test_untraced_child_matters_only_where_children_count(space):
    static = space.build("gaps.c", "-static", "-w", "-Wl,--no-fatal-warnings", name="static")
    space.trace("sh", "-c", f"{static} step; exit 0")
    check(space, "t.trace --max-peak 1G", 0)
    assert "statically" in check(space, "t.trace --max-peak 1G --children", 1)


def test_mean_of_one_entry_beyond_a_terabyte(space):
    traced(space, "terabytes")
    assert space.totals("--region", "step", "--per-entry")["bytes"] == 1100 << 30
    check(space, "t.trace --region step --per-entry --max-bytes 100G", 1)
    check(space, "t.trace --region step --per-entry --max-bytes 1100G", 0)


def test_window_has_its_own_peak(analyzed):
    space = traced(analyzed, "window")
    totals = space.totals("--from", "0.9")
    assert (totals["peak_bytes"], totals["leaked_bytes"]) == (5300, 300)
    assert (totals["live_before_bytes"], totals["live_blocks"]) == (MIB, 1)
    assert "live before the window 1.0 MiB" in space.cli("report", "t.trace", "--from=.9").stdout
    assert "the trace ends at" in check(space, "t.trace --from 100 --max-allocations 0", 2)
    output = check(space, "t.trace --focus ^late$ --max-peak 10k", 0)
    assert "Most of the peak is not judged" in output


def test_leaks_are_counted_and_rounded_as_live_blocks(space):
    traced(space, "rounded", preload=f"{PRELOAD}:{JEMALLOC}")
    report = space.report("--focus", "^(rounded|main)$")
    assert (report["totals"]["allocations"], report["totals"]["live_blocks"]) == (1001, 1)
    # jemalloc's size class for 129 bytes is 160.
    assert report["jemalloc"]["live_rounding_bytes"] == 31
    text = space.cli("report", "t.trace", "--metric", "leaked").stdout
    assert re.search(r"^ +129 B +1 +126.1 KiB +31 B ", text, re.M) and "jemalloc: 31 B lost" in text


def run_python(space, text, **modules):
    for name, content in (modules | {"main": text}).items():
        (space.folder / f"{name}.py").write_text(content)
    space.trace(sys.executable, "main.py")


def test_top_level_of_own_module_is_no_startup(space):
    run_python(space, "import table", table="import decimal\nTABLE = bytearray(200 << 20)\n")
    assert "table.py:2" in check(space, "t.trace --max-peak 10M", 1)
    files = [row["frames"][0]["file"] for row in space.report("--phase", "program")["rows"]]
    assert not any("decimal" in (file or "") for file in files)


def test_thread_with_no_python_frame_is_no_startup(space):
    text = "import _thread, time\n_thread.start_new_thread(bytearray, (50 << 20,))\ntime.sleep(1)"
    run_python(space, text)
    check(space, "t.trace --max-peak 10M", 1)


def test_phase_has_its_own_peak(space):
    library = space.folder / "site-packages"
    library.mkdir()
    (library / "heavy.py").write_text("bytearray(90 << 20)\n")
    text = "import sys\nsys.path.append('site-packages')\nimport heavy\nbytearray(20 << 20)\n"
    run_python(space, text)
    (leader, *_) = space.report("--phase", "program", "--metric", "peak")["rows"]
    assert (functions(leader), leader["peak_bytes"]) == (["<module>"], 20 * MIB + 1)
    check(space, "t.trace --max-peak 10M", 1)
    assert "Most of the peak is not judged" in check(space, "t.trace --max-peak 30M", 0)


def test_small_objects_matter_only_where_there_are_many(space):
    run_python(space, "import json\nprint(json.dumps([1, 2]))")
    assert space.report()["gaps"] == []
    check(space, "t.trace --max-peak 1M --max-leaked 0", 0)
    run_python(space, "chain = None\nfor i in range(500_000):\n    chain = (chain, i)\n")
    assert "--objects" in check(space, "t.trace --max-peak 10M", 1)
    check(space, "t.trace --max-peak 200M --max-leaked 0", 0)


NUMBA = """
import numpy as np
from numba import njit
from numba.core.runtime import rtsys

@njit
def work(n):
    grown = [1]
    for i in range(n):
        grown.append(len(np.zeros(i)))
    return len(grown)

work(50)
print(rtsys.get_allocation_stats().alloc)
"""


def test_small_numba_script_has_no_gap_and_agrees_with_numbas_counter(space):
    (space.folder / "main.py").write_text(NUMBA)
    env = {"NUMBA_NRT_STATS": "1", "XDG_CACHE_HOME": str(space.folder)}
    counted = int(space.trace(sys.executable, "main.py", env=env).stdout)
    assert space.report("--phase", "program")["gaps"] == []
    check(space, "t.trace --max-peak 1M", 0)
    # With the stream of events gone, only Numba's counter knows of them.
    data = bytearray((space.folder / "t.trace").read_bytes())
    for head in re.finditer(rb"\xa7CHK\x01\x00", bytes(data)):
        data[head.start()] = 0
    (space.folder / "t.trace").write_bytes(data)
    (audit,) = (gap for gap in space.report()["gaps"] if gap["kind"] == "audit")
    assert f"has {counted} allocations in the heap nrt, and alloctrace has 0" in audit["text"]


MARKED = """from concurrent.futures import ThreadPoolExecutor
import pytest

pool = ThreadPoolExecutor(1)
pool.submit(int).result()

def waste():
    for _ in range(500):
        bytearray(9000)

@pytest.mark.limit_allocations(100)
def test_hidden():
    pool.submit(waste).result()

@pytest.mark.limit_allocations(1000)
def test_roomy():
    pool.submit(waste).result()
"""


def test_marker_fails_where_another_thread_could_exceed_it(space):
    (space.folder / "test_marked.py").write_text(MARKED)
    env = {"ALLOCTRACE_PYTHON": sys.executable}
    output = space.cli("python", "-m", "pytest", "test_marked.py", env=env, status=1).stdout
    assert "1 failed, 1 passed" in output and "FAILED test_marked.py::test_hidden" in output
    assert re.search(r"Other threads allocated 5\d\d times", output)


BLINDED = """using AllocTrace, Libdl
library = only(filter(contains("libjulia-internal"), dllist()))
address(name) = parse(UInt, only(m[1] for m in eachmatch(
    Regex("(\\\\w+) . $name\\$", "m"), read(`nm $library`, String))); base = 16)
base = dlsym(dlopen(library), :ijl_gc_collect) - address("ijl_gc_collect")
flag = Ptr{Cint}(base + address("g_alloc_profile_enabled"))
const SINK = Ref{Any}()
function unseen(flag, n)
    before = unsafe_load(flag)
    unsafe_store!(flag, 0)
    foreach(i -> SINK[] = Ref(i), 1:n)
    unsafe_store!(flag, before)
    return nothing
end
unseen(flag, 0)
"""

OVER_BUDGET = """@test_allocations 500 unseen(flag, 500)
try
    @test_allocations 499 unseen(flag, 500)
catch
    println("refused")
end
"""


@pytest.mark.slow_on_older_julias
def test_julias_counter_exposes_what_the_hook_missed(space, julia):
    """The script switches the hook off for a while, as a Julia with a new allocator would."""
    (space.folder / "main.jl").write_text(BLINDED + OVER_BUDGET)
    output = space.julia(julia, "main.jl").stdout
    assert "has 500 allocations in the heap julia, and alloctrace has 0" in output
    assert output.endswith("refused\n")
    (gap,) = space.report("--phase", "program")["gaps"]
    theirs, ours = (int(n.replace(",", "")) for n in re.findall(r"has ([\d,]+)", gap["text"]))
    assert (gap["kind"], theirs - ours) == ("audit", 1000)


BESIDE_A_THREAD = """const ASKED = Threads.Atomic{Int}(0)
function serve()
    while ASKED[] >= 0
        ASKED[] == 1 && (SINK[] = Ref(1); ASKED[] = 0)
        GC.safepoint()
    end
end
function ask(has_company)
    ASKED[] = has_company
    while ASKED[] == 1; GC.safepoint(); end
end
work(flag, n, has_company) = (ask(has_company); unseen(flag, n))
server = Threads.@spawn serve()
ask(true)
for (n, has_company) in ((1, false), (1, true), (99, true))
    println(length(AllocTrace.gaps(AllocTrace.@measured work(flag, n, has_company))))
end
ASKED[] = -1
"""


@pytest.mark.slow_on_older_julias
def test_audit_allows_one_allocation_only_to_a_thread_at_work(space, julia):
    """To the audit, one unseen allocation is like one whose event comes just after the end."""
    (space.folder / "main.jl").write_text(BLINDED + BESIDE_A_THREAD)
    assert space.julia(julia, "-t2", "main.jl").stdout.split() == ["1", "0", "1"]
