"""The causes that `why` gives in C, C++, Rust, NumPy and Numba. Each program in tests/why/ counts
its own allocations, so a remedy is checked by applying it and running the program untraced."""

import re
import shutil

import pytest
from harness import BUILD, ROOT, Workspace, answers

CASES = ROOT / "tests/why"
COPY = "a copy of a container or string"
LOOP = "a block made and freed in a loop"
VECTOR, STRING, TABLE = "a vector's growth", "a string's growth", "a hash table's growth"
EDIT = re.compile(r"replace `([^`]+)` with `([^`]+)` \([^:()]+:(\d+)\)")


class Program:
    """A copy of one of the programs, which a test may edit."""

    def __init__(self, space, name):
        self.space = space
        self.source = space.folder / name
        shutil.copy(CASES / name, self.source)

    def explain(self, output, trace="t.trace"):
        self.before = answers(output)
        self.rows = self.space.json("why", trace, "--limit", "0")["rows"]

    def rows_of(self, case):
        return [
            row
            for row in self.rows
            if row["cause"]
            and re.search(rf"\b{case}\b", f"{row['frames'][0]['function']} {row['subject']}")
        ]

    def check(self, expected):
        """`expected` gives each case's cause and subject, or None if it must have no cause."""
        for case, wanted in expected.items():
            found = {(row["cause"], row["subject"]) for row in self.rows_of(case)}
            found -= {("NumPy's bookkeeping", None), ("unboxing an array argument", None)}
            assert wanted in found if wanted else not found, (case, found)

    def row(self, case, cause):
        return next(row for row in self.rows_of(case) if row["cause"] == cause)

    def apply(self, printed, by_hand):
        """Makes the edits that are printed for some cases, and the given ones for others."""
        lines = self.source.read_text().split("\n")
        for case, cause in printed.items():
            edits = EDIT.findall(self.row(case, cause)["remedy"])
            assert edits, case
            for old, new, number in edits:
                assert old in lines[int(number) - 1]
                lines[int(number) - 1] = lines[int(number) - 1].replace(old, new, 1)
        text = "\n".join(lines)
        for old, new in by_hand.values():
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        self.source.write_text(text)
        self.edited = [*printed, *by_hand]

    def check_lower(self, output):
        after = answers(output)
        for case in self.edited:
            assert after[case][0] == self.before[case][0], f"{case} has another result"
            assert after[case][1] < self.before[case][1], f"{case} allocates no less"


def causes_of(expected, cases):
    return {case: expected[case][0] for case in cases.split()}


# ---- C ----

