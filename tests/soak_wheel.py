"""The wheel on other systems and in other places, and pip's build from source. See scripts/soak."""

import os
import shutil
import sys

import pytest
from test_install import check_installed, clone  # noqa: F401
from test_python import find_python
from wheels import CACHE, HOME, TOOLCHAIN, Account, copy_packages

GLIBC_VERSION = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"


def debian_root(space, release):
    """The least of Debian, with its Python. It is kept for later runs."""
    root = CACHE / f"debian-{release}"
    if not (root / "complete").exists():
        if os.getuid() != 0:
            pytest.skip("debootstrap needs root.")
        shutil.rmtree(root, ignore_errors=True)
        options = "--variant=minbase", "--include=python3-venv"
        space.run("debootstrap", *options, release, root, timeout=1800)
        (root / "complete").touch()
    return root


@pytest.mark.parametrize(("release", "glibc"), [("bullseye", "2.31"), ("trixie", "2.41")])
def test_bare_debian(space, release, glibc):
    root = debian_root(space, release)
    assert not [
        path for name in ("dw", "glib", "unwind") for path in root.glob(f"usr/lib/*/lib{name}*")
    ]
    wheel, tarball = copy_packages(space.folder)
    user = Account(space.folder, root)
    assert user.run("python3", "-c", GLIBC_VERSION).stdout == f"glibc {glibc}\n"
    user.install(wheel)
    user.check_c()
    user.check_python()
    user.run("tar", "-xf", tarball.name)
    user.use(f"{HOME}/{tarball.name.removesuffix('.tar.gz')}")
    user.check_c()


def test_glibc_2_28(space):
    """The system is the sysroot alone, with conda's Python."""
    wheel, _ = copy_packages(space.folder)
    python = find_python("3.14")
    sysroot = TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot"
    user = Account(space.folder, sysroot, python, shown=[python.removesuffix("/bin/python")])
    assert user.run("python", "-c", GLIBC_VERSION).stdout == "glibc 2.28\n"
    user.install(wheel)
    user.check_c()
    user.check_python()


@pytest.mark.parametrize("option", ["--user", "--target=.local"])
def test_outside_a_venv(space, option):
    wheel, _ = copy_packages(space.folder)
    python = find_python("3.14")
    user = Account(space.folder, python=python, shown=[python.removesuffix("/bin/python")])
    user.run("python", "-m", "pip", "install", "--no-index", option, wheel.name)
    # The command is not on the PATH yet.
    found = user.run("python", "-m", "alloctrace", "--preload-path", env={"PYTHONPATH": ".local"})
    assert found.stdout == f"{HOME}/.local/libexec/alloctrace/liballoctrace.so\n"
    assert "has a space" in found.stderr
    user.use(f"{HOME}/.local")
    user.check_c()


def test_pip_builds_from_source(space, clone):  # noqa: F811
    space.run(sys.executable, "-m", "venv", "an env")
    install = "an env/bin/python", "-m", "pip", "install", f"git+{clone.as_uri()}"
    for lacking, remedy in ("PKG_CONFIG_LIBDIR", "libdw-dev"), ("CC", "gcc libc6-dev"):
        said = space.run(*install, env={lacking: "/nonexistent"}, status=1).stderr
        assert "apt-get install" in said and remedy in said and "scripts/package wheel" in said
    space.run(*install, timeout=1200)
    shutil.rmtree(clone)
    check_installed(space, space.folder / "an env")
    assert "alloctrace" in space.run("an env/bin/python", "-m", "alloctrace", "--version").stdout
