"""Allocations on the IR instructions of C, C++ and Rust."""

import sys

import pytest
from harness import PROGRAMS, ROOT, WORKLOADS, line_of

sys.path.append(str(ROOT))
from bench.disassembly import check_matches


def build(space, source, *flags, name=None):
    return space.build(
        source, *flags, name=name, compiler="clang++" if ".cpp" in str(source) else "clang"
    )


def traced_with_ir(space, source, level="-O2"):
    build(space, source, level, "-S", "-emit-llvm", name="code.ll")
    program = build(space, source, level)
    space.trace(program)
    return program


def function_in(space, name, ir="code.ll"):
    (function,) = space.json("ir", "t.trace", name, *(["--ir", ir] if ir else []))["functions"]
    counted = sum(item["allocations"] for item in function["instructions"] + function["unmatched"])
    assert counted == function["allocations"]
    return function


def calls_of(function, callee):
    found = (item for item in function["instructions"] if f"{callee}(" in item["text"])
    return [(item["class"], item["allocations"], item["bytes"]) for item in found]


def on_line(function, source, marker):
    return [item for item in function["instructions"] if item["line"] == line_of(source, marker)]


def assert_known_answers(function):
    assert calls_of(function, "@malloc") == [
        ("heap", 100, 800),
        ("heap", 100, 4000),
        ("heap", 100, 3200),
    ]
    assert calls_of(function, "@smooth") == [("hidden", 200, 160000)]
    assert calls_of(function, "@complain") == [("may-allocate", 0, 0)]
    assert calls_of(function, "@snprintf") == [("unknown", 0, 0)]
    assert calls_of(function, "@checksum") == calls_of(function, "@free") == []
    (label,) = (item for item in function["instructions"] if "alloca [64 x i8]" in item["text"])
    assert (label["class"], label["size"], label["bytes"]) == ("stack", 64, 0)
    assert {item["match"] for item in function["instructions"]} == {"exact"}
    assert (function["unmatched"], function["warning"]) == ([], None)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_known_answers(analyzed, level):
    traced_with_ir(analyzed, "hidden.c", level)
    assert_known_answers(function_in(analyzed, "frame"))
    host = function_in(analyzed, "scratch")
    assert (host["function"], host["inlined"], host["allocations"]) == ("frame", "scratch", 100)
    text = analyzed.cli("ir", "t.trace", "frame", "--ir", "code.ll").stdout
    full = analyzed.cli("ir", "t.trace", "frame", "--ir", "code.ll", "--full").stdout
    assert "ret double" in full and ("ret double" in text) == (level == "-O2")
    assert "complain can reach malloc" in text


@pytest.mark.parametrize("source", ["bitcode", "folder", "embedded"])
def test_other_sources_of_ir(analyzed, source):
    (analyzed.folder / "ir/deep").mkdir(parents=True)
    build(analyzed, "hidden.c", "-c", "-emit-llvm", name="ir/deep/code.bc")
    second = [PROGRAMS / "plugin.c", "-fembed-bitcode"] if source == "embedded" else []
    analyzed.trace(build(analyzed, "hidden.c", *second))
    place = {"bitcode": "ir/deep/code.bc", "folder": "ir", "embedded": None}[source]
    assert_known_answers(function_in(analyzed, "frame", place))


def test_lli_keeps_its_ir_in_the_trace(analyzed):
    build(analyzed, "hidden.c", "-S", "-emit-llvm", name="code.ll")
    analyzed.trace("lli", "code.ll", env={"JITDUMPDIR": str(analyzed.folder)})
    assert_known_answers(function_in(analyzed, "frame", None))


def test_missing_ir_names_the_flags(analyzed):
    analyzed.trace(build(analyzed, "hidden.c"))
    assert "-S -emit-llvm" in analyzed.cli("ir", "t.trace", "frame", status=2).stderr


