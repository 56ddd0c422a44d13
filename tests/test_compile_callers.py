"""Callers, signatures and frozen constants in `compile-time`, against the runtimes' own lists."""

import json
import re


def chains(found):
    """Each row of the tree of callers, by the names from its root down to it."""
    rows, names = {}, []
    for row in found["callers"]:
        names[row["depth"] :] = [row["name"]]
        rows[tuple(names)] = row
    return rows


def check_sums(found):
    rows = chains(found)
    for chain, row in rows.items():
        below = [each for other, each in rows.items() if other[:-1] == chain]
        whole = sum(each["allocations"] + each["callee_allocations"] for each in below)
        assert row["callee_allocations"] == whole
    named = sum(row["allocations"] for row in found["functions"] if "no one" not in row["name"])
    assert sum(row["allocations"] for row in rows.values()) == named


def test_julia(space, julia):
    code = """
    @eval @noinline heavy(x) = $(foldl((sum, i) -> :(x > $i ? $sum + x : x - $i), 1:60; init=:x))
    @noinline light(x) = x + x
    tiny(x) = x
    @noinline middle(x) = heavy(x) + light(tiny(x))
    main() = middle(1.0) + middle(1) + middle(1.0f0)
    Base.invokelatest(main)
    for f in (heavy, light, tiny, middle), mi in Base.specializations(only(methods(f)))
        println(f, "(", mi.specTypes.parameters[2], ")")
    end
    """
    expected = space.julia(julia, "-e", code).stdout.split()
    found = space.json("compile-time", "t.trace")
    check_sums(found)
    functions = {row["name"]: row for row in found["functions"]}
    names = "heavy", "light", "tiny", "middle"
    signatures = [each for name in names for each in functions[name]["signatures"]]
    assert sorted(each["name"] for each in signatures) == sorted(expected)
    assert {each["name"][:4] for each in signatures if not each["has_code"]} == {"tiny"}
    assert functions["heavy"]["specializations"] == functions["heavy"]["compiled"] == 3
    assert {each["line"] for each in functions["light"]["signatures"]} == {3}
    rows = chains(found)
    heavy = rows["main", "middle", "heavy"]
    assert heavy["allocations"] == functions["heavy"]["allocations"]
    # Inference alone is all that an inlined callee costs, and it is not its caller's.
    assert rows["main", "middle", "tiny"]["allocations"] > 0
    assert heavy["allocations"] > 3 * functions["main"]["allocations"]
    assert "llvm-opt" in {each["phase"] for each in functions["heavy"]["passes"]}
    assert not found["notes"]


def test_numba(space):
    (space.folder / "tables.py").write_text("import numpy\nIN_MODULE = numpy.ones(3000)\n")
    script = space.folder / "kernels.py"
    script.write_text(
        "import json, numba, numpy as np, tables\n"
        "BIG, SMALL, HUGE, PAIR = np.ones(5000), np.ones(4), np.ones(10**6), (1, np.ones(4000))\n"
        "@numba.njit\ndef inner(x): return x + BIG[1] + SMALL[1] + HUGE[1]\n"
        "@numba.njit\ndef outer(x): return inner(x) + PAIR[1][0] + tables.IN_MODULE[0]\n"
        "outer(1), outer(1.0)\n"
        "print(json.dumps([f'__main__.{f.__name__}({s[0]})'"
        " for f in (inner, outer) for s in f.signatures]))\n"
    )
    expected = json.loads(space.python(script).stdout)
    found = space.json("compile-time", "t.trace")
    check_sums(found)
    names = [each["name"] for row in found["functions"] for each in row["signatures"]]
    assert sorted(name for name in names if "__main__" in name) == sorted(expected)
    assert chains(found)["__main__.outer", "__main__.inner"]["specializations"] == 2
    constants = {(each["function"], each["name"], each["bytes"]) for each in found["constants"]}
    assert constants == {
        ("__main__.inner", "BIG", 40000),
        ("__main__.outer", "PAIR[1]", 32000),
        ("__main__.outer", "tables.IN_MODULE", 24000),
    }
    text = space.cli("compile-time", "t.trace").stdout
    assert re.search(r"inner\(int64\) holds 39.1 KiB: BIG", text) and "as arguments" in text
