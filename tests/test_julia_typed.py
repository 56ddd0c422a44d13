"""Julia's typed code: recorded in a run, and pasted from @code_typed."""

import json
import re

import pytest
from harness import ROOT, SAMPLED, Workspace

CASES = ROOT / "tests/julia/typed_cases.jl"
CALLS = 2  # of each case: to warm it up, and for @allocations
STATEMENT = re.compile(
    r"(?:\d+ [─┄]+|│|└─+) +(?:%(\d+) += +)?(?:builtin |intrinsic |dynamic )*(.*)"
)


def listings(shown):
    """Each case's listing with no places, as the lines of its statements."""
    plain = re.sub(r"\033\[\d+m", "", shown)
    names = re.findall(r"@code_typed (\w+)", plain)
    bodies = re.findall(r"CodeInfo\(\n(.*?)\n\) =>", plain, re.DOTALL)[1::2]
    return {name: body.splitlines() for name, body in zip(names, bodies, strict=True)}


def pattern_of(item):
    """What Julia must have printed. The trace has only the type of an embedded object."""
    text = item["text"] + (f"::{item['result_type']}" if item["result_type"] else "")
    return ".+".join(map(re.escape, re.split(r"(?<![{ ]\w)<(?!:)[\w.]+(?:\{.*?\})?>", text)))


@pytest.fixture(scope="module")
def run(julia, tmp_path_factory):
    """The trace, each case's allocations by Julia's own count, and what @code_typed printed."""
    folder = tmp_path_factory.mktemp("typed")
    space = Workspace(folder)
    printed = space.trace(julia, "--startup-file=no", CASES, env=SAMPLED).stdout
    counts = {name: CALLS * int(count) for name, count in map(str.split, printed.splitlines())}
    shown = space.run(julia, "--startup-file=no", "--compile=min", "--color=yes", CASES, "show")
    return folder / "t.trace", counts, shown.stdout


def test_typed_code(sanitized, run):
    space = sanitized
    recorded, counts, shown = run
    space.cli("pack", recorded, "-o", "t.pack")

    def typed(*arguments, trace=recorded):
        return space.json("ir", trace, *arguments, "--typed", "--full", "--phase", "program")[
            "functions"
        ]

    functions = typed(trace="t.pack") + typed("quiet")
    own = {each["function"]: each for each in functions if each["file"] == str(CASES)}
    for name, lines in listings(shown).items():
        function = next(
            each
            for each in functions
            if each["signature"].startswith(f"Tuple{{typeof({name})") and not each["inlined"]
        )
        items = function["instructions"]
        for item, line in zip(items, lines, strict=True):
            number, text = STATEMENT.fullmatch(line).groups()
            assert number in (None, str(item["number"])) and re.fullmatch(pattern_of(item), text)
        assert sum(item["allocations"] for item in items) == counts[name] == function["allocations"]
    for function in functions:
        parts = function["instructions"] + function["unmatched"]
        assert sum(part["allocations"] for part in parts) == function["allocations"]

    # Each dynamic call boxes its result, and the second also its argument.
    assert [
        (item["class"], item["targets"], item["allocations"], item["match"])
        for item in own["energy"]["instructions"]
        if item["allocations"]
    ] == [("hidden", ["*"], CALLS, "exact"), ("hidden", ["-"], 2 * CALLS, "exact")]
    assert "boxes x::Float64" in space.cli("ir", recorded, "energy", "--typed").stdout
    assert "not for the trace" not in json.dumps(own["embeds"])
    assert "<String>" in json.dumps(own["embeds"])
    # Only the symbols of an image end like this.
    assert any(each["symbol"] and re.search(r"_\d+\.\d+$", each["symbol"]) for each in functions)

    pasted = json.loads(space.cli("ir", "-", "--json", "--full", input=shown).stdout)["functions"]
    for with_places, plain in zip(pasted[::2], pasted[1::2], strict=True):
        pairs = zip(with_places["instructions"], plain["instructions"], strict=True)
        assert all((a["text"], a["class"]) == (b["text"], b["class"]) for a, b in pairs)
    energy, captures = pasted[0], pasted[2]
    assert [(item["class"], item["line"]) for item in energy["instructions"] if item["class"]] == [
        ("may-allocate", own["energy"]["instructions"][0]["line"])
    ] * 2
    assert ("heap", "Core.Box") in {
        (item["class"], item["result_type"]) for item in captures["instructions"]
    }
    cut = shown[: shown.index(") =>")]
    assert "ends inside a CodeInfo" in space.cli("ir", "-", input=cut, status=2).stderr


def test_pasted_code_with_no_types(analyzed):
    lowered = "CodeInfo(\n1 ─ %1 = x + 1\n└──      return %1\n)\n"
    assert "@code_lowered" in analyzed.cli("ir", "-", input=lowered, status=2).stderr
