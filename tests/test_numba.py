"""Numba, against its own statistics."""

import collections
import re
import shutil

import pytest
from harness import BUILD, PYTHON, Workspace, answers, functions, line_of

MORE = PYTHON / "numba_more.py"


def counted(space, *options):
    """The rows of the nrt heap that Numba's counter includes."""
    rows = space.report("--heap", "nrt", "--by", "stack,type", *options)["rows"]
    return [row for row in rows if row["type"] != "reallocation"]


def own_frames(row, script):
    return [frame for frame in row["frames"] if frame["file"] == str(script)]


def by_outermost_kernel(rows, script):
    totals = collections.Counter()
    for row in rows:
        kernel = [frame for frame in own_frames(row, script) if frame["module"]][-1]
        totals[re.match(r"__main__\.(\w+)\(", kernel["function"])[1]] += row["allocations"]
    return {name: (count,) for name, count in totals.items()}


def test_the_shared_cases(sanitized):
    script = PYTHON / "numba_cases.py"
    expected = answers(sanitized.python(script).stdout)
    assert len(expected) == 4
    assert by_outermost_kernel(counted(sanitized), script) == expected

    (row,) = sanitized.report("--heap", "nrt", "--focus", "make_row")["rows"]
    assert (row["allocations"], row["bytes"]) == (20, 20 * 100 * 8)
    assert row["frames"][0]["function"] == "__main__.make_row(int64)"
    assert row["frames"][0]["line"] == line_of(script, "np.ones(length)")

    (hidden,) = sanitized.json("hidden", "t.trace", "temporaries")["functions"]
    assert hidden["function"] == "__main__.temporaries(array(float64, 1d, C))"
    assert hidden["direct"]["allocations"] == 50 + 1
    (call,) = hidden["calls"]
    assert (call["line"], call["allocations"]) == (line_of(script, "np.sort"), 250)

    kernel, wrapper = sanitized.json("ir", "t.trace", "temporaries")["functions"]
    measured = [
        (i["class"], i["allocations"], i["line"], i["match"])
        for i in kernel["instructions"]
        if i["class"] != "stack"
    ]
    assert measured == [
        ("heap", 50, line_of(script, "x * 2.0"), "exact"),
        ("hidden", 250, line_of(script, "np.sort"), "exact"),
    ]
    assert wrapper["allocations"] == 1
    assert "NRT_decref" in sanitized.cli("ir", "t.trace", "temporaries", "--full").stdout
    assert re.search(
        r" 50 .* scaled = x \* 2\.0", sanitized.cli("source", "t.trace", "temporaries").stdout
    )

    rows = sanitized.json("align", "t.trace", "--focus", "make_row")["rows"]
    assert [(r["requested"], r["received"] >= 32, r["padding_bytes"]) for r in rows] == [
        (32, True, 20 * 64)
    ]


@pytest.mark.parametrize("layer", ["omp", pytest.param("workqueue", marks=pytest.mark.slow)])
def test_more_cases(space, layer):
    result = space.python(MORE, env={"NUMBA_THREADING_LAYER": layer, "ALLOCTRACE_QUIET": "1"})
    assert result.stderr == ""
    expected = answers(result.stdout)
    (live,) = expected.pop("live")
    assert len(expected) == 22
    rows = counted(space)
    assert by_outermost_kernel(rows, MORE) == expected

    lines = MORE.read_text().splitlines()
    marked = {
        i: int(found[1])
        for i, line in enumerate(lines, 1)
        if (found := re.search(r"# nrt (\d+)", line))
    }
    found = collections.Counter()
    for row in rows:
        innermost = own_frames(row, MORE)[0]
        if row["cause"] == "unboxing an array argument":
            assert re.match("@|def ", lines[innermost["line"] - 1])
        else:
            found[innermost["line"]] += row["allocations"]
        assert line_of(MORE, "the launching line") in [f["line"] for f in own_frames(row, MORE)]
        assert not re.search(
            r"(?<!numba\.)cpython|cfunc|ufunc__|parfor|_ZN", " ".join(filter(None, functions(row)))
        )
    assert found == marked
    assert any("[task]" in functions(row) for row in rows)

    # What the counter leaves out is shown too.
    others = space.report("--by", "line,type", "--phase", "program")["rows"]
    kinds = {
        (lines[r["frames"][0]["line"] - 1].partition("# ")[2], r["heap"], r["type"])
        for r in others
        if r["frames"][0]["file"] == str(MORE)
    }
    assert {("storage", "malloc", None), ("reallocates", "nrt", "reallocation")} <= kinds

    totals = space.totals("--heap", "nrt")
    assert totals["allocations"] - totals["frees"] == live
    assert space.under("__main__.leaky", "--heap", "nrt")["leaked_bytes"] == 8 << 17
    assert totals["peak_bytes"] >= 2 * (8 << 18)
    assert space.under("__main__.peaky", "--heap", "nrt")["peak_bytes"] == 2 * (8 << 18) + 48

    stacks = space.report("--by", "stack,size", "--phase", "program")["rows"]
    (row,) = (r for r in stacks if r["size"] == 12346)
    names = [frame["function"].partition("(")[0] for frame in own_frames(row, MORE)]
    assert names[0] == "python_helper" and names[-4:] == [
        "__main__.calls_python",
        "<lambda>",
        "measure",
        "<module>",
    ]

    (kernel, _) = space.json("ir", "t.trace", "two_on_a_line")["functions"]
    heap = [
        (i["allocations"], i["bytes"], i["match"])
        for i in kernel["instructions"]
        if i["class"] == "heap"
    ]
    assert heap == [(1, 7 * 8, "exact"), (1, 9 * 8, "exact")]


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.nb?")}


