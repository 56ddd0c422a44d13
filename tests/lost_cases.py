"""The programs of programs/lost, what each loses by its source, and valgrind's answer."""

import re
from typing import NamedTuple

from harness import PROGRAMS


class Loss(NamedTuple):
    blocks: int = 0
    bytes: int = 0
    indirectly: int = 0
    possibly: int = 0


LOSSES = {
    "shapes nothing": Loss(),
    "shapes plain": Loss(10, 1000),
    "shapes empty_blocks": Loss(1, 0),
    "shapes cycles": Loss(6, 6 * 64, 4 * 64),
    "shapes tree": Loss(31, 31 * 32, 30 * 32),
    "shapes long_list": Loss(100_000, 100_000 * 64, 99_999 * 64),
    "shapes interior": Loss(1, 96, possibly=64 + 300 + 500),
    "shapes length_first": Loss(),
    "shapes hidden": Loss(1, 123),
    "shapes freed_holders": Loss(50, 50 * 48),
    "shapes before_top": Loss(2, 1024),
    "shapes large": Loss(2, 2**20 + 50, 50),
    "shapes resized": Loss(7, 1400),
    "shapes aligned": Loss(1, 1000),
    "shapes thread_locals": Loss(1, 77),
    "shapes other_stacks": Loss(3, 3 * 55),
    "shapes other_registers": Loss(),
    "shapes vector_registers": Loss(),
    "shapes ended_threads": Loss(3, 400 + 500 + 90),
    "shapes exit_in_call": Loss(1, 55),
    "shapes mapped": Loss(1, 200),
    "shapes mapped_file": Loss(1, 55),
    "shapes mapped_raw": Loss(1, 55),
    "shapes made_read_only": Loss(1, 55),
    "shapes own_break": Loss(1, 55),
    "shapes coroutine": Loss(1, 55),
    "shapes plugins": Loss(1, 300),
    "shapes library_state": Loss(1, 13),
    "objects shared_cycle": Loss(4, 2 * (56 + 256), 56 + 2 * 256),
    "objects containers": Loss(201, 48 + 100 * (64 + 50), 100 * (64 + 50)),
    "objects array_cookie": Loss(1, 8 + 3 * 40),
    "objects strings": Loss(),
    "old_objects strings": Loss(),
    "objects second_base": Loss(possibly=48),
    "objects thrown": Loss(1, 80),
    "owners": Loss(3, 1000 + 2 * 32, 32),
    "pointers": Loss(4, 3200),
    "parallel": Loss(4, 4 * 512),
}


def build_all(space, level="-O2"):
    space.build("lost/shapes.c", level)
    space.library("lost/holder.c", "holder.so")
    space.library("lost/holder.c", "unloaded.so")
    space.build("lost/objects.cpp", level)
    space.build("lost/objects.cpp", level, "-D_GLIBCXX_USE_CXX11_ABI=0", name="old_objects")
    space.build("lost/parallel.c", level, "-fopenmp")
    space.run("rustc", f"-Copt-level={level[-1]}", PROGRAMS / "lost/owners.rs")
    space.run("gfortran", level, PROGRAMS / "lost/pointers.f90", "-o", "pointers")


def loss_in(totals):
    keys = "lost_blocks", "lost_bytes", "indirectly_lost_bytes", "possibly_lost_bytes"
    return Loss(*(totals[key] for key in keys))


def traced_loss(space, *command, env=None, **options):
    space.trace(*command, env={"ALLOCTRACE_SNAPSHOT": "1"} | (env or {}), **options)
    return loss_in(space.totals())


def loss_in_log(log):
    """Reads the summary of valgrind's memcheck, which it leaves out if nothing is live."""
    assert "HEAP SUMMARY" in log, log
    figures = {"definitely": (0, 0), "indirectly": (0, 0), "possibly": (0, 0)}
    for kind, *numbers in re.findall(r"(\w+) lost: ([\d,]+) bytes in ([\d,]+) blocks", log):
        figures[kind] = tuple(int(number.replace(",", "")) for number in numbers)
    direct, indirect, possible = figures.values()
    return Loss(direct[1] + indirect[1], direct[0] + indirect[0], indirect[0], possible[0])


def valgrind_loss(space, *command, **options):
    space.run("valgrind", "--log-file=valgrind.log", "--leak-check=full", *command, **options)
    return loss_in_log((space.folder / "valgrind.log").read_text())
