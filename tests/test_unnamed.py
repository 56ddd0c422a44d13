"""Frames that have no names are a gap."""

import pytest


def unnamed(space, trace="t.trace"):
    gaps = space.report(trace=trace)["gaps"]
    return [gap["text"] for gap in gaps if gap["kind"] == "unnamed"]


def test_code_that_nothing_named(space):
    output = space.trace(space.build("tiny_jit.c"), "silent").stdout
    (space.folder / output.strip()).unlink()
    (text,) = unnamed(space)
    assert "perf map" in text


@pytest.mark.parametrize("fate", ["deleted", "rebuilt"])
def test_module_that_is_not_the_one_that_ran(analyzed, fate):
    program = analyzed.build("hidden.c")
    analyzed.trace(program)
    analyzed.cli("pack", "t.trace", "-o", "before.pack")
    program.unlink()
    if fate == "rebuilt":
        analyzed.build("hidden.c", "-O0")
    analyzed.cli("pack", "t.trace", "-o", "after.pack")
    assert not unnamed(analyzed, "before.pack")
    for trace in ("t.trace", "after.pack"):
        (text,) = unnamed(analyzed, trace)
        assert str(program) in text and "--debug-dir" in text
        analyzed.cli("check", trace, "--max-peak", "1G")
