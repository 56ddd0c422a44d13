"""What a library's worker threads allocate is charged to the line that set them working."""

import sys

import pytest
from harness import Workspace, line_of


def install(space, source, *flags):
    """Builds a library with no debug data, in a folder whose code is not the user's own."""
    (space.folder / "site-packages").mkdir()
    return space.library(source, "site-packages/libpool.so", "-g0", "-O1", *flags)


def rows_by_size(space, *options):
    rows = space.report("--by", "line,size", *options)["rows"]
    large = [row for row in rows if row["size"] > 1000000]
    assert len({row["size"] for row in large}) == len(large), large
    return {row["size"] - 1000000: row for row in large}


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("pool"))
    space.trace(space.build("pool_caller.cpp", install(space, "pool.cpp")))
    return space


@pytest.mark.parametrize(
    ("size", "marker"),
    [
        (1, "// first"),
        (2, "// second"),
        (3, "in a region"),
        (4, "queued first"),
        (5, "queued second"),
        (9, "alone again"),
    ],
)
def test_work_is_charged_to_its_line(pooled, size, marker):
    row = rows_by_size(pooled)[size]
    assert row["frames"][0]["line"] == line_of("pool_caller.cpp", marker)
    assert row["inferred"]["bytes"] == row["bytes"] == (1000000 + size) * row["allocations"]
    assert row["path"][-1]["function"] == "[worker, inferred]"


def test_background_work_and_rival_callers_get_no_line(pooled):
    rows = rows_by_size(pooled)
    for size in (6, 7, 8):
        assert rows[size]["frames"][0]["module"].endswith("libpool.so")
        assert "inferred" not in rows[size]
    assert any("2 allocations (1.9 MiB) while" in note for note in pooled.report()["notes"])


def test_inference_can_be_turned_off(pooled):
    rows = rows_by_size(pooled, "--no-inference").values()
    assert all(row["frames"][0]["module"].endswith("libpool.so") for row in rows)
    assert pooled.totals("--no-inference") == pooled.totals()


def test_threads_and_regions(pooled):
    rows = pooled.report("--by", "thread,size")["rows"]
    assert {row["thread_name"] for row in rows if row["size"] == 1000002} == {"pool"}
    assert pooled.totals("--region", "step")["bytes"] == 3 * 1000003
    assert pooled.totals("--region", "step@2")["bytes"] == 1000003
    assert pooled.report()["regions"] == [{"name": "step", "entries": 3}]


def test_text_and_page_say_what_is_inferred(pooled):
    assert "(2.9 MiB inferred)" in pooled.cli("report", "t.trace", "--metric", "bytes").stdout
    pooled.cli("html", "t.trace", "-o", "page.html")
    assert "[worker, inferred]" in (pooled.folder / "page.html").read_text()


def test_python_caller(space):
    library = install(space, "pool.cpp")
    (space.folder / "main.py").write_text(
        f"import ctypes\nrun = ctypes.CDLL({str(library)!r})._Z8pool_runm\n"
        "run(1000001)\nrun(1000002)\n"
    )
    space.trace(sys.executable, "main.py")
    lines = {size: row["frames"][0]["line"] for size, row in rows_by_size(space).items()}
    assert lines == {1: 3, 2: 4}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_is_proved(space, compiler):
    (space.folder / "site-packages").mkdir()
    flags = ("-shared", "-fPIC", "-g0", "-fopenmp")
    library = space.build(
        "openmp_library.c", *flags, name="site-packages/libspread.so", compiler=compiler
    )
    space.trace(space.build("openmp_caller.c", library))
    rows = rows_by_size(space, "--no-inference")
    for size, marker in enumerate(["first", "second", "third"], 1):
        assert rows[size]["frames"][0]["line"] == line_of("openmp_caller.c", marker)
        assert rows[size]["allocations"] == 64
        assert "inferred" not in rows[size]
