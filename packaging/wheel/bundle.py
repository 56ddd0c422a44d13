"""Turns meson-python's wheel into a manylinux wheel and a tarball, and prints their paths.

Usage, with the toolchain's Python: bundle.py WHEEL OUTPUT_FOLDER

`auditwheel repair` cannot do this. It expects the system to have GLib and zlib, it does not see
the libraries that the preload opens, and it puts a Python script in the command's place.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import notices

TOOLCHAIN = Path(sys.prefix)
PLATFORM = "manylinux_2_28_x86_64"
BUNDLED = "libexec/alloctrace/bundled"
OPENED_BY_PRELOAD = ["libunwind.so.8", "libunwind-x86_64.so.8"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(binary: Path) -> list[str]:
    return run("patchelf", "--print-needed", binary).split()


def copy_libraries(
    names: list[str], packages: dict[str, notices.Package], folder: Path
) -> dict[str, list[str]]:
    """Copies the libraries and all that they need, except glibc's. Returns their names by package.

    Each of conda-forge's libraries already looks for the others in its own folder.
    """
    folder.mkdir()
    copied: dict[str, list[str]] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        owner = next((p for p in packages.values() if f"lib/{name}" in p.files), None)
        if owner and not (folder / name).exists():
            shutil.copy(owner.folder / "lib" / name, folder / name)
            copied.setdefault(owner.name, []).append(name)
            waiting += needed_by(folder / name)
    return copied


def make_relocatable(prefix: Path) -> None:
    command, preload = prefix / "bin/alloctrace", prefix / "libexec/alloctrace/liballoctrace.so"
    run("x86_64-conda-linux-gnu-strip", command, preload)
    run("patchelf", "--remove-rpath", preload)
    # Unlike a RUNPATH, an RPATH wins over the LD_LIBRARY_PATH that a cluster's modules set.
    run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/../{BUNDLED}", command)
    packages = notices.read_packages(TOOLCHAIN)
    shared = copy_libraries(needed_by(command) + OPENED_BY_PRELOAD, packages, prefix / BUNDLED)
    notices.write(prefix / "share/doc/alloctrace/licenses", packages, shared)


def audit(wheel: Path) -> None:
    report = " ".join(run("auditwheel", "show", wheel).split())
    found = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', report)
    if not found or int(found[1]) > int(PLATFORM.split("_")[2]):
        raise SystemExit(f"The wheel does not meet {PLATFORM}. auditwheel says: {report}")


def main(plain_wheel: Path, output: Path, work: Path) -> None:
    run("wheel", "unpack", "--dest", work, plain_wheel)
    (tree,) = work.iterdir()
    data = tree / f"{tree.name}.data"
    # pip installs `data` at the top of the environment. With the command moved there, that folder
    # is a whole installation, in which auditwheel can follow the command's RPATH.
    prefix = data / "data"
    (data / "scripts").rename(prefix / "bin")
    make_relocatable(prefix)
    shutil.copy(
        prefix / "share/doc/alloctrace/licenses/NOTICE", tree / f"{tree.name}.dist-info/licenses"
    )

    run("wheel", "pack", "--dest-dir", work, tree)
    name = run("wheel", "tags", "--platform-tag", PLATFORM, work / plain_wheel.name).strip()
    audit(work / name)
    print(shutil.move(work / name, output / name))

    folder = f"{tree.name}-linux-x86_64"
    tarball = output / f"{folder}.tar.gz"
    prefix.rename(work / folder)
    run("tar", "-C", work, "--owner=0", "--group=0", "--mode=go=u-w", "-czf", tarball, folder)
    print(tarball)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
