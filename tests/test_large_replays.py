"""A trace that is large enough for a second core and for the compact table of blocks."""

import json
import os
import subprocess
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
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


def test_one_core_and_all_give_the_same_exact_figures(tmp_path):
    def run(*command):
        variables = {**os.environ, "ALLOCTRACE_CACHE": "0"}
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    (tmp_path / "many.c").write_text(PROGRAM)
    run("cc", "-g", "many.c", "-o", "many")
    run(BUILD / "alloctrace", "record", "-o", "many.trace", "--", "./many")
    report = [BUILD / "alloctrace", "report", "many.trace", "--json"]
    on_all = run(*report)
    assert on_all == run("taskset", "-c", str(min(os.sched_getaffinity(0))), *report)
    totals = json.loads(on_all)["totals"]
    assert (totals["allocations"], totals["frees"]) == (600_000, 300_000)
    assert totals["peak_bytes"] == 600 * 70_000 + 599_400 * 24
    assert totals["leaked_bytes"] == 600 * 70_000 + 299_400 * 24
