"""Frames that have no names are a gap."""

import pytest


def unnamed(space, trace="t.trace"):
    gaps = space.report(trace=trace)["gaps"]
    return [gap["text"] for gap in gaps if gap["kind"] == "unnamed"]


def test_code_that_nothing_named(space):
    output = space.trace(space.build("tiny_jit.c"), "silent").stdout
    (space.folder / output.strip()).unlink()
    assert any("that nothing named" in text for text in unnamed(space))
    space.cli("check", "t.trace", "--max-peak", "1G")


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
        # libc has the second name, so the filter matches something and is not refused.
        focus = ("--focus", "^(make_row|getpwnam)$")
        analyzed.cli("check", trace, "--max-allocations", 0, *focus, status=1)
