"""`ir --asm`, against objdump and the programs' own counts."""

import re
import shutil

import pytest
from harness import answers, line_of


def listing(space, function, *options, trace="t.trace"):
    return space.json("ir", trace, function, "--asm", *options)["functions"]


def measured(function):
    return [each for each in function["instructions"] if each["allocations"]]


def objdump(space, binary, *symbols):
    """The text of each instruction of those symbols, by its address."""
    dumps = (
        space.run("objdump", "-dwMintel", f"--disassemble={s}", binary).stdout for s in symbols
    )
    found = re.findall(r"^ +(\w+):\t[^\t]+\t(.*)$", "".join(dumps), re.MULTILINE)
    return {int(address, 16): text for address, text in found}


def check_against_objdump(function, expected):
    assert {each["offset"] for each in function["instructions"]} == set(expected)
    for each in function["instructions"]:
        named = re.match(r"call .*<([^@+>]+)[@>]", expected[each["offset"]])
        assert ("through" in each and not each["tail_call"]) == expected[each["offset"]].startswith(
            "call"
        )
        if named and not named[1].startswith("_DYNAMIC"):
            assert each["callee_symbol"].split("@")[0] == named[1]


@pytest.mark.parametrize(
    ("flags", "through"),
    [([], "plt"), (["-fno-plt"], "got"), (["-no-pie", "-fcf-protection", "-Wl,-z,ibtplt"], "plt")],
)
def test_gcc(analyzed, flags, through):
    program = analyzed.build("assembly.cpp", *flags)
    expected = answers(analyzed.trace(program).stdout)["mixed"]
    (mixed,) = listing(analyzed, "mixed")
    check_against_objdump(mixed, objdump(analyzed, program, "mixed", "mixed.cold"))
    assert (mixed["allocations"], mixed["bytes"]) == expected
    calls = {each["line"]: each for each in measured(mixed)}
    direct, hidden, indirect, inlined, seldom = (
        calls.pop(line_of("assembly.cpp", marker))
        for marker in ("// direct", "// hidden", "// indirect", "only_inlined(40)", "// seldom")
    )
    assert not calls
    assert (direct["class"], direct["callee"], direct["through"]) == ("heap", "malloc", through)
    assert (hidden["class"], hidden["callee"], hidden["bytes"]) == ("hidden", "leaf", 5000)
    assert (indirect["callee"], sorted(indirect["targets"])) == (None, ["leaf", "other_leaf"])
    assert inlined["inlined_line"] == line_of("assembly.cpp", "// in only_inlined")
    assert (seldom["cold"], seldom["allocations"], direct["cold"]) == (True, 5, False)


def test_inlined_functions_tail_calls_and_cpu_samples(analyzed):
    analyzed.trace(analyzed.build("assembly.cpp"), env={"ALLOCTRACE_CPU": "1"})
    (host,) = listing(analyzed, "only_inlined")
    assert (host["function"], host["inlined"], host["bytes"]) == ("mixed", "only_inlined", 2000)
    (host,) = listing(analyzed, "quiet")
    own = {each["line"] for each in host["instructions"] if not each["of_host"]}
    assert (host["allocations"], own) == (0, {line_of("assembly.cpp", "void quiet")})
    jump = listing(analyzed, "jumps_away")[0]["instructions"][-1]
    assert (jump["callee"], jump["tail_call"]) == ("malloc", True)

    (spin,) = listing(analyzed, "spin", "--metric", "cpu")
    assert spin["seconds"] == analyzed.under("spin", "--metric", "cpu")["seconds"] > 0
    assert sum(each["own_seconds"] for each in spin["instructions"]) == pytest.approx(
        spin["seconds"]
    )
    (run,) = listing(analyzed, "run")
    (call,) = (each for each in run["instructions"] if each.get("callee") == "spin")
    assert (call["seconds"], call["own_seconds"]) == (spin["seconds"], 0)

    text = analyzed.cli("ir", "t.trace", "mixed", "--asm").stdout
    assert re.search(r"leaf\(100\); +// hidden\n.*\n +50 +4.9 KiB .*hidden .* call .*<leaf>", text)
    assert "the cold part" in text
    assert "--asm" in analyzed.cli("ir", "t.trace", "mixed", status=2).stderr


