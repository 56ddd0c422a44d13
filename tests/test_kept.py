"""What a language's runtime keeps until the end is no leak. What the program loses still is."""

import pytest
from harness import PROGRAMS


def leaked(space, *command):
    space.trace(*command)
    totals = space.totals()
    space.cli("check", "t.trace", "--max-leaked", 0, status=int(totals["leaked_bytes"] > 0))
    return totals["leaked_bytes"]


def test_empty_rust_main(space):
    (space.folder / "empty.rs").write_text("fn main() {}")
    space.run("rustc", "-g", "empty.rs")
    assert leaked(space, "./empty") == 0


@pytest.mark.parametrize("flags", [["-g"], ["-O", "-Cstrip=debuginfo"]], ids=["debug", "release"])
def test_rust(space, flags):
    space.run("rustc", *flags, PROGRAMS / "rust_leaks.rs")
    assert leaked(space, "./rust_leaks") == 0
    assert space.totals()["kept_bytes"] >= 8192  # the buffer of stdin
    assert leaked(space, "./rust_leaks", "lose") == 3100


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp(space, compiler):
    program = space.build("openmp_leaks.c", "-fopenmp", compiler=compiler)
    assert leaked(space, program) == 0
    assert space.totals()["kept_bytes"] > 0
    total = leaked(space, program, "lose")
    # libomp serves omp_alloc from a pool, which it frees at the end. libgomp adds a header.
    assert total == 400 if compiler == "clang" else 3400 <= total <= 3464


@pytest.mark.parametrize("size", [0, 1000])
def test_fortran(space, size):
    lose = f"allocate(lost({size})); lost = 1; print *, sum(lost)" if size else ""
    (space.folder / "main.f90").write_text(
        f"real(8), pointer :: lost(:)\nreal :: x\ncall random_number(x)\nprint *, x\n{lose}\nend\n"
    )
    space.run("gfortran", "-g", "main.f90", "-o", "main")
    assert leaked(space, "./main") == 8 * size
