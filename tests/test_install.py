"""Installed from a clone and from the package, with no checkout or build folder left."""

import os
import re
import shutil
import sys

import pexpect
import pytest
from harness import ROOT


@pytest.fixture
def clone(space):
    """Of the files as they are now, committed or not."""
    origin = space.folder / "origin"
    listed = space.run("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard").stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listed.splitlines()):
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, origin / name)
    git = "git -c user.name=test -c user.email="
    space.run("sh", "-ec", f"cd origin; git init -q; git add -A; {git} commit -qm all")
    space.run("git", "clone", "-q", origin.as_uri(), "clone")
    shutil.rmtree(origin)
    return space.folder / "clone"


def check_installed(space, prefix):
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "ALLOCTRACE_PYTHON": sys.executable}
    program = space.build("counts.c")
    assert "by_malloc" in space.run("alloctrace", "run", "--", program, env=env).stdout
    code = "import alloctrace\nwith alloctrace.trace(): bytearray(9999)"
    assert "9.8 KiB" in space.run("alloctrace", "python", "-c", code, env=env).stdout
    assert (prefix / "share/alloctrace/julia/AllocTrace/Project.toml").exists()
    return env


def check_help(space, share, env):
    """The manual page and the shells' completions."""
    manual = space.run("man", "--warnings", "-l", *share.glob("man/man1/alloctrace.1*"))
    assert manual.stderr == ""
    assert all(word in manual.stdout for word in ("compile-time", "--max-leaked", "--sample-bytes"))
    for line, word in ("comp", "compile-time"), ("check --max-le", "--max-leaked"):
        script = f"""source '{share}'/bash-completion/completions/alloctrace
            COMP_WORDS=(alloctrace {line}); COMP_CWORD={len(line.split())}
            _alloctrace alloctrace; echo "${{COMPREPLY[@]}}" """
        assert space.run("bash", "-c", script, env=env).stdout == f"{word}\n"
        zsh = pexpect.spawn(
            "zsh", ["-f"], env=os.environ | env | {"TERM": "vt100"}, encoding="utf-8"
        )
        zsh.sendline(f"fpath+=('{share}'/zsh/*); autoload compinit; compinit -u -D")
        zsh.send(f"alloctrace {line}\t")
        zsh.expect(re.escape(word[-4:]))
        zsh.close()


def test_meson_install(space, clone):
    prefix = space.folder / "with space"
    space.run("meson", "setup", clone / "b", clone, f"--prefix={prefix}", "--buildtype=plain")
    space.run("meson", "install", "-C", clone / "b")
    shutil.rmtree(clone)
    env = check_installed(space, prefix)
    check_help(space, prefix / "share", env)
    (folder,) = prefix.glob("**/pkgconfig")
    (space.folder / "uses.c").write_text(
        "#include <alloctrace.h>\nint main(void) { return !alloctrace_is_present(); }"
    )
    script = (
        'eval "cc $(pkg-config --cflags --libs alloctrace) uses.c"; alloctrace record -- ./a.out'
    )
    space.run("sh", "-ec", script, env=env | {"PKG_CONFIG_PATH": str(folder)})


@pytest.mark.slow
def test_package(space, clone):
    tarball, package = space.run(clone / "scripts/package", "deb").stdout.split()
    assert "/meson.build\n" in space.run("tar", "-tf", tarball).stdout
    assert "libdw1" in space.run("dpkg-deb", "--field", package, "Depends").stdout
    space.run("dpkg-deb", "--extract", package, "root")
    shutil.rmtree(clone)
    share = space.folder / "root/usr/share"
    env = check_installed(space, share.parent)
    check_help(space, share, env)
