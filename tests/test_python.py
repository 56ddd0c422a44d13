"""Python's frames, in each kind of build. The expected stacks are Python's own."""

import json
import re
import shutil
import sys

import pytest
from harness import CONDA_PYTHONS, PYTHON, line_of

KNOWN = ["/usr/bin/python3", sys.executable, *(p for p in CONDA_PYTHONS if "python-3.10" not in p)]


@pytest.fixture(
    params=KNOWN + [None] * (not CONDA_PYTHONS), ids=lambda path: str(path).split("/")[-3:][0]
)
def python(request):
    if not request.param:
        pytest.skip("No other Pythons. Install micromamba; then run scripts/test.")
    return request.param


def python_frames(row):
    return [[f["function"], f["file"], f["line"]] for f in row["frames"] if not f["module"]]


def rows_at(space, script, marker, *options):
    place = (str(PYTHON / script), line_of(PYTHON / script, marker))
    rows = space.report("--phase", "program", *options)["rows"]
    return [row for row in rows if (row["frames"][0]["file"], row["frames"][0]["line"]) == place]


def test_stacks_equal_pythons_own(analyzed, python):
    expected = json.loads(analyzed.trace(python, PYTHON / "frames.py").stdout)
    expected |= json.loads((analyzed.folder / "child.json").read_text())
    rows = analyzed.report("--by", "stack,size", "--children", "--phase", "program")["rows"]
    assert len(expected) == 58
    for size, stack in expected.items():
        assert stack in [python_frames(row) for row in rows if row["size"] == int(size)], size

    # The interpreter's C is gone, and other C stands between the Python frames that it was between.
    (sorting,) = (row["frames"] for row in rows if row["size"] == 70005)
    names = [frame["function"] or "" for frame in sorting]
    (qsort,) = (i for i, name in enumerate(names) if name.startswith("qsort"))
    assert names.index("allocate") + 1 == names.index("compare") < qsort < names.index("<module>")
    assert not any(re.search(r"/(lib)?python[\d.]*(\.so.*)?$", f["module"] or "") for f in sorting)


def test_the_interpreters_frames_are_shown_on_request(space):
    space.python("objects.py")
    (row,) = (
        r
        for r in space.report("--by", "stack,size", "--all-frames")["rows"]
        if r["size"] == 3_000_002
    )
    names = [frame["function"] for frame in row["frames"]]
    assert names[names.index("<module>") + 1 :].count("PyEval_EvalCode") == 1


def test_imports_of_installed_modules_are_start_up(space, python):
    (space.folder / "site-packages").mkdir()
    shutil.copy(PYTHON / "imported.py", space.folder / "site-packages")
    script = shutil.copy(PYTHON / "objects.py", space.folder)
    space.trace(python, "-B", script, env={"PYTHONPATH": str(space.folder / "site-packages")})
    for phase, size in (("startup", 3_000_001), ("program", 3_000_002)):
        rows = space.report("--by", "size", "--phase", phase)["rows"]
        assert [row["size"] for row in rows if row["size"] // 10 == 300_000] == [size]


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_small_objects(space, python, allocator):
    space.trace(python, "-B", PYTHON / "objects.py", env={"PYTHONMALLOC": allocator})
    rows = rows_at(space, "objects.py", "a million tuples")
    count = sum(row["allocations"] for row in rows)
    notes = " ".join(space.report()["notes"])
    assert sum(row["leaked_bytes"] for row in rows) == 0
    if allocator == "malloc":
        # A tuple and an int each; less a free list, and more for each run of the cycle collector.
        assert count == pytest.approx(2_000_000, rel=0.002)
        assert "small objects are counted" in notes
    else:
        assert 0 < count < 1000
        assert "are not counted" in notes and "PYTHONMALLOC=malloc" in notes


def test_an_unknown_version_has_native_frames_and_says_so(space):
    old = [path for path in CONDA_PYTHONS if "python-3.10" in path]
    if not old:
        pytest.skip("No Python 3.10. Install micromamba; then run scripts/test.")
    space.trace(old[0], "-B", PYTHON / "objects.py")
    report = space.report("--by", "stack,size")
    (row,) = (row for row in report["rows"] if row["size"] == 3_000_002)
    assert "_PyEval_EvalFrameDefault" in [frame["function"] for frame in row["frames"]]
    assert not python_frames(row)
    assert any("no Python lines" in note and "3.11" in note for note in report["notes"])


def test_arrays_are_charged_to_their_lines_in_greenlets_too(space):
    space.python("arrays.py")
    for marker, size, count in (
        ("a sum", 4000, 40),
        ("# zeros", 24000, 1),
        ("the first greenlet", 8000, 30),
        ("the second greenlet", 16000, 30),
    ):
        rows = rows_at(space, "arrays.py", marker, "--by", "line,size")
        assert [(r["allocations"], r["leaked_bytes"]) for r in rows if r["size"] == size] == [
            (count, 0)
        ]
    assert "a + a" in space.cli("source", "t.trace", "arithmetic").stdout
