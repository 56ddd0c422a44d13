"""Python's frames, in each kind of build. The expected stacks are Python's own."""

import json
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest
from harness import CONDA_PYTHONS, PYTHON, line_of

FREE_THREADED = ["freethreading-3.13", "freethreading-3.14"]
BUILDS = ["system", "3.9", "3.10", "3.12", "3.13", "3.14", "3.15", *FREE_THREADED]


def find_python(build):
    if build == "system":
        return sys.executable
    found = [path for path in CONDA_PYTHONS if f"/python-{build}/" in path]
    if not found:
        pytest.skip(f"No Python {build}. Install micromamba; then run scripts/test.")
    return found[0]


@pytest.fixture
def python(request):
    return find_python(request.param)


def on(*builds):
    return pytest.mark.parametrize("python", builds, indirect=True)


def python_frames(row):
    return [[f["function"], f["file"], f["line"]] for f in row["frames"] if not f["module"]]


def rows_at(space, script, marker, *options):
    place = (str(PYTHON / script), line_of(PYTHON / script, marker))
    rows = space.report("--phase", "program", *options)["rows"]
    return [row for row in rows if (row["frames"][0]["file"], row["frames"][0]["line"]) == place]


def check_stacks(space, python, env=None):
    """Returns the report."""
    expected = json.loads(space.trace(python, PYTHON / "frames.py", env=env).stdout)
    expected |= json.loads((space.folder / "child.json").read_text())
    focus = ("--focus", "^allocate$")
    report = space.report("--by", "stack,size", "--children", "--phase", "program", *focus)
    rows = report["rows"]
    assert len(expected) == 58
    for size, stack in expected.items():
        assert stack in [python_frames(row) for row in rows if row["size"] == int(size)], size

    # The interpreter's C is gone, and other C stands between the Python frames that it was between.
    (sorting,) = (row["frames"] for row in rows if row["size"] == 70005)
    names = [frame["function"] or "" for frame in sorting]
    (qsort,) = (i for i, name in enumerate(names) if name.startswith("qsort"))
    assert names.index("allocate") + 1 == names.index("compare") < qsort < names.index("<module>")
    assert not any(re.search(r"/(lib)?python[\d.t]*(\.so.*)?$", f["module"] or "") for f in sorting)
    return report


@on(*BUILDS)
def test_stacks_equal_pythons_own(space, python):
    report = check_stacks(space, python)
    assert not re.search("JIT|untested|no Python lines", " ".join(report["notes"]))
    assert not report["gaps"]


@on("3.9")
def test_stacks_of_a_stripped_build(analyzed, python):
    analyzed.run("strip", "-o", "python3", python)
    check_stacks(analyzed, "./python3", {"PYTHONHOME": str(Path(python).parents[1])})


def test_the_interpreters_frames_are_shown_on_request(space):
    space.python("objects.py")
    (row,) = (
        r
        for r in space.report("--by", "stack,size", "--all-frames")["rows"]
        if r["size"] == 3_000_002
    )
    names = [frame["function"] for frame in row["frames"]]
    assert names[names.index("<module>") + 1 :].count("PyEval_EvalCode") == 1


