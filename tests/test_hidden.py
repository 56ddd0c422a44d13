"""What a function allocates itself, and in the calls that were not inlined."""

import pytest
from harness import functions, line_of


def hidden(space, name):
    (function,) = space.json("hidden", "t.trace", name)["functions"]
    direct = function["direct"]["allocations"], function["direct"]["bytes"]
    total = space.under(name)
    assert (
        direct[0] + sum(call["allocations"] for call in function["calls"]) == total["allocations"]
    )
    return direct, function["calls"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_known_answers(analyzed, compiler, level):
    analyzed.trace(analyzed.build("hidden.c", level, compiler=compiler))
    direct, (call,) = hidden(analyzed, "frame")
    assert direct == (300, 8000)
    assert (call["callee"], call["allocations"], call["bytes"]) == ("smooth", 200, 160000)
    assert (call["line"], functions(call)) == (
        line_of("hidden.c", "smooth(100)"),
        ["make_row", "smooth"],
    )
    assert hidden(analyzed, "scratch") == ((100, 3200), [])
    assert "hidden in the call to smooth" in analyzed.cli("hidden", "t.trace", "frame").stdout
    assert "checksum allocated nothing" in analyzed.cli("hidden", "t.trace", "checksum").stdout
    assert "Near matches: smooth" in analyzed.cli("hidden", "t.trace", "smoth", status=2).stderr


def test_recursion_and_indirect_calls(analyzed):
    analyzed.trace(analyzed.build("calls.c", compiler="clang"))
    direct, (call,) = hidden(analyzed, "recursive")
    assert (direct, call["callee"], call["allocations"]) == ((15, 240), "strdup", 15)
    calls = hidden(analyzed, "awkward")[1]
    indirect = [call for call in calls if call["line"] == line_of("calls.c", "/* indirect")]
    assert [(call["callee"], call["allocations"]) for call in indirect] == [
        ("large", 6),
        ("small", 3),
    ]
    report = analyzed.cli("report", "t.trace", "--focus", "strdup").stdout
    assert "Next: alloctrace hidden t.trace recursive" in report
