"""Bundles, and traces that are read far from their sources."""

import gzip
import os
import shutil

import pytest
from harness import PROGRAMS, ROOT, functions, line_of

QUERIES = [
    "report",
    "report --by stack --all-frames --heap all --phase all",
    "report --children --by process,line",
    "tree --bottom-up",
    "source make_row",
    "source hidden.c",
    "hidden frame",
    "hidden no_such_function",
    "ir frame",
    "align",
    "compile-time",
]


def build_apart(space):
    (space.folder / "src").mkdir()
    source = shutil.copy(PROGRAMS / "hidden.c", space.folder / "src")
    return space.build(source, "-fembed-bitcode", compiler="clang", name="src/hidden")


def outputs(space):
    results = (
        space.cli(command, "t.trace", *rest, *form, status=None)
        for command, *rest in map(str.split, QUERIES)
        for form in ([], ["--json"])
    )
    return [(result.returncode, result.stdout, result.stderr) for result in results]


def test_bundle_reads_the_same_with_nothing_else(analyzed):
    program = build_apart(analyzed)
    analyzed.trace("sh", "-c", f"/bin/true; exec {program}")
    before = outputs(analyzed)
    assert sum(status == 0 for status, _, _ in before) == len(before) - 2
    analyzed.cli("pack", "t.trace", "-o", "b.pack")
    shutil.rmtree(analyzed.folder / "src")
    (child,) = analyzed.folder.glob("t.trace.*")
    child.unlink()
    (analyzed.folder / "b.pack").replace(analyzed.folder / "t.trace")
    same = [(status, text.replace(child.name, "t.trace"), error) for status, text, error in before]
    assert outputs(analyzed) == same


def test_bad_bundles(analyzed):
    analyzed.trace(build_apart(analyzed))
    assert "one of the traces" in analyzed.cli("pack", "t.trace", "-o", "t.trace", status=2).stderr
    assert "cannot write" in analyzed.cli("pack", "t.trace", "-o", "no/b", status=2).stderr
    analyzed.cli("pack", "t.trace")
    path = analyzed.folder / "t.trace.pack"
    data = path.read_bytes()
    for bad, message in [
        (data[:-1], "cut short or damaged"),
        (data[:40] + bytes(8) + data[48:], "cut short or damaged"),
        (data[:8] + b"\x63" + data[9:], "version 99"),
    ]:
        path.write_bytes(bad)
        assert message in analyzed.cli("report", path, status=2).stderr


def test_bundle_of_format_1_opens(analyzed):
    """Taken from programs/steered.c, with its regions and CPU samples."""
    data = gzip.decompress((ROOT / "tests/traces/format-1.pack.gz").read_bytes())
    (analyzed.folder / "t.trace").write_bytes(data)
    assert analyzed.under("in_inner", "--region", "outer/inner")["allocations"] == 50000
    assert "CHURN(50000, 102)" in analyzed.cli("source", "t.trace", "in_inner").stdout


def test_source_map_and_debug_dir(analyzed):
    analyzed.trace(build_apart(analyzed))
    before = analyzed.cli("source", "t.trace", "make_row").stdout
    (analyzed.folder / "src").rename(analyzed.folder / "moved")
    command = ["source", "t.trace", "make_row", "--debug-dir", "moved"]
    assert "--source-map" in analyzed.cli(*command).stdout
    assert analyzed.cli(*command, "--source-map", f"{analyzed.folder}/src=moved").stdout == before
    assert "OLD=NEW" in analyzed.cli(*command, "--source-map", "moved", status=2).stderr


@pytest.mark.slow_on_older_julias
def test_saxpy_example(space, julia):
    examples = shutil.copytree(ROOT / "examples", space.folder / "examples")
    # A copy of Julia, as hard links where it can be, so that it can be taken away.
    home = space.folder / "julia"
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(julia)))
    if space.run("cp", "-al", prefix, home, status=None).returncode:
        space.run("cp", "-aT", prefix, home)
    env = space.julia_variables() | {"PATH": f"{home}/bin:{os.environ['PATH']}"}
    space.run("julia", "-e", "using AllocTrace", env=env)
    space.cli("record", "--paused", "--cpu", "-o", "s.trace", "--", examples / "saxpy.sh", env=env)
    space.cli("pack", "s.trace", "-o", "t.trace")
    shutil.rmtree(examples)
    shutil.rmtree(home)

    line = line_of(ROOT / "examples/saxpy.jl", "@inbounds")
    report = space.report("--metric", "cpu", "--by", "thread,line", "--region", "saxpy")
    assert len({row["thread"] for row in report["rows"] if row["frames"][0]["line"] == line}) == 2
    assert not any("cannot be read" in note for note in report["notes"])
    for metric in "cpu", "allocations":
        rows = space.report("--metric", metric, "--by", "stack")["rows"]
        assert rows and not any("warm_up" in functions(row) for row in rows)
    assert (
        "y[i] += a * x[i]" in space.cli("source", "t.trace", "saxpy.jl", "--metric", "cpu").stdout
    )
