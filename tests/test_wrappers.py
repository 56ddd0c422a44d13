"""The caller of an allocation wrapper is charged. The counts are those written in wrappers.c."""

import shutil
import sys

import pytest
from harness import functions

CALLERS = "plain nested zeros headers boundaries stretches inlines inlines_constant copies"
NO_WRAPPERS = "chooses_size fills keeps reads_size inlined_chooses inlined_fills"
EXPECTED = {name: i + 1 for i, name in enumerate(f"{CALLERS} {NO_WRAPPERS}".split())}


def counts(space, *options, trace="t.trace"):
    rows = space.report("--by", "function", *options, trace=trace)["rows"]
    return {row["frames"][0]["function"]: row["allocations"] for row in rows}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os -fno-plt -fstack-protector-all"])
def test_wrappers_are_told_by_their_code(space, compiler, flags):
    space.trace(space.build("wrappers.c", *flags.split(), compiler=compiler))
    assert counts(space) == EXPECTED


def test_options_views_and_bundles(space):
    program = space.build("wrappers.c")
    space.trace(program)
    assert counts(space, "--focus", "^counted$") == {"nested": 2}
    assert counts(space, "--own", "^counted$", "--focus", "^counted$") == {"counted": 2}
    (row,) = space.report("--by", "stack", "--focus", "^nested$")["rows"]
    assert functions(row)[:3] == ["obtain", "counted", "nested"]
    assert "malloc(size)" in space.cli("source", "t.trace", "obtain").stdout
    assert "obtain" in space.cli("hidden", "t.trace", "counted").stdout

    more = counts(space, "--alloc-fn", "^fills$", "--alloc-fn", "^keeps$")
    assert (more["second"], more["third"], more["plain"]) == (11, 12, 1)
    direct = {"on_boundary": 5, "stretch": 6, "in_place": 7 + 8}
    rest = sum(EXPECTED.values()) - sum(direct.values())
    assert counts(space, "--charge-wrappers") == direct | {"obtain": rest}
    assert counts(space, "--charge-wrappers", "--alloc-fn", "^obtain$")["counted"] == 2
    assert "--alloc-fn" in space.cli("report", "t.trace", "--alloc-fn", "(", status=2).stderr

    space.cli("pack", "t.trace", "-o", "t.pack")
    program.unlink()
    assert counts(space, trace="t.pack") == EXPECTED


def test_wrappers_without_symbols(space):
    space.trace(space.build("wrappers.c", "-s"))
    rows = space.report()["rows"]
    # Only its name tells that xstrdup is a wrapper, but it has one caller, and so the same count.
    assert sorted(row["allocations"] for row in rows) == sorted(EXPECTED.values())


def test_generated_files_are_not_own_code(space):
    generated = space.folder / "cache/ab" / f"cab{'x' * 49}.py"
    generated.parent.mkdir(parents=True)
    generated.write_text("def call():\n    return bytearray(9_000_000)\n")
    script = space.folder / "model.py"
    script.write_text(f"import runpy\nrunpy.run_path({str(generated)!r})['call']()\n")
    space.trace(sys.executable, script)
    frame = space.report("--metric", "bytes")["rows"][0]["frames"][0]
    assert (frame["file"], frame["line"]) == (str(script), 2)


def test_helper_processes_get_a_line(space):
    helper = space.build("wrappers.c", name="helper")
    script = space.folder / "main.py"
    script.write_text(
        "import os, subprocess\n"
        f"subprocess.run([{str(helper)!r}])\n"
        "if os.fork() == 0:\n"
        "    block = bytearray(9_000_000)\n"
        "    os._exit(0)\n"
        "os.wait()\n"
    )
    command = [shutil.which("sh"), "-c", f"{sys.executable} {script}; true"]
    text = space.cli("run", "-o", "t.trace", "--", *command).stdout
    total = sum(EXPECTED.values())
    assert "main.py:4" in text and "inlined_fills" not in text
    assert f"helper: 1 more process, {total} allocations" in text and "--program helper" in text
    assert "main.py:4" in space.cli("report", "t.trace", "--children").stdout
    assert counts(space, "--children", "--program", "helper") == EXPECTED
    assert counts(space, "--children")["inlined_fills"] == 15
    whole = space.cli("report", "t.trace", "--children", "--program", "all", "--limit", 0).stdout
    assert "inlined_fills" in whole and "main.py:4" in whole
    wrong = space.cli("report", "t.trace", "--children", "--program", "nobody", status=2)
    assert "helper" in wrong.stderr
