"""The manylinux wheel and its tarball, used by an unprivileged user whose home has a space.

This is one test, so that one worker builds and installs once. soak_wheel.py has other systems.
"""

import re
import shutil
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import JULIAS, PYTHON, ROOT, answers
from test_julia import check_against_julia
from test_numba import by_outermost_kernel, counted
from test_prompt import LIMITS
from wheels import HOME, Account, copy_packages

TOOLS = sysconfig.get_path("purelib")  # has Numba and pytest
GLIBC = r"linux-vdso|/lib64/ld-linux|lib(c|dl|m|pthread|rt)\.so"


def check_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name.split(".data/data/")[-1]: name for name in archive.namelist()}

        def text(name):
            return archive.read(files[f"share/doc/alloctrace/licenses/{name}"]).decode()

        entries = re.findall(r"^(\S+) \S+\n  licence  (.*)\n  used as  (.*)", text("NOTICE"), re.M)
        bundled = {Path(name).name for name in files if "/bundled/lib" in name}
        assert {use for *_, uses in entries for use in uses.split(", ")} > bundled > {"libdw.so.1"}
        for library, licence, _ in entries:
            held = [name.split("/")[5] for name in files if f"/licenses/{library}/" in name]
            assert any(re.match("COPYING|LICEN", name) for name in held)
            assert "recipe" in held or "GPL" not in licence
        assert "Version 3, 29 June 2007" in text("GPL-3")
        source = archive.open(files["share/doc/alloctrace/licenses/alloctrace-source.tar.gz"])
        with tarfile.open(fileobj=source) as tree:
            assert "alloctrace/analyzer/frames/demangler.c" in tree.getnames()


def check_libraries(user):
    """The command takes only glibc from the system, and the program takes nothing from us."""
    system = {"LD_LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu"}
    for line in user.run("ldd", "env/bin/alloctrace", env=system).stdout.splitlines():
        assert re.match(GLIBC, line.strip()) or f"=> {HOME}/env/" in line
    program = user.build("own_unwinder.cpp", "-Wl,--no-as-needed", "-lunwind", "-lzstd")
    assert user.trace(program, env={"ALLOCTRACE_VERIFY": "1"}).stdout == user.run(program).stdout
    assert user.under("thrower()")["allocations"] >= 5


def check_top(user):
    """The bundled ncurses finds the system's description of the terminal, and draws with it."""
    command = "timeout --foreground 2 alloctrace top -- sleep 9"
    terminal = {"TERM": "xterm-256color"}
    screen = user.run("script", "-qc", command, "/dev/null", env=terminal).stdout
    assert "\033[?1049h" in screen and "░" in screen


def check_python_dash_m(user):
    """The program gets none of what Python does to its own signals and locale."""
    script = "grep SigIgn /proc/self/status; echo $LC_CTYPE"
    clean = "env", "-u", "LC_CTYPE", "--default-signal"
    traced = user.run(*clean, "python", "-m", "alloctrace", "record", "sh", "-c", script)
    assert traced.stdout == user.run(*clean, "sh", "-c", script).stdout


def check_numba_and_pytest(user):
    (site,) = user.folder.glob("env/lib/*/site-packages")
    (site / "tools.pth").write_text(TOOLS)
    shutil.copy(PYTHON / "numba_cases.py", user.folder)
    expected = answers(user.trace("python", "numba_cases.py").stdout)
    assert by_outermost_kernel(counted(user), f"{HOME}/numba_cases.py") == expected != {}

    (user.folder / "test_limits.py").write_text(LIMITS)
    tests = "-m", "pytest", "test_limits.py"
    assert "1 failed, 1 passed" in user.cli("python", *tests, status=1).stdout
    assert "not running under the tracer" in user.run("python", *tests, status=1).stdout


def check_julia(user, julia):
    shutil.copy(ROOT / "tests/julia/cases.jl", user.folder)
    assert check_against_julia(user, user.trace(julia, "cases.jl").stdout)
    code = "f() = zeros(1000); f(); print(stderr, @allocations f()); @alloctrace f()"
    ran = user.cli("julia", "-e", code, env={"ALLOCTRACE_JULIA": julia})
    assert re.match(rf"{ran.stderr} allocations? ", ran.stdout)


def check_tarball(user, tarball):
    """It has no space in its path, so the bare LD_PRELOAD form works, and so does the header."""
    (user.folder / "uses.c").write_text(
        "#include <alloctrace.h>\nint main(void) { return !alloctrace_is_present(); }"
    )
    script = f"""tar -C /tmp -xf {tarball.name}; cd /tmp/alloctrace-*
        cc $(PKG_CONFIG_PATH=share/pkgconfig pkg-config --cflags alloctrace) ~/uses.c
        LD_PRELOAD=$(bin/alloctrace --preload-path) ./a.out; bin/alloctrace report *.trace"""
    assert "allocations" in user.run("sh", "-ec", script).stdout


def test_wheel(tmp_path):
    if not JULIAS:
        pytest.skip("No Julia.")
    wheel, tarball = copy_packages(tmp_path)
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    check_licences(wheel)
    julia = str(Path(JULIAS[-1]).resolve())
    user = Account(tmp_path, shown=[TOOLS, Path(julia).parent.parent])
    assert user.run("id", "-u").stdout != "0\n"
    user.run("test", "!", "-e", ROOT / "meson.build")

    user.install(wheel)
    user.check_c()
    user.check_python()
    check_libraries(user)
    check_top(user)
    check_python_dash_m(user)
    check_numba_and_pytest(user)
    check_julia(user, julia)
    check_tarball(user, tarball)
