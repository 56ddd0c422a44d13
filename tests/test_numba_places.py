"""Numba's code has the same names in each run, and a parallel loop has its own line."""

import re

import pytest
from harness import PYTHON, Workspace

SCRIPT = "numba_names.py"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("numba"))
    space.python(SCRIPT, env={"ALLOCTRACE_OUTPUT": "old.trace"})
    space.python(SCRIPT)
    return space


def test_parallel_loop_is_on_its_own_line(traced):
    (listing,) = traced.json("source", "t.trace", PYTHON / SCRIPT, "--heap", "nrt")["listings"]
    counts = {line["text"].split("# ")[-1]: line["allocations"] for line in listing["lines"]}
    assert (counts["before the loop"], counts["the loop"]) == (1, 50)


def test_two_runs_do_not_differ(traced):
    names = [row["frames"][0]["function"] for row in traced.report("--heap", "nrt")["rows"]]
    assert any("Body.step(" in name for name in names)
    assert not re.search("[0-9a-f]{8}", str(names))
    for keys in ("line", "function", "stack", "type"):
        text = traced.cli("diff", "old.trace", "t.trace", "--heap", "nrt", "--by", keys).stdout
        assert not re.search(r" (came|went|grew|shrank) ", text), text
