"""Builds the wheel, and uses it as an unprivileged user on a system that has no checkout."""

import fcntl
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Workspace, answers

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "alloctrace"
TOOLCHAIN = CACHE / "manylinux/env"
HOME = "/home/some one"
NOBODY = 65534
BECOME_NOBODY = f"""import os, sys
if os.getuid() == 0:
    os.setgroups([]), os.setgid({NOBODY}), os.setuid({NOBODY})
os.execvp(sys.argv[1], sys.argv[1:])"""

# A bytearray's buffer has one byte more than was asked for.
BUFFERS = """def make():
    return [bytearray(70000) for _ in range(25)]
make()
"""


def copy_packages(folder):
    """Brings the wheel and the tarball up to date, and returns copies of them in the folder."""
    if not shutil.which("micromamba") and not shutil.which("conda"):
        pytest.skip("The wheel's toolchain needs micromamba.")
    with open(BUILD / "wheel.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        made = Workspace(ROOT).run("scripts/package", "wheel", timeout=1200).stdout.splitlines()
        return [Path(shutil.copy(path, folder)) for path in made]


class Account(Workspace):
    """Runs commands in a sandbox, where the workspace is HOME and the system is that of `root`.

    `shown` are further folders that the sandbox can read. Only this machine's tools build there.
    """

    def __init__(self, folder, root="/", python="/usr/bin/python3", shown=()):
        super().__init__(folder)
        self.outside = Workspace(folder)
        self.interpreter = python
        self.sandbox = ["bwrap", "--dev", "/dev", "--proc", "/proc", "--clearenv"]
        self.sandbox += ["--perms", "1777", "--tmpfs", "/tmp"]
        for name in "bin", "etc", "lib", "lib64", "sbin", "usr":
            self.sandbox += ["--ro-bind-try", Path(root, name), f"/{name}"]
        for path in map(Path, [*shown, HOME]):
            for parent in reversed(path.parents[:-1]):
                self.sandbox += ["--perms", "755", "--dir", parent]
            if path != Path(HOME):
                self.sandbox += ["--ro-bind", path, path]
        self.sandbox += ["--bind", folder, HOME, "--chdir", HOME]
        folder.chmod(0o777)
        self.use(f"{HOME}/env")

    def use(self, prefix):
        """Puts that installation first on the PATH."""
        self.analyzer = "alloctrace"
        self.path = f"{prefix}/bin:{Path(self.interpreter).parent}:/usr/bin:/bin"

    def run(self, *command, env=None, **options):
        variables = {"HOME": HOME, "PATH": self.path, "DEBUGINFOD_URLS": ""} | (env or {})
        settings = [word for pair in variables.items() for word in ("--setenv", *pair)]
        become = [self.interpreter, "-Ic", BECOME_NOBODY]
        return super().run(*self.sandbox, *settings, *become, *command, **options)

    def build(self, source, *flags, **options):
        return f"./{self.outside.build(source, *flags, **options).name}"

    def trace(self, *command, **options):
        return self.run("alloctrace", "record", "-o", "t.trace", "--", *command, **options)

    def install(self, wheel):
        self.run(self.interpreter, "-m", "venv", "env")
        self.run("env/bin/python", "-m", "pip", "install", "--no-index", wheel.name)

    def check_c(self):
        """The counts equal the program's own, and the bundled libunwind agrees with each stack."""
        program = self.build("counts.c", compiler=TOOLCHAIN / "bin/x86_64-conda-linux-gnu-gcc")
        output = self.trace(program, env={"ALLOCTRACE_VERIFY": "1"}).stdout
        self.check_answers(output)
        verified = self.report()["verified"]
        assert verified["stacks"] >= sum(counts[0] for counts in answers(output).values())
        assert verified["different"] == 0
        assert re.search(r"counts\.c:\d+ +by_malloc", self.cli("run", "--", program).stdout)

    def check_python(self):
        (self.folder / "buffers.py").write_text(BUFFERS)
        self.run("python", "-m", "alloctrace", "record", "-o", "t.trace", "python", "buffers.py")
        rows = self.report("--by", "line,size", "--focus", "make")["rows"]
        (row,) = (row for row in rows if row["bytes"] == 25 * 70001)
        assert (row["allocations"], row["frames"][0]["line"]) == (25, 2)
        code = "import alloctrace\nwith alloctrace.trace(): bytearray(9999)"
        assert "9.8 KiB" in self.run("python", "-m", "alloctrace", "python", "-c", code).stdout