@on("3.9", "system", "3.15")
def test_imports_of_installed_modules_are_start_up(space, python):
    (space.folder / "site-packages").mkdir()
    shutil.copy(PYTHON / "imported.py", space.folder / "site-packages")
    script = shutil.copy(PYTHON / "objects.py", space.folder)
    space.trace(python, "-B", script, env={"PYTHONPATH": str(space.folder / "site-packages")})
    header = 32 if "3.15" in python else 0  # From 3.15 on, a bytearray keeps its data in a bytes.
    for phase, size in (("startup", 3_000_001 + header), ("program", 3_000_002 + header)):
        rows = space.report("--by", "size", "--phase", phase)["rows"]
        assert [row["size"] for row in rows if row["size"] // 100 == 30_000] == [size]


@on("3.9", "3.15")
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
        assert "are not counted" in notes and "--objects" in notes


def as_later_version(space, python, damage=None):
    """Copies the Python, and makes the table of offsets that it publishes say 3.40."""
    image = bytearray(Path(python).read_bytes())
    (head,) = re.finditer(rb"xdebugpy..\x0f\x03\0{12}", image, re.S)
    image[head.start() + 10] = 40
    if damage:
        at = image.index(damage, head.end(), head.end() + 2000)
        image[at : at + len(damage)] = bytes(len(damage))
    (space.folder / "python3").write_bytes(image)
    (space.folder / "python3").chmod(0o755)
    return {"PYTHONHOME": str(Path(python).parents[1])}


@on("3.15")
def test_a_later_version_is_traced_and_called_untested(space, python):
    report = check_stacks(space, "./python3", as_later_version(space, python))
    assert any("Python 3.40 is untested" in note for note in report["notes"])


@on("3.15")
def test_offsets_that_do_not_fit_leave_native_frames_and_a_gap(space, python):
    names_of_code = struct.pack("3Q", 112, 120, 128)
    env = as_later_version(space, python, damage=names_of_code)
    script = "print(len(bytes(3_000_000)))"
    assert space.trace("./python3", "-c", script, env=env).stdout == "3000000\n"
    report = space.report("--by", "stack,size")
    (row,) = (row for row in report["rows"] if row["size"] == sys.getsizeof(b"") + 3_000_000)
    assert "_PyEval_EvalFrameDefault" in [frame["function"] for frame in row["frames"]]
    assert not python_frames(row)
    assert any("no Python lines" in gap["text"] for gap in report["gaps"])


@pytest.mark.parametrize(
    ("python", "options", "guards"),
    [(FREE_THREADED[0], [], 0), (FREE_THREADED[1], [], 0), (FREE_THREADED[1], ["-Xdev"], 24)],
    indirect=["python"],
)
def test_free_threaded_objects_count_once_with_their_frees(space, python, options, guards):
    script = PYTHON / "free_threads.py"
    line, count, size = json.loads(space.run(python, script, "tracemalloc").stdout)
    assert (line, count) == (line_of(script, "# large"), 2000)
    space.trace(python, *options, script)
    report = space.report("--by", "line,size", "--focus", "^work$")
    assert not report["gaps"]

    def totals(marker, least):
        rows = [
            row
            for row in report["rows"]
            if row["frames"][0]["line"] == line_of(script, marker) and row["size"] >= least
        ]
        keys = ("allocations", "bytes", "leaked_bytes", "kept_bytes")
        return [sum(row.get(key, 0) for row in rows) for key in keys]

    size += count * guards
    assert totals("# large", 5000) == [count, size, 0, 0]
    assert totals("# small", 100) == [count, size - count * 4900, 0, 0]
    grown, _, *live = totals("# grown", 30_000)
    assert (grown, live) == (count, [0, 0])
    assert "allocator linked" not in space.cli("doctor", python).stdout


RESTARTING_HOST = """#include <dlfcn.h>
int main(int count, char **arguments) {
    void *python = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    for (int i = 2; i < count; i++) {
        ((void (*)(void))dlsym(python, "Py_Initialize"))();
        ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(arguments[i]);
        ((void (*)(void))dlsym(python, "Py_Finalize"))();
    }
}
"""


@on(FREE_THREADED[1])
def test_a_free_threaded_python_that_is_embedded_and_started_twice(space, python):
    (space.folder / "host.c").write_text(RESTARTING_HOST)
    library = Path(python).parents[1] / "lib/libpython3.14t.so"
    scripts = ["bytearray(5_000_000)", "\nbytearray(7_000_000)"]
    space.trace(space.build(space.folder / "host.c"), library, *scripts)
    rows = space.report("--by", "line,size")["rows"]
    large = [(r["frames"][0]["line"], r["size"], r["allocations"]) for r in rows if r["size"] > 4e6]
    assert sorted(large) == [(1, 5_000_001, 1), (2, 7_000_001, 1)]


@on("3.9")
def test_the_module_runs_on_the_oldest_version(space, python):
    (space.folder / "measured.py").write_text(
        "import alloctrace\n"
        "class Maker:\n"
        "    def make(self):\n"
        "        return bytes(9000)\n"
        "with alloctrace.trace(show=False) as result:\n"
        "    Maker().make()\n"
        "result.source(Maker.make)\n"
    )
    env = {"ALLOCTRACE_PYTHON": python, "PYTHONDONTWRITEBYTECODE": "1"}
    output = space.cli("python", "measured.py", env=env).stdout
    assert re.search(r"1 +8.8 KiB +4 +return bytes", output)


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
