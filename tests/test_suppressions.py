"""Suppression files, with valgrind as the reference for its own format."""

import re
from pathlib import Path

import pytest

VALGRIND = ["valgrind", "--leak-check=full", "--show-leak-kinds=all"]


def entry(*frames, kind="Memcheck:Leak"):
    return "\n".join(["{", "name", kind, *frames, "}", ""])


def suppressed(space, text):
    (space.folder / "supp").write_text(text)
    report = space.report("--suppressions", "supp")
    return report["totals"]["suppressed_bytes"], [n for n in report["notes"] if "supp" in n]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_generated_entries_suppress_their_own_leaks(space, level):
    program = space.build("known_leaks.cpp", level)
    space.trace(program)
    log = space.run(*VALGRIND, "--gen-suppressions=all", program).stderr
    records = re.findall(
        r"([\d,]+) (?:direct, .*|bytes in \d+ blocks are .*)\n(?:=.*\n)*({[^}]*})", log
    )
    assert len(records) == 6
    for size, text in records:
        assert suppressed(space, text) == (int(size.replace(",", "")), []), text
    assert suppressed(space, log) == (space.totals()["leaked_bytes"], [])


def test_written_entries_match_as_in_valgrind(space):
    program = space.build("known_leaks.cpp")
    space.trace(program)
    cases = [
        entry("...", "fun:by_?all*") + entry("fun:malloc", "...", "fun:by_strdup", "fun:main"),
        entry("fun:*", "fun:main")
        + entry("fun:by_calloc")
        + entry("obj:*", "fun:*by_new*", "obj:*/known_*"),
        entry("fun:malloc", "src:known_leaks.cpp", "fun:by_inlined"),
        entry("...", "obj:*/libc.so*", "fun:by_strdup") + entry("fun:main", kind="Memcheck:Cond"),
    ]
    for text in cases:
        ours = suppressed(space, text)
        log = space.run(*VALGRIND, "--suppressions=supp", program).stderr
        theirs = int(re.search(r"suppressed: ([\d,]+) bytes", log)[1].replace(",", ""))
        assert theirs and ours == (theirs, []), text
    (defaults,) = Path("/usr").glob("lib*/valgrind/default.supp")
    assert suppressed(space, defaults.read_text()) == (0, [])


def test_bad_lines_are_named_and_the_rest_is_used(analyzed):
    analyzed.trace(analyzed.build("known_leaks.cpp"))
    text = "laek:by_strdup\n" + entry("fun:malloc", "fnu:x") + "{\nopen\nleak:by_calloc\n"
    amount, warnings = suppressed(analyzed, text)
    assert amount == 8192
    assert [warning.split(": ")[0] for warning in warnings] == ["supp:1", "supp:6", "supp:8"]
