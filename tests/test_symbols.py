"""From addresses to functions, files and lines."""

import pexpect
import pytest
from harness import PROGRAMS, functions, line_of

BUILDS = {
    "gcc-dwarf5": ("g++", "-gdwarf-5"),
    "gcc-dwarf4": ("g++", "-gdwarf-4"),
    "gcc-O0": ("g++", "-O0"),
    "gcc-split": ("g++", "-gsplit-dwarf"),
    "gcc-lto": ("g++", "-flto"),
    "gcc-compressed": ("g++", "-gz"),
    "clang-dwarf5": ("clang++", "-gdwarf-5"),
    "clang-dwarf4": ("clang++", "-gdwarf-4"),
}


def place(frame):
    return frame["function"], frame["line"], frame["inlined"]


@pytest.mark.parametrize("build", BUILDS)
def test_inlined_cxx_is_charged_to_own_lines(analyzed, build):
    compiler, flag = BUILDS[build]
    analyzed.trace(analyzed.build("containers.cpp", flag, compiler=compiler))
    names, grows = analyzed.report()["rows"][:2]
    assert (names["allocations"], grows["allocations"], grows["bytes"]) == (20, 11, 8 * 2047)
    assert place(names["frames"][0]) == (
        "shop::fill(char const*)",
        line_of("containers.cpp", "// by name"),
        False,
    )
    assert grows["frames"][0]["file"] == str(PROGRAMS / "containers.cpp")
    assert "push_back" in grows["path"][-1]["function"]
    (row,) = analyzed.report("--by", "stack", "--focus", "Basket")["rows"]
    assert [place(frame) for frame in row["frames"] if frame["function"].startswith("shop::")] == [
        ("shop::Basket<long>::add(long)", line_of("containers.cpp", "// appends"), True),
        ("shop::fill(int)", line_of("containers.cpp", "// calls add"), False),
    ]


def test_very_long_name_is_demangled(analyzed):
    analyzed.trace(analyzed.build("containers.cpp"))
    (row,) = analyzed.report("--focus", "long_name")["rows"]
    assert functions(row)[0].startswith("long_name<APairWith") and len(functions(row)[0]) > 5000
    assert "APairWith" not in analyzed.cli("report", "t.trace").stdout
    # Only on a terminal are lines cut to a width.
    options = {"cwd": analyzed.folder, "env": {"NO_COLOR": "1"}, "dimensions": (24, 140)}
    shown = pexpect.run(f"{analyzed.analyzer} report t.trace", encoding="utf-8", **options)
    assert "long_name" in shown and max(map(len, shown.splitlines())) <= 140


def test_cxx_without_debug_data(analyzed):
    analyzed.trace(analyzed.build("containers.cpp", "-g0", "-O0"))
    frame = analyzed.report()["rows"][0]["frames"][0]
    assert (frame["function"], frame["file"], frame["line"]) == (
        "shop::fill(char const*)",
        None,
        None,
    )


@pytest.mark.parametrize("flags", [[], ["-O"], ["-O", "-Csymbol-mangling-version=v0"]], ids=str)
def test_rust(analyzed, flags):
    analyzed.run("rustc", "-g", *flags, PROGRAMS / "vectors.rs")
    analyzed.trace("./vectors")
    row = analyzed.report()["rows"][0]
    assert (row["allocations"], row["bytes"]) == (25, 800)
    assert place(row["frames"][0])[:2] == (
        "vectors::shapes::boxes",
        line_of("vectors.rs", "// boxes"),
    )


@pytest.mark.parametrize("where", ["beside", "debug-dir", "build-id"])
def test_separate_debug_file(analyzed, where):
    program = analyzed.build("counts.c", "-Wl,--build-id=0xabcdef12")
    analyzed.run("objcopy", "--only-keep-debug", program, "counts.debug")
    link = [] if where == "build-id" else ["--add-gnu-debuglink=counts.debug"]
    analyzed.run("objcopy", "--strip-all", *link, program)
    output = analyzed.trace(program).stdout
    if where == "beside":
        return analyzed.check_answers(output)
    name = "elsewhere/counts.debug" if link else "elsewhere/.build-id/ab/cdef12.debug"
    (analyzed.folder / name).parent.mkdir(parents=True)
    (analyzed.folder / "counts.debug").rename(analyzed.folder / name)
    analyzed.check_answers(output, "--debug-dir", "elsewhere")


def test_stripped_code_is_module_and_offset(analyzed):
    program = analyzed.build("counts.c")
    analyzed.run("strip", program, "-o", "stripped")
    analyzed.trace("./stripped")
    frame = analyzed.report()["rows"][0]["frames"][0]
    assert (frame["function"], frame["module"]) == (None, str(analyzed.folder / "stripped"))
    assert f"stripped+{frame['offset']:#x}" in analyzed.cli("report", "t.trace").stdout
    named = analyzed.run("addr2line", "-fe", program, hex(frame["offset"])).stdout.split()
    assert named[0] == "by_malloc" and f":{line_of('counts.c', 'malloc(24)')}" in named[1]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_rebuilt_binary_is_refused_by_name(analyzed, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program = analyzed.build("counts.c", flag)
    output = analyzed.trace(program).stdout
    (analyzed.folder / "old").mkdir()
    program.rename(analyzed.folder / "old/counts")
    analyzed.build("counts.c", flag, "-O1")
    text = analyzed.cli("report", "t.trace").stdout
    assert f"{program} was rebuilt" in text and "by_malloc" not in text
    analyzed.check_answers(output, "--debug-dir", "old")
