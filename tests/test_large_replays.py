"""A trace that is large enough for a second core and for the compact table of blocks."""

import json
import os

PROGRAM = r"""
#include <stdlib.h>
void *volatile blocks[600000];
int main(void) {
    for (int i = 0; i < 600000; i++)
        blocks[i] = malloc(i % 1000 ? 24 : 70000);
    for (int i = 1; i < 600000; i += 2)
        free(blocks[i]);
}
"""


def test_one_core_and_all_give_the_same_exact_figures(space):
    (space.folder / "many.c").write_text(PROGRAM)
    space.trace(space.build(space.folder / "many.c"))
    report = "report", "t.trace", "--json"
    on_all = space.cli(*report).stdout
    one_core = "taskset", "-c", min(os.sched_getaffinity(0))
    assert on_all == space.run(*one_core, space.analyzer, *report).stdout
    totals = json.loads(on_all)["totals"]
    assert (totals["allocations"], totals["frees"]) == (600_000, 300_000)
    assert totals["peak_bytes"] == 600 * 70_000 + 599_400 * 24
    assert totals["leaked_bytes"] == 600 * 70_000 + 299_400 * 24
