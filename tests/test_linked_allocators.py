"""Allocators inside a program or a library are counted, once, each as a heap."""

import json

import pytest
from harness import PROGRAMS, ROOT
from test_private_allocators import gaps, jemalloc  # noqa: F401

ARROW = """
import json, os, pyarrow as pa
kept = []
pools = {"mimalloc": pa.mimalloc_memory_pool(), "jemalloc": pa.jemalloc_memory_pool()}
for pool in pools.values():
    buffers = [pa.allocate_buffer(size << 12, pool, resizable=True) for size in range(1, 90)]
    buffers[0].resize(3 << 20)
    kept.append(buffers[:40])
    del buffers
accounts = {name: [pool.bytes_allocated(), pool.max_memory()] for name, pool in pools.items()}
print(json.dumps(accounts), flush=True)
os._exit(0)
"""

DUCKDB = """
import os, duckdb
db = duckdb.connect()
db.execute("create table t as select hash(range) a from range(8000000)")
print(db.execute("select sum(memory_usage_bytes) from duckdb_memory()").fetchone()[0], flush=True)
os._exit(0)
"""

POOL = """
#include <alloctrace/alloctrace.h>
#include <stdlib.h>
int main(void) {
    char *chunk = malloc(1000000);
    for (int i = 0; i < 600; i++)
        alloctrace_pool_allocate("pool", chunk + 1000 * i, 1000);
    for (int i = 0; i < 100; i++)
        alloctrace_pool_free("pool", chunk + 1000 * i);
}
"""


def test_jemalloc_with_threads_and_fork(analyzed, jemalloc):  # noqa: F811
    program = analyzed.build("linked_allocator.c", *jemalloc)
    output = analyzed.trace(program).stdout
    assert output == analyzed.run(program).stdout
    analyzed.check_answers(output, "--heap", "jemalloc")
    assert not gaps(analyzed)
    assert "linked into it" not in analyzed.cli("doctor", program, status=None).stdout


def test_a_static_jemalloc_that_is_the_programs_malloc(space):
    output = space.trace(space.build("counts.c", "-l:libjemalloc_pic.a", "-lm")).stdout
    space.check_answers(output, "--heap", "malloc")
    assert not gaps(space)


@pytest.mark.parametrize(("kind", "heap"), [("forwards", "malloc"), ("carves", "rust")])
def test_rusts_global_allocator(space, kind, heap):
    space.run("rustc", "-g", "--cfg", kind, PROGRAMS / "global_allocator.rs", "-o", "program")
    space.trace("./program")
    for options in ([], ["--heap", heap]):
        held = space.totals("--focus", "hold", *options)
        assert (held["allocations"], held["leaked_bytes"]) == (1000, 4000000)
    assert space.totals()["peak_bytes"] <= space.totals("--heap", "malloc")["peak_bytes"]


def test_a_block_inside_another_counts_once(analyzed):
    (analyzed.folder / "pool.c").write_text(POOL)
    include = f"-I{ROOT}/preload/include"
    analyzed.trace(analyzed.build(analyzed.folder / "pool.c", include))

    def figures(*options):
        totals = analyzed.totals(*options)
        return totals["bytes"], totals["peak_bytes"], totals["leaked_bytes"]

    assert figures() == figures("--heap", "malloc") == (1000000, 1000000, 1000000)
    assert figures("--heap", "pool") == (600000, 600000, 500000)
    rows = analyzed.report()["rows"]
    assert {row["heap"]: row["peak_bytes"] for row in rows} == {"pool": 600000, "malloc": 400000}


def test_arrows_pools_agree_with_their_own_accounts(space):
    (space.folder / "main.py").write_text(ARROW)
    accounts = json.loads(space.python(space.folder / "main.py").stdout)
    for heap, (live, peak) in accounts.items():
        totals = space.totals("--heap", heap)
        assert totals["leaked_bytes"] == pytest.approx(live, rel=0.02)
        assert totals["peak_bytes"] == pytest.approx(peak, rel=0.02)
    assert len(accounts) == 2 and not gaps(space)


def test_duckdb(space):
    (space.folder / "main.py").write_text(DUCKDB)
    own = int(space.python(space.folder / "main.py").stdout)
    assert space.totals("--heap", "jemalloc")["leaked_bytes"] == pytest.approx(own, rel=0.02)
    assert not gaps(space)
