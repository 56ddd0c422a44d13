"""TVM, against its kernels' lowered TIR."""

import collections
import json

from harness import PYTHON, functions, line_of

SCRIPT = PYTHON / "tvm_kernels.py"


def test_kernels(sanitized):
    output = sanitized.python(SCRIPT).stdout
    expected = json.loads(output)
    assert expected["staged"] and len(expected["spread"]) == 50
    report = sanitized.report("--heap", "tvm", "--by", "line,size,type", "--phase", "program")
    rows = report["rows"]
    assert not any("hooked" in note for note in report["notes"])
    for name in ("staged", "spread"):
        for marker, calls in (("just in time", 3), ("from a library", 1)):
            found = {
                row["size"]: row["allocations"]
                for row in rows
                if functions(row)[0] == name and row["frames"][1]["line"] == line_of(SCRIPT, marker)
            }
            assert found == collections.Counter(expected[name] * calls)
    assert sorted(r["size"] for r in rows if functions(r)[0] == "twin") == [
        4 * (1000 + i) for i in range(1, 7)
    ]
    for marker in ("the input", "the output"):
        (row,) = (row for row in rows if row["frames"][0]["line"] == line_of(SCRIPT, marker))
        assert (row["type"], row["allocations"], row["bytes"]) == ("tensor", 1, 4096)
    assert report["totals"]["leaked_bytes"] == 0
    # The pool's own blocks would be here, and the tensors a second time.
    in_malloc = sanitized.report("--heap", "malloc", "--by", "stack,size", "--focus", "^staged$")[
        "rows"
    ]
    assert not in_malloc

    for kernel in sanitized.json("ir", "t.trace", "staged")["functions"]:
        classes = collections.defaultdict(list)
        for instruction in kernel["instructions"]:
            classes[instruction["class"]].append(instruction)
        assert [(i["size"], i["align"]) for i in classes["stack"]] == [(400, 16)]
        sizes = [i["bytes"] // i["allocations"] for i in classes["heap"] if i["match"] == "exact"]
        assert sizes == expected["staged"]
        assert [(a["name"], a["position"], a["assumed"]) for a in kernel["arguments"]] == [
            ("A", 0, 32),
            ("C", 1, 16),
        ]
    body = sanitized.json("ir", "t.trace", "spread")["functions"][0]
    assert body["function"] == "spread, a parallel loop"
    assert [i["allocations"] for i in body["instructions"] if i["class"] == "heap"] == [200]

    # Each of the twins has its own IR.
    twins = sanitized.json("ir", "t.trace", "twin")["functions"]
    found = {(t["bytes"], t["arguments"][0]["assumed"], t["warning"]) for t in twins}
    assert found == {(4 * (1000 + i), 1 << i, None) for i in range(1, 7)}

    rows = sanitized.json("align", "t.trace", "--heap", "tvm")["rows"]
    (row,) = (row for row in rows if row["frames"][0]["line"] == line_of(SCRIPT, "the input"))
    assert (row["requested"], row["assumed"], row["received"] >= 64) == (64, 64, True)


def test_the_gemm_example_reports_what_the_buffers_got(space):
    output = space.python(
        PYTHON.parent.parent / "examples/gemm_alignment.py", "--repeats", "1"
    ).stdout
    lines = [line.split() for line in output.splitlines()[1:]]
    assert [int(line[0]) for line in lines] == [8, 16, 32, 64, 128, 256]
    rows = space.json(
        "align", "t.trace", "--heap", "tvm", "--by", "stack", "--focus", "make_tensors"
    )["rows"]
    assert {row["requested"] for row in rows} == {64}
    assert min(row["received"] for row in rows) == min(
        int(got) for line in lines for got in line[1:4]
    )
    assert max(row["assumed"] or 0 for row in rows) == 256