C_CASES = {
    "grows_by_one": ("growth by realloc", "items"),
    "doubles": ("growth by realloc", "line.bytes"),
    "makes_scratch": (LOOP, "scratch"),
    "keeps_all": None,
    "replaces_with_larger": None,
    "shrinks": None,
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_c(space, compiler, level):
    program = Program(space, "buffers.c")
    flags = [level, "-fno-optimize-sibling-calls", "-Wl,--wrap=malloc,--wrap=realloc"]
    program.explain(space.trace(space.build(program.source, *flags, compiler=compiler)).stdout)
    program.check(C_CASES)
    gradual = program.row("grows_by_one", "growth by realloc")
    assert gradual["allocations"] == program.before["grows_by_one"][1]
    assert "room for 1,000 elements at the start, or double" in gradual["remedy"]
    assert program.row("doubles", "growth by realloc")["remedy"].endswith(
        "4,096 bytes at the start"
    )
    loop = "    for (int i = 0; i < 200; i++) {\n        char *scratch = malloc(4096);\n"
    number = program.source.read_text().split(loop)[0].count("\n") + 1
    assert f"before the loop at buffers.c:{number}" in program.row("scratch", LOOP)["remedy"]
    rest = "        char *other = malloc(64);\n        sum += use(scratch) + use(other);\n"
    by_hand = {
        "grows_by_one": ("NULL;\n    long room = 0;", "malloc(4000);\n    long room = 1000;"),
        "doubles": ("first_room = 16", "first_room = 4096"),
        "makes_scratch": (
            f"{loop}{rest}        free(scratch);\n",
            "".join(reversed(loop.splitlines(keepends=True))) + rest,
        ),
    }
    program.apply({}, by_hand)
    program.check_lower(space.run(space.build(program.source, *flags, compiler=compiler)).stdout)


def test_a_stripped_program_gets_causes_but_no_names(space):
    program = Program(space, "buffers.c")
    binary = space.build(program.source, "-s", "-Wl,--wrap=malloc,--wrap=realloc")
    program.explain(space.trace(binary).stdout)
    explained = [row for row in program.rows if row["cause"]]
    counts = {cause: 0 for cause in ("growth by realloc", LOOP)}
    for row in explained:
        counts[row["cause"]] += row["allocations"]
        assert row["subject"] is None and not EDIT.search(row["remedy"])
    grown = program.before["grows_by_one"][1] + program.before["doubles"][1]
    assert counts == {"growth by realloc": grown, LOOP: program.before["makes_scratch"][1]}


# ---- C++ ----

CPP_CASES = {
    "pushes": (VECTOR, "squares"),
    "emplaces_in_member": (VECTOR, "path->points"),
    "appends": (STRING, "text"),
    "rehashes": (TABLE, "seen"),
    "passes_vector": (COPY, "names"),
    "passes_string": (COPY, "title"),
    "loops_by_value": (COPY, "name"),
    "copies_map": (COPY, "local"),
    "stores_copy": (COPY, "line"),
    "joins": ("a string joined with +", None),
    "takes_substrings": ("a substring's copy", "title"),
    "makes_scratch": (LOOP, "scratch"),
    "reserved": None,
    "keeps_nodes": None,
}


def build_cpp(program, compiler, *flags):
    program.space.run(compiler, "-std=c++17", *flags, program.source, "-o", "containers")
    return program.space.folder / "containers"


@pytest.mark.parametrize(
    ("compiler", "level"), [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0"), ("clang++", "-O2")]
)
def test_cpp(tmp_path, compiler, level):
    is_thorough = (compiler, level) == ("g++", "-O2")
    space = Workspace(tmp_path, BUILD / "sanitized" if is_thorough else BUILD)
    program = Program(space, "containers.cpp")
    program.explain(space.trace(build_cpp(program, compiler, level, "-g")).stdout)
    program.check(CPP_CASES)
    assert program.row("passes_vector", COPY)["allocations"] == program.before["passes_vector"][1]
    assert program.rows_of("passes_literal")[0]["cause"] == "a string made from a literal"
    # 100 points need a capacity of 128, and only the debug data has the size of one.
    assert "`path->points.reserve(128)`" in program.row("emplaces_in_member", VECTOR)["remedy"]
    if not is_thorough:
        return
    space.cli("pack", "t.trace", "-o", "t.pack")
    (space.folder / "containers").unlink()
    packed = space.json("why", "t.pack", "--limit", "0")["rows"]
    assert [row["remedy"] for row in packed] == [row["remedy"] for row in program.rows]
    printed = (
        "pushes appends rehashes passes_vector passes_string loops_by_value copies_map "
        "stores_copy takes_substrings"
    )
    loop, made = "for (int i = 0; i < 200; i++) {", "std::vector<double> scratch(256);"
    by_hand = {
        "emplaces_in_member": ("<Path>();", "<Path>(); path->points.reserve(128);"),
        "makes_scratch": (f"{loop}\n        {made}", f"{made} {loop} scratch.assign(256, 0);"),
        "joins": (
            'sum += (title + "/" + title).size();',
            '{ std::string s; s.reserve(121); s += title; s += "/"; s += title; sum += s.size(); }',
        ),
    }
    program.apply(causes_of(CPP_CASES, printed), by_hand)
    program.check_lower(space.run(build_cpp(program, compiler, "-O0")).stdout)


def test_cpp_without_debug_data_names_no_variable(space):
    program = Program(space, "containers.cpp")
    program.explain(space.trace(build_cpp(program, "g++", "-O0")).stdout)
    cases = "pushes emplaces_in_member rehashes passes_vector copies_map makes_scratch"
    program.check({case: (cause, None) for case, cause in causes_of(CPP_CASES, cases).items()})
    assert not any(EDIT.search(row["remedy"] or "") for row in program.rows)
    assert "reserve(1024)" in program.row("pushes", VECTOR)["remedy"]
    assert "3,072 bytes" in program.row("emplaces_in_member", VECTOR)["remedy"]


# ---- Rust ----

RUST_CASES = {
    "pushes": (VECTOR, "squares"),
    "appends": (STRING, "text"),
    "rehashes": (TABLE, "seen"),
    "collects": (VECTOR, "odd"),
    "clones": (COPY, "input.names"),
    "converts": (COPY, "word"),
    "formats": ("a string that is formatted", None),
    "makes_scratch": (LOOP, "scratch"),
    "reserved": None,
}


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust(space, level):
    program = Program(space, "collections.rs")
    build = ["rustc", "-g", f"-Copt-level={level}", program.source]
    space.run(*build)
    program.explain(space.trace("./collections").stdout)
    program.check(RUST_CASES)
    for case in ("pushes", "appends", "rehashes", "clones"):
        assert program.row(case, RUST_CASES[case][0])["allocations"] == program.before[case][1]
    assert "with_capacity(512)" in program.row("collects", VECTOR)["remedy"]
    if level == "0":
        program.apply(causes_of(RUST_CASES, "pushes appends rehashes clones converts"), {})
        space.run(*build)
        output = space.run("./collections").stdout
        program.check_lower(output)
        assert [answers(output)[case][1] for case in ("pushes", "appends", "rehashes")] == [1] * 3


# ---- NumPy and Numba ----

ARRAY_COPY, JOIN = "an array's copy", "concatenation in a loop"
NUMPY_CASES = {
    "temporaries": ("a temporary array", "z"),
    "updates": ("an update that makes a new array", "total"),
    "masks": ("a selection by a mask", "x"),
    "gathers": ("fancy indexing", "x"),
    "copies": (ARRAY_COPY, "x"),
    "flattens": (ARRAY_COPY, "grid"),
    "reshapes": (ARRAY_COPY, "grid.T"),
    "converts": ("a conversion by astype", "x"),
    "rewraps": (ARRAY_COPY, "x"),
    "appends": (JOIN, "out"),
    "stacks": (JOIN, "table"),
    "makes_scratch": (LOOP, "scratch"),
    "adds_once": ("an array operation's result", "z"),
    "joins_once": None,
}


def test_numpy(tmp_path):
    space = Workspace(tmp_path, BUILD / "sanitized")
    program = Program(space, "arrays.py")
    program.explain(space.python(program.source).stdout)
    program.check(NUMPY_CASES)
    assert program.row("adds_once", "an array operation's result")["remedy"] is None
    loop, made = "    for i in range(200):\n", "    scratch = np.zeros(N)\n"
    by_hand = {
        "gathers": ("x[order]", "x[::2]"),
        "copies": ("x.copy()", "x"),
        "stacks": (
            "    for row in grid:\n        table = np.vstack([table, row])",
            "    table = np.vstack([row for row in grid])",
        ),
        "makes_scratch": (f"{loop}    {made}", f"{made}{loop}        scratch[:] = 0\n"),
    }
    printed = "temporaries updates masks flattens converts rewraps"
    program.apply(causes_of(NUMPY_CASES, printed), by_hand)
    program.check_lower(space.python(program.source, traced=False).stdout)


NUMBA_CASES = {
    "temporaries": ("a temporary array", "x * i + 1.0"),
    "updates": ("an update that makes a new array", "total"),
    "masks": ("a selection by a mask", "x"),
    "gathers": ("fancy indexing", "x"),
    "flattens": (ARRAY_COPY, "x"),
    "converts": ("a conversion by astype", "x"),
    "appends": (JOIN, "out"),
    "grows_list": ("a list's or set's growth", "found"),
    "grows_typed_list": ("a list's or set's growth", "found"),
    "makes_scratch": (LOOP, "scratch"),
}


def test_numba(space):
    program, counted = Program(space, "kernels.py"), {"NUMBA_NRT_STATS": "1"}
    program.explain(space.python(program.source, *NUMBA_CASES, env=counted).stdout)
    program.check(NUMBA_CASES)
    # Only the line shows these, and its names could have been numbers.
    assert program.row("gathers", "fancy indexing")["likely"]
    assert not program.row("masks", "a selection by a mask")["likely"]
    each = "\n        for value in x:\n            total += "
    by_hand = {
        "temporaries": ("\n        total += np.sum(x * i + 1.0)", f"{each}value * i + 1.0"),
        "masks": ("\n        total += x[x > 0.5].sum()", f"{each}value if value > 0.5 else 0.0"),
    }
    program.apply(causes_of(NUMBA_CASES, "updates flattens"), by_hand)
    fixed = space.python(program.source, *program.edited, env=counted, traced=False)
    program.check_lower(fixed.stdout)
