"""Julia's IR: captured in a run, and pasted from @code_llvm."""

import json

import pytest
from harness import BUILD, ROOT, SAMPLED, answers, line_of

CASES = ROOT / "tests/julia/ir_cases.jl"
CALLS = 3  # of each function: to warm it up, for @allocations and for @allocated


@pytest.mark.slow_on_older_julias
def test_captured_ir(space, julia):
    expected = answers(space.trace(julia, "--startup-file=no", CASES, env=SAMPLED).stdout)

    def view(command, name):
        return space.json(command, "t.trace", name, "--phase", "program")["functions"]

    def measured(name):
        functions = view("ir", name)
        assert functions and not any(function["unmatched"] for function in functions)
        items = [item for function in functions for item in function["instructions"]]
        return [item for item in items if item["allocations"]], items

    for name in "sum_of_diff_1", "g", "one_line":
        items = measured(name)[0]
        totals = tuple(sum(item[key] for item in items) / CALLS for key in ("allocations", "bytes"))
        assert totals == expected[name] and {item["match"] for item in items} == {"exact"}
    assert {"boxes an Int64", "new Base.RefValue{Float64}"} <= {
        item["explanation"] for item in items
    }

    allocating, items = measured("sum_of_diff_1_loop")
    assert allocating == [] and all(
        item["only_throwing"] for item in items if item["class"] != "stack"
    )
    assert "only on the way to a throw" in space.cli("ir", "t.trace", "sum_of_diff_1_loop").stdout

    ((call,),) = (function["calls"] for function in view("hidden", "g"))
    assert (call["callee"], call["line"]) == ("f", line_of(CASES, "# calls f"))
    assert call["allocations"] == CALLS * expected["g"][0]
    assert [item["class"] for item in measured("g")[0]] == ["hidden"]

    space.analyzer = BUILD / "sanitized/alloctrace"
    (function,) = view("hidden", "dynamically")
    (call,) = (call for call in function["calls"] if call["entry_wrapper"])
    assert (call["callee"], call["allocations"], call["dynamic"]) == ("triple", CALLS, True)
    (function,) = view("hidden", "triple")
    assert (function["direct"]["allocations"], function["entry_wrapper"]["allocations"]) == (
        0,
        CALLS,
    )
    (box,) = measured("triple")[0]
    assert (box["allocations"], box["explanation"]) == (
        CALLS,
        "new Tuple{Float64, Float64, Float64}",
    )


def test_pasted_from_the_repl(sanitized, julia):
    def output_of(code):
        setup = "using InteractiveUtils; @noinline f() = Ref(1); g() = f(); "
        return sanitized.run(julia, "--startup-file=no", "--color=yes", "-e", setup + code).stdout

    pasted = "julia> @code_llvm g()\n" + output_of("@code_llvm g(); @code_llvm f()")
    assert "\033[" in pasted
    functions = json.loads(sanitized.cli("ir", "--json", input=pasted).stdout)["functions"]
    assert [
        (function["function"], item["class"], item["file"], item["line"])
        for function in functions
        for item in function["instructions"]
    ] == [("g", "may-allocate", "none", 1), ("f", "heap", "none", 1)]
    typed = output_of("display(@code_typed g())")
    assert "invoke Main.f()" in sanitized.cli("ir", "-", input=typed).stdout