def test_stripped_library(analyzed):
    library = analyzed.library("assembly.cpp", "libcases.so", "-Dmain=unused")
    expected = objdump(analyzed, library, "mixed", "mixed.cold")
    analyzed.run("strip", library)
    (analyzed.folder / "main.c").write_text("int run(void); int main(void) { return run(); }")
    analyzed.run("gcc", "main.c", library, "-o", "main")
    counts = answers(analyzed.trace("./main").stdout)["mixed"]
    (mixed,) = listing(analyzed, "mixed")
    check_against_objdump(mixed, expected)
    assert (mixed["allocations"], mixed["bytes"]) == counts
    (seldom,) = (each for each in measured(mixed) if each["cold"])
    (nameless,) = listing(analyzed, f"libcases.so+{seldom['offset']:#x}")
    assert nameless["bytes"] == 5000


def test_bundles_and_errors(analyzed):
    program = analyzed.build("assembly.cpp")
    analyzed.trace(program)
    analyzed.cli("pack", "t.trace", "-o", "t.pack")
    whole = listing(analyzed, "mixed")
    assert listing(analyzed, "mixed", trace="t.pack") == whole
    (analyzed.folder / "old").mkdir()
    shutil.move(program, analyzed.folder / "old")
    assert listing(analyzed, "mixed", "--debug-dir", "old", trace="t.pack") == whole
    for arguments, message in [
        (["t.pack", "mixed"], "A bundle holds no binaries.*--debug-dir"),
        (["t.pack", "mixde"], "Near matches: mixed"),
        (["t.trace"], "needs a trace and a function"),
        (["t.trace", "libc.so.6+0xffffffff"], "has no code at 0xffffffff"),
        (["t.trace", "libnone.so+0x10"], "loaded no file libnone.so"),
    ]:
        assert re.search(message, analyzed.cli("ir", *arguments, "--asm", status=2).stderr)


def test_vector_instructions_that_capstone_lacks(space):
    (space.folder / "wide.c").write_text(r"""
    void wide(void) {
        __asm__("vpdpbusd 64(%rax,%rbx,4), %zmm1, %zmm2; kmovq %k1, %rax;"
                "vaddph 4096(%rax), %zmm1, %zmm2;"
                "vpshldw $3, %zmm1, %zmm2, %zmm3; vzeroupper; vcmpph $1, 0(%rip), %zmm1, %k1");
    }
    int main(void) {}
    """)
    space.run("gcc", "wide.c", "-o", "wide")
    space.trace("./wide")
    check_against_objdump(listing(space, "wide")[0], objdump(space, "wide", "wide"))


def test_julia(space, julia):
    code = """
    @noinline f() = Ref(1.5)
    @noinline g(a) = (f(), Ref(a))
    const SINK = Any[0]
    run() = for _ in 1:10; SINK[1] = Base.inferencebarrier(g)(SINK); end
    run()
    """
    space.julia(julia, "-e", code)
    (g,) = (each for each in listing(space, "g") if not each["wrapper"])
    found = {each["class"]: (each["callee"], each["allocations"]) for each in measured(g)}
    assert found["hidden"] == ("f", 10)
    assert re.fullmatch(r"ijl_gc_(pool|small)_alloc", found["heap"][0]) and found["heap"][1] == 10


def test_numba(space):
    script = space.folder / "kernel.py"
    script.write_text(
        "import numba, numpy\n"
        "@numba.njit\ndef lookup(n): return numpy.empty(n)\n"
        "for _ in range(7): lookup(100)\n"
    )
    space.python(script)
    (kernel,) = (each for each in listing(space, "lookup") if each["module"] == "[jit]")
    (call,) = measured(kernel)
    assert (call["line"], call["allocations"]) == (3, 7)
    assert call["callee_symbol"].startswith("NRT_MemInfo_alloc")
