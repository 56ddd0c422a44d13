"""What cannot be traced is said, by the report and by doctor."""

import os
import shutil

import pytest
from harness import PROGRAMS


def problems(space, *command):
    lines = space.cli("doctor", *command).stdout.splitlines()
    return " ".join(line for line in lines if line.startswith("problem"))


def test_doctor_finds_nothing_wrong(analyzed):
    assert problems(analyzed) == problems(analyzed, analyzed.build("counts.c"), "--flag") == ""
    assert "-g" in analyzed.cli("doctor", analyzed.build("counts.c", "-g0")).stdout
    assert "No such file" in problems(analyzed, "absent")
    output = analyzed.cli("doctor", env={"ALLOCTRACE_OUTPUT": "absent/t"}).stdout
    assert "cannot be written" in output and "1 problem found" in output


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_static(analyzed, flag):
    program = analyzed.build("counts.c", flag)
    script = analyzed.folder / "script"
    script.write_text(f"#!/usr/bin/env {program}\n")
    script.chmod(0o755)
    assert "statically" in problems(analyzed, program) and "statically" in problems(
        analyzed, script
    )
    result = analyzed.cli("run", "--", program)
    assert "statically" in result.stderr and "allocations" not in result.stdout
    for command, complete in (f"exec {program}", False), (f"{program}; true", True):
        analyzed.trace("sh", "-c", command)
        report = analyzed.report()
        assert report["complete"] == complete and "is linked statically" in str(report["notes"])


def test_emptied_environment(space):
    space.trace("env", "-i", "/bin/true")
    assert "no LD_PRELOAD" in str(space.report()["notes"])


def test_setuid(space):
    program = shutil.which("su") if os.getuid() else space.build("counts.c")
    if not os.getuid():
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
    assert "setuid" in problems(space, program)


def test_other_architecture(space):
    program = space.build("counts.c")
    data = program.read_bytes()
    program.write_bytes(data[:18] + b"\xb7\0" + data[20:])
    assert "another architecture" in problems(space, program)


@pytest.mark.parametrize(
    ("compiler", "kind"),
    [("gcc", "address"), ("gcc", "thread"), ("gcc", "leak"), ("clang", "address")],
)
def test_sanitizers_run_as_they_would(space, compiler, kind):
    (space.folder / "plugin.c").write_text("__thread char big[9999]; char *get() { return big; }")
    space.run("gcc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so")
    (space.folder / "opens.c").write_text(
        "#include <dlfcn.h>\n__attribute__((constructor)) void opens(void) {\n"
        '((char *(*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_GLOBAL), "get"))(); }'
    )
    program = space.build("unusual.c", "opens.c", f"-fsanitize={kind}", compiler=compiler)
    assert space.trace(program, "threads", "3").stdout == "few 9 216 0\n"
    name = f"{kind.title()}Sanitizer"
    text = space.cli("report", "t.trace").stdout
    assert "not traced" in text.splitlines()[0] and name in text
    assert not space.report()["complete"] and name in problems(space, program)


def test_allocator_in_the_executable(space):
    program = space.build("hidden.c", PROGRAMS / "bump_allocator.c")
    space.trace(program)
    assert space.report()["complete"] and space.report()["totals"]["allocations"] >= 500
    assert "allocator linked into it" not in space.cli("doctor", program, status=None).stdout


def test_allocator_in_a_plugin(space):
    (space.folder / "own.c").write_text(
        "#include <sys/mman.h>\n"
        "void *malloc(size_t size) { return (char *)mmap(0, size + 16, 3, 0x22, -1, 0) + 16; }\n"
        "__attribute__((constructor)) void start(void) { *(volatile char *)malloc(99) = 1; }"
    )
    plugin = space.library(space.folder / "own.c", "libown.so", "-Wl,-Bsymbolic")
    space.trace("/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL('{plugin}')")
    assert "libown.so has a malloc of its own" in str(space.report()["notes"])