def test_the_users_cache_is_left_alone(space):
    script = shutil.copy(PYTHON / "numba_code.py", space.folder)
    assert space.python(script, traced=False).stdout == "hits 0\n"
    before = snapshot(space.folder / "__pycache__")
    assert before
    for hits in (0, 1):
        assert space.python(script).stdout == f"hits {hits}\n"
        rows = space.report("--heap", "nrt", "--focus", "impl_np_sort")["rows"]
        assert [row["frames"][0]["line"] for row in rows] == [line_of(script, "seven times")]
        kernel = space.json("ir", "t.trace", "cached")["functions"][0]
        assert not kernel["unmatched"] and kernel["allocations"] >= 14
    assert snapshot(space.folder / "__pycache__") == before
    assert space.python(script, traced=False).stdout == "hits 1\n"


def test_lines_change_no_machine_code(tmp_path):
    outputs = []
    for traced in (False, True):
        space = Workspace(tmp_path / str(traced))
        space.folder.mkdir()
        result = space.python(
            shutil.copy(PYTHON / "numba_code.py", space.folder), "code", traced=traced
        )
        assert "Warning" not in result.stderr
        outputs.append(result.stdout.splitlines())
    assert len(outputs[0]) > 10
    assert outputs[0] == outputs[1]


def test_an_unknown_numba_gives_names_and_says_so(tmp_path):
    space = Workspace(tmp_path, BUILD / "sanitized")
    script = shutil.copy(PYTHON / "numba_code.py", space.folder)
    space.python(script, "unknown")
    report = space.report("--heap", "nrt")
    assert any("names but no lines" in note for note in report["notes"])
    kernel, caller = report["rows"][0]["frames"]
    assert (kernel["function"], kernel["line"]) == ("__main__.cached(array(float64, 1d, C))", None)
    assert caller["function"] == "<module>"


def test_names(analyzed):
    names = dict(
        [
            (
                "_ZN8__main__6run_cgB2v1B12c8tJTIeAA_3dE5ArrayIdLi2E1C7mutable7alignedEx",
                "__main__.run_cg(array(float64, 2d, C), int64)",
            ),
            (
                "_ZN8__main__10run_cg$241E5ArrayIfLi1E1A8readonly7alignedEd",
                "__main__.run_cg(readonly array(float32, 1d, A), float64)",
            ),
            (
                "_ZN6solver5outer12$3clocals$3e10inner$2412E8UniTupleIxLi2EE",
                "solver.outer.<locals>.inner(UniTuple(int64, 2))",
            ),
            ("_ZN3pkg5outer12_3clocals_3e7conv_2dB3v12Eb", "pkg.outer.<locals>.conv_2d(bool)"),
            ("_ZN3mod16_ce_bb_my_df_addB2v3E", "mod.λ_my_df_add()"),
            ("_ZN3mod1fB2v3E99short", "mod.f(...)"),
            ("_ZN3cxx4nameB5cxx11Ev", "cxx::name[abi:cxx11]()"),
        ]
    )
    text = "".join(f'define void @"{symbol}"() {{\n  ret void\n}}\n' for symbol in names)
    (analyzed.folder / "names.ll").write_text(text)
    assert [f["function"] for f in analyzed.json("ir", "names.ll")["functions"]] == list(
        names.values()
    )