def test_awkward_calls(analyzed):
    program = traced_with_ir(analyzed, "calls.c")
    function = function_in(analyzed, "awkward")

    def at(marker):
        items = on_line(function, "calls.c", marker)
        return [(item["allocations"], item["bytes"], item["match"]) for item in items]

    assert (at("first copy"), at("second copy")) == ([(1, 1, "exact")], [(1, 2, "exact")])
    assert at("/* twins") == [(2, 8, "ambiguous"), (0, 0, "ambiguous")]
    (indirect,) = on_line(function, "calls.c", "/* indirect")
    assert (indirect["allocations"], sorted(indirect["targets"])) == (9, ["large", "small"])
    for marker in "keep(ends_in_malloc", "    ends_in_small()":
        (item,) = on_line(function, "calls.c", marker)
        assert (item["class"], item["allocations"], item["tail_call"]) == ("hidden", 1, True)
        assert "tail call" in item["explanation"]
    stack = [
        (item["size"], item["dynamic"])
        for item in function["instructions"]
        if item["class"] == "stack"
    ]
    assert stack == [(5 * 24, False), (None, True)]
    assert function_in(analyzed, "melted")["function"] == "quiet"
    assert "melted allocated nothing" in analyzed.cli("hidden", "t.trace", "melted").stdout
    checked, wrong = check_matches(analyzed.json("ir", "t.trace", "--ir", "code.ll"), program)
    assert checked > 10 and wrong == []


@pytest.mark.parametrize("change", ["shifted", "edited", "gcc"])
def test_ir_of_another_build_is_detected(analyzed, change):
    text = (PROGRAMS / "hidden.c").read_text()
    edits = {
        "shifted": "\n" + text,
        "edited": text.replace("    void *small", "\n\n\n\n    void *small"),
    }
    (analyzed.folder / "hidden.c").write_text(edits.get(change, text))
    build(analyzed, analyzed.folder / "hidden.c", "-S", "-emit-llvm", name="code.ll")
    analyzed.trace(analyzed.build("hidden.c", compiler="gcc" if change == "gcc" else "clang"))
    function = function_in(analyzed, "frame")
    assert "belong to this binary" in function["warning"]
    assert sum(item["allocations"] for item in function["unmatched"]) == 500
    assert "unmatched" in analyzed.cli("ir", "t.trace", "frame", "--ir", "code.ll").stdout


def test_cxx(analyzed):
    traced_with_ir(analyzed, "objects.cpp")
    function = function_in(analyzed, "scene")

    def at(marker):
        items = on_line(function, "objects.cpp", marker)
        return [
            (item["class"], item["allocations"], item["bytes"])
            for item in items
            if item["allocations"]
        ]

    assert (at("// unique"), at("// vector")) == ([("heap", 10, 80)], [("heap", 10, 1000)])
    assert at("// virtual") == [("hidden", 10, 200)]
    throwing = on_line(function, "objects.cpp", "// throws")
    assert throwing[0]["class"] == "heap" and all(item["only_throwing"] for item in throwing)
    assert not any(
        item["only_throwing"] for item in function["instructions"] if item["allocations"]
    )


def test_rust(analyzed):
    analyzed.run("rustc", "-O", "-g", "--emit=llvm-ir,link", PROGRAMS / "nested.rs")
    analyzed.trace("./nested")
    function = function_in(analyzed, "table", "nested.ll")
    assert [
        (item["class"], item["line"], item["allocations"], item["bytes"])
        for item in function["instructions"]
        if item["allocations"]
    ] == [
        ("heap", line_of("nested.rs", "// boxed"), 10, 240),
        ("hidden", line_of("nested.rs", "// calls"), 10, 1000),
    ]


def test_large_real_program(space):
    sources = ["/usr/share/duktape/duktape.c", WORKLOADS / "script_host.c", "-I/usr/share/duktape"]
    space.run("clang", "-O2", "-g", "-fembed-bitcode", *sources, "-lm", "-o", "duktape")
    space.trace("./duktape")
    document = space.json("ir", "t.trace")
    innermost, every = document["innermost_frames"], document["all_frames"]
    assert innermost["all"] == space.totals()["allocations"]
    assert innermost["exact"] >= 0.99 * innermost["all"] and every["exact"] >= 0.95 * every["all"]
    checked, wrong = check_matches(document, space.folder / "duktape")
    assert checked > 200 and wrong == []
