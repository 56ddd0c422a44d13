"""Alignment, against the addresses that the program itself saw."""

import pytest
from harness import PROGRAMS, answers, functions


def rows_of(space, *options):
    rows = space.json("align", "t.trace", *options)["rows"]
    return {functions(row)[0]: row for row in rows if functions(row)[0] != "arrange_luck"}


def test_asked_and_received(analyzed):
    least = answers(analyzed.trace(analyzed.build("aligned.c")).stdout)
    rows = rows_of(analyzed)
    for name, requested in (("plain", None), ("asks_64", 64), ("lucky", 64), ("asks_256", 256)):
        assert (rows[name]["requested"], rows[name]["received"]) == (requested, least[name][0])
        assert rows[name]["usual"] >= rows[name]["received"]
    _, below_32, below_64 = least["plain"]
    assert 0 < below_32 < below_64
    assert (rows["plain"]["large_below_32"], rows["plain"]["large_below_64"]) == (
        below_32,
        below_64,
    )
    assert rows["asks_64"]["large_below_64"] == 0
    assert 0 < rows["asks_64"]["padding_bytes"] < 40 * 64
    assert f"{below_32} large missed 32" in analyzed.cli("align", "t.trace").stdout

    verdicts = {
        name: row["required"] for name, row in rows_of(analyzed, "--require", "128").items()
    }
    assert (verdicts["plain"], verdicts["lucky"]) == ("missed", "luck")
    assert "asks_256" not in verdicts
    assert "asks_64" not in rows_of(analyzed, "--require", "64")
    assert "met 128 by luck" in analyzed.cli("align", "t.trace", "--require", "128").stdout
    assert "Every site" in analyzed.cli("align", "t.trace", "--require", "16").stdout


def test_assumed_comes_from_the_ir(analyzed):
    flags = ["-O2", "-g", "-fno-builtin", "-pthread", "-D_GNU_SOURCE"]
    analyzed.run("clang", *flags, "-S", "-emit-llvm", PROGRAMS / "aligned.c", "-o", "aligned.ll")
    analyzed.trace(analyzed.build("aligned.c", compiler="clang"))
    assert rows_of(analyzed)["asks_256"]["assumed"] is None
    rows = rows_of(analyzed, "--ir", "aligned.ll")
    assert rows["asks_256"]["assumed"] >= 128
    assert rows["plain"]["assumed"] is None


def test_ir_shows_what_a_function_assumes(analyzed):
    (analyzed.folder / "k.ll").write_text("""
define void @k(ptr align 32 %a, i64 %n, ptr %b, ptr %c) {
entry:
  %tile = alloca [16 x float], align 64
  %same = getelementptr i8, ptr %b, i64 0
  call void @llvm.assume(i1 true) [ "align"(ptr %same, i64 128) ]
  %block = call ptr @malloc(i64 %n)
  br label %loop
loop:
  %at = phi ptr [ %next, %loop ], [ %block, %entry ]
  store <8 x float> zeroinitializer, ptr %at, align 32
  %next = getelementptr i8, ptr %at, i64 32
  br label %loop
}
""")
    (kernel,) = analyzed.json("ir", "k.ll")["functions"]
    assert [tuple(argument.values()) for argument in kernel["arguments"]] == [
        ("a", 0, 32),
        ("b", 2, 128),
    ]
    tile, block = kernel["instructions"]
    assert (tile["align"], block["assumed"]) == (64, 32)
    text = analyzed.cli("ir", "k.ll").stdout
    assert "a is aligned to 32 bytes, b is aligned to 128 bytes" in text
    assert "aligned to 64" in text


@pytest.mark.parametrize("bad", ["0", "48", "-64", "64B", "", str(1 << 47)])
def test_a_bad_requirement(space, bad):
    assert "power of two" in space.cli("align", "t.trace", f"--require={bad}", status=2).stderr
