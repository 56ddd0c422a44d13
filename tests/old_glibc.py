"""Builds the preload and the test programs against glibc 2.28, and runs them under its loader."""

import os
import shutil
from pathlib import Path

import pytest
from harness import BUILD, LIBRARIES, PRELOAD, ROOT, Workspace

# A conda environment with a sysroot of that version, compilers for it, and libunwind.
PREFIX = Path(os.environ.get("OLD_GLIBC_PREFIX") or "/nonexistent")
SYSTEM = PREFIX / "x86_64-conda-linux-gnu/sysroot/lib64"
LOADER = "ld-linux-x86-64.so.2"
GCC, GXX = (PREFIX / f"bin/x86_64-conda-linux-gnu-{name}" for name in ("gcc", "g++"))


def build_tracer(folder):
    """Puts a preload that is built against the old glibc into the folder, beside the analyzer."""
    if not SYSTEM.exists():
        pytest.skip("No glibc 2.28. Install micromamba; then run scripts/test.")
    headers = [ROOT / "preload", ROOT / "preload/include", BUILD / "preload", PREFIX / "include"]
    Workspace(folder).run(
        GCC,
        *"-shared -fPIC -O1 -D_GNU_SOURCE -Wall -Werror -fvisibility=hidden -fno-plt".split(),
        "-foptimize-sibling-calls",
        *(f"-I{path}" for path in headers),
        *("-idirafter", "/usr/include", "-isystem", "/usr/include/capstone"),
        f'-DLIBUNWIND_FOLDER="{PREFIX}/lib"',
        *sorted((ROOT / "preload").rglob("*.c")),
        *(LIBRARIES / f"lib{name}.a" for name in ("capstone", "zstd", "xxhash")),
        "-ldl",
        "-Wl,--no-undefined,--exclude-libs,ALL,--gc-sections,-z,now,-z,nodelete",
        "-oliballoctrace.so",
    )
    shutil.copy(BUILD / "alloctrace", folder)
    return folder


class OldWorkspace(Workspace):
    """Its programs run on the glibc in the folder `system`, and its traces use the old preload."""

    def __init__(self, folder, tracer, system=SYSTEM):
        super().__init__(folder, tracer)
        self.preload = str(tracer / "liballoctrace.so")
        self.system = system

    def build(self, source, *flags, name=None, compiler=None):
        # A program gets libpthread only if it uses threads.
        linking = (
            f"-Wl,--dynamic-linker={self.system / LOADER},--as-needed,"
            f"--disable-new-dtags,-rpath,{self.system}"
        )
        compiler = GXX if str(source).endswith(".cpp") else GCC
        return super().build(source, linking, *flags, "-ldl", name=name, compiler=compiler)

    def trace(self, *command, preload=PRELOAD, **options):
        return super().trace(*command, preload=preload.replace(PRELOAD, self.preload), **options)

    def under_loader(self, program):
        """The command that runs a program, which names the usual loader, on this glibc."""
        return self.system / LOADER, "--library-path", self.system, program
