"""An allocator that the hooks cannot see is named as a gap, if it was used."""

import pytest
from harness import JEMALLOC, LIBRARIES, PRELOAD, Workspace

HOST = """
#include <dlfcn.h>
int main(int count, char **words) {
    ((void (*)(void))dlsym(dlopen(words[1], RTLD_NOW), words[2]))();
}
"""


@pytest.fixture(scope="module")
def jemalloc(tmp_path_factory):
    """The flags that link Debian's jemalloc with its public names changed."""
    space = Workspace(tmp_path_factory.mktemp("jemalloc"))
    symbols = space.run("nm", "-D", "--defined-only", "-j", JEMALLOC).stdout.split()
    (space.folder / "names").write_text("".join(f"{name} _rjem_{name}\n" for name in symbols))
    space.run("objcopy", "-g", "--redefine-syms=names", LIBRARIES / "libjemalloc_pic.a", "rjem.a")
    return [space.folder / "rjem.a", "-lm"]


def gaps(space, *options, trace="t.trace"):
    found = space.report(*options, trace=trace)["gaps"]
    return [gap["text"] for gap in found if gap["kind"] == "allocator"]


def check_fails_naming(space, *words, trace="t.trace"):
    result = space.cli("check", trace, "--max-peak", "10M", status=None)
    assert result.returncode == 1
    assert all(word in result.stdout + result.stderr for word in words)


def test_stripped_in_the_program(analyzed, jemalloc):
    program = analyzed.build("private_jemalloc.c", *jemalloc, "-s")
    analyzed.trace(program)
    check_fails_naming(analyzed, str(program), "(jemalloc)")
    for options in (["--heap", "all"], ["--heap", "malloc"], ["--focus", "nothing"]):
        assert len(gaps(analyzed, *options)) == 1
    assert "(jemalloc)" in analyzed.cli("doctor", program, status=None).stdout
    analyzed.cli("pack", "t.trace", "-o", "t.pack")
    program.unlink()
    check_fails_naming(analyzed, str(program), "(jemalloc)", trace="t.pack")


def test_in_a_library(space, jemalloc):
    library = space.library("private_jemalloc.c", "libholder.so", *jemalloc)
    (space.folder / "host.c").write_text(HOST)
    # jemalloc's thread-local data is too large for a library that is loaded late.
    host = space.build(space.folder / "host.c", "-Wl,--no-as-needed", library)
    space.trace(host, library, "hold")
    assert space.report("--heap", "jemalloc")["totals"]["peak_bytes"] == 40 * 1000000
    assert not gaps(space)
    space.trace(host, library, "map")
    space.cli("check", "t.trace", "--max-peak", "10M")
    assert not gaps(space)


def test_a_plugins_own_malloc_only_if_it_is_used(space):
    (space.folder / "host.c").write_text(HOST)
    (space.folder / "own.c").write_text(
        "#include <sys/mman.h>\n#include <string.h>\nstatic void *volatile block;\n"
        "void *malloc(size_t size) { return (char *)mmap(0, size + 16, 3, 0x22, -1, 0) + 16; }\n"
        "void hold(void) { block = malloc(20 << 20); }\n"
        'void idle(void) { block = strdup("from libc"); }\n'
    )
    library = space.library(space.folder / "own.c", "libown.so", "-Wl,-Bsymbolic", "-fno-inline")
    host = space.build(space.folder / "host.c")
    space.trace(host, library, "hold")
    check_fails_naming(space, "libown.so uses")
    space.trace(host, library, "idle")
    space.cli("check", "t.trace", "--max-peak", "10M")


@pytest.mark.parametrize("name", ["jemalloc.so.2", "mimalloc.so.2", "tcmalloc_minimal.so.4"])
def test_a_hooked_allocator_is_no_gap(space, name):
    space.trace(space.build("counts.c"), preload=f"{PRELOAD}:{LIBRARIES}/lib{name}")
    assert not gaps(space)


def test_calls_that_pass_the_hooks_by(space):
    (space.folder / "direct.c").write_text(
        "void *mi_malloc(unsigned long);\nint main(void) { return !mi_malloc(20 << 20); }\n"
    )
    space.trace(space.build(space.folder / "direct.c", LIBRARIES / "libmimalloc.so.2"))
    assert space.report("--heap", "malloc", "--focus", "main")["totals"]["bytes"] == 20 << 20
    assert not gaps(space)


def test_go(space):
    (space.folder / "main.go").write_text(
        'package main\nimport "C"\nvar held []byte\nfunc main() { held = make([]byte, 50<<20) }\n'
    )
    space.run("go", "build", "-o", "plain", "main.go")
    space.run("strip", "-o", "stripped", "plain")
    for program in ("./plain", "./stripped"):
        space.cli("record", "-o", "t.trace", "--", program)
        check_fails_naming(space, "Go's heap")
