"""What a row says of its causes, and how Julia's functions are named on the command line."""

import json
import re

import pytest
from harness import PROGRAMS, Workspace, answers, line_of

BOX = "an abstract container"


@pytest.fixture(scope="module")
def mixed(julia, tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("mixed"))
    output = space.julia(julia, PROGRAMS / "mixed_causes.jl").stdout
    space.truth = {name: count for name, (count,) in answers(output).items()}
    space.text = space.cli("report", "t.trace", "--limit", "0").stdout
    return space


def what(space, function):
    (words,) = re.findall(rf"\.jl:\d+  {function} +(.*)", space.text.split("The whole run")[-1])
    return words


def test_each_cause_has_its_own_count(mixed):
    per_array = mixed.truth["slice"]
    assert mixed.truth["sliced"] == 3 * per_array
    assert what(mixed, "sliced") == (
        f"{2 * per_array}: a slice's copy; {per_array}: a broadcast's result"
    )
    assert f"1,000: {BOX}" in what(mixed, "boxes")
    assert f"{500 * mixed.truth['first_growth']:,}: a hash table's growth" in what(mixed, "boxes")
    assert what(mixed, "one_slice").endswith("Vector{Float64}: a slice's copy")
    assert "← getindex, and more" in mixed.cli("source", "t.trace", "sliced").stdout
    assert what(mixed, "overlap!").endswith("overlap (unaliascopy)")


def test_json_gives_no_row_the_cause_of_a_part(mixed):
    (row,) = mixed.report("--focus", "^sliced$", "--phase", "program")["rows"]
    per_array = mixed.truth["slice"]
    assert row["cause"] is None
    assert {part["cause"]: part["allocations"] for part in row["causes"]} == {
        "a slice's copy": 2 * per_array,
        "a broadcast's result": per_array,
    }


def test_a_callee_does_not_get_the_cause_of_its_caller(mixed):
    assert f"{mixed.truth['slice']}: a broadcast's result" in what(mixed, "nested").split("; ")
    growth = f"{mixed.truth['later_growth']}: a hash table's growth"
    assert growth in what(mixed, "rehashed").split("; ")


@pytest.mark.slow_on_older_julias
def test_names_with_modules_and_methods(mixed):
    output = mixed.cli("hidden", "t.trace", "Main.Outer.Inner.both").stdout
    assert "every function named both" in output
    expected = {line_of("mixed_causes.jl", f"make(x::{kind})") for kind in ("Int", "Float64")}
    found = re.findall(r"call to make at mixed_causes.jl:(\d+)", output)
    assert sorted(map(int, found)) == sorted(expected)
    assert "make(a)" in mixed.cli("source", "t.trace", "Outer.Inner.both").stdout


def test_ir_leads_with_an_inlined_function(mixed):
    output = mixed.cli("ir", "t.trace", "Outer.Inner.small").stdout
    assert re.search(r"^small, inlined into host", output, re.M)
    lines = {int(line) for line in re.findall(r"\^ mixed_causes.jl:(\d+)", output)}
    # Julia can lose an inlined frame, so the host's calls that allocated are shown too.
    assert lines == {line_of("mixed_causes.jl", call) for call in ("(small(n))", "ones(n)")}


def test_ir_folds_a_native_host(space):
    source = space.folder / "host.c"
    source.write_text(
        "#include <stdlib.h>\nvoid *volatile sink;\n"
        "static inline void small(void) { sink = malloc(8); }\n"
        "int main(void) {\nsink = calloc(2, 8);\nsmall();\nsink = calloc(3, 8);\n}\n"
    )
    space.trace(space.build(source, "-fembed-bitcode", compiler="clang"))
    output = space.cli("ir", "t.trace", "small").stdout
    assert output.startswith("small, inlined into main")
    assert "@malloc" in output and "@calloc" not in output


def test_advice_fits_julia(mixed):
    result = mixed.cli("ir", "t.trace", "_start", status=2)
    assert "--sysimage-native-code=no" in result.stderr and not re.search(
        "clang|rustc", result.stderr
    )
    output = mixed.cli("report", "t.trace", "--heap", "julia", "--metric", "leaked").stdout
    assert re.search(
        "Nothing counts by this metric: .* since the last collection.*--metric peak", output
    )


def test_pasted_arrays(space, julia):
    code = "using InteractiveUtils; f(n) = zeros(n)[2:end]; @code_llvm f(9)"
    pasted = space.julia(julia, "-e", code, traced=False).stdout
    (function,) = json.loads(space.cli("ir", "-", "Main.f", "--json", input=pasted).stdout)[
        "functions"
    ]
    heap = [each["explanation"] for each in function["instructions"] if each["class"] == "heap"]
    assert sum(words in ("new Array", "allocates an array") for words in heap) == 2
