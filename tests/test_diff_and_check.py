"""Comparing profiles, and keeping budgets."""

import signal

import pytest
from harness import functions


@pytest.fixture
def versions(analyzed):
    for name, flags in ("old", []), ("new", ["-DNEW"]):
        program = analyzed.build("versions.c", *flags, name=f"{name}-build")
        analyzed.trace(program, env={"ALLOCTRACE_OUTPUT": name})
    return analyzed


def changes(space, *arguments):
    rows = space.json("diff", *arguments)["rows"]
    return sorted(
        (functions(row)[0], row["change"], row["allocations"], row["bytes"]) for row in rows
    )


def test_diff_across_a_rebuild(versions):
    both = [("fresh", "came", 7, 490), ("obsolete", "went", -9, -810)]
    assert changes(versions, "old", "new") == [*both, ("two_lines", "shrank", -25, -1120)]
    assert changes(versions, "old", "new", "--by", "stack") == changes(versions, "old", "new")
    lines = [("two_lines", "grew", 20, 320), ("two_lines", "shrank", -45, -1440)]
    assert changes(versions, "old", "new", "--by", "line") == both + lines
    totals = versions.json("diff", "old", "new")["totals"]
    assert (
        totals["allocations"] == totals["new"]["allocations"] - totals["old"]["allocations"] == -27
    )
    assert "-25" in versions.cli("diff", "old", "new").stdout
    assert "Nothing changed" in versions.cli("diff", "old", "old").stdout
    regions = ["--region", "step@1", "--region", "step@last"]
    assert changes(versions, "new", *regions) == [("two_lines", "came", 35, 640)]


def test_diff_across_julias_numbered_names(space, julia):
    code = "f(n) = foreach(i -> (global kept = Ref(i)), 1:n); f(COUNT)"
    for name, text in ("old", code), ("new", f"map(x -> x, (1,)); g() = () -> 1; {code}"):
        text = text.replace("COUNT", "100" if name == "old" else "150")
        space.julia(julia, "-e", text, env={"ALLOCTRACE_OUTPUT": name})
    (change,) = changes(space, "old", "new", "--phase", "program", "--focus", "^f$")
    assert change[1:] == ("grew", 50, 800)


def check(space, arguments, status):
    result = space.cli("check", *arguments.split(), status=status)
    return result.stdout + result.stderr


def test_budgets(versions):
    for option, value in ("allocations", 200), ("bytes", 1600), ("peak", 0), ("leaked", 0):
        check(versions, f"old --focus steady --max-{option} {value}", 0)
    output = check(versions, "old --focus steady --max-allocations 199", 1)
    assert "FAILED" in output and " steady" in output and " main" in output
    check(versions, "old --region step --per-entry --max-allocations 130 --max-bytes 2k", 0)
    check(versions, "old --region step@last --max-allocations 159", 1)
    check(versions, "old --max-peak 5119", 1)
    check(versions, "old --focus ^lean$ --max-allocations 0", 0)
    assert "knows nothing" in check(versions, "old --focus ^laen$ --max-allocations 0", 2)
    assert "no region" in check(versions, "old --region stpe --max-allocations 0", 2)


def test_baseline(versions):
    check(versions, "new --baseline old", 0)
    output = check(versions, "old --baseline new", 1)
    assert "obsolete" in output and "fresh" not in output
    check(versions, "old --baseline new --max-growth 25%", 0)


def test_incomplete_trace_does_not_pass(space):
    program = space.build("versions.c")
    space.trace(program, "abort", status=-signal.SIGABRT)
    assert "did not exit" in check(space, "t.trace --max-allocations 9999", 1)
    check(space, "t.trace --max-allocations 9999 --allow-incomplete", 0)
    space.trace(program, env={"ALLOCTRACE_SAMPLE_BYTES": "1G"})
    assert "sample" in check(space, "t.trace --max-allocations 0", 1)


@pytest.mark.parametrize(
    ("content", "leaked"),
    [
        (b"# none\n\n", 1024),
        (b"leak:known_", 24),
        (b"\xef\xbb\xbf  leak:^kn*leak$ \r\n# more\r\nleak:^leak\r\n", 24),
        ("leak:known_leak\n".encode("utf-16"), 24),
        (b"leak:versions.c\n", 0),
        (b"leak:old-build\n", 0),
    ],
    ids=lambda value: str(len(value)) if isinstance(value, bytes) else None,
)
def test_suppressions(space, content, leaked):
    space.trace(space.build("versions.c", name="old-build"))
    (space.folder / "supp").write_bytes(content)
    totals = space.totals("--suppressions", "supp")
    assert (totals["leaked_bytes"], totals["suppressed_bytes"]) == (leaked, 1024 - leaked)
    output = check(space, "t.trace --max-leaked 0 --suppressions supp", int(leaked > 0))
    assert ("real_leak" in output) == (leaked > 0)


def test_bad_suppression_is_named(versions):
    (versions.folder / "supp").write_text("leak:a\nlaek:b\n")
    assert "supp:2: 'laek:b'" in check(versions, "old --max-leaked 0 --suppressions supp", 0)
