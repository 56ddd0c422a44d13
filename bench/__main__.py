"""Measures alloctrace beside its peers, and prints the tables of docs/performance.md."""

import argparse
import os
import tempfile

from . import attach, cpu, interactive, ir, julia, light, lost, native, python, snapshot, top
from .measure import ROOT

OTHERS = {
    "light": light.run_light,
    "scale": native.run_scale,
    "julia": julia.run_julia,
    "ir": ir.run_ir,
    "arrays": python.run_python,
    "objects": python.run_objects,
    "cpu": cpu.run_cpu,
    "stop": snapshot.run_stop,
    "attach": attach.run_attach,
    "lost": lost.run_lost,
    "top": top.run_top,
    "waiting": interactive.run_interactive,
}


def main() -> None:
    known = [*native.NAMES, *OTHERS]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {' '.join(known)}")
    parser.add_argument("--rounds", type=int, default=5, help="the least time counts (default 5)")
    arguments = parser.parse_args()
    names = arguments.names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown: {' '.join(unknown)}. Choose from: {' '.join(known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        os.chdir(folder)
        os.environ["JULIA_LOAD_PATH"] = f":{ROOT}/bindings/julia"
        os.environ["PYTHONPATH"] = str(ROOT / "bindings/python")
        if chosen := [name for name in names if name in native.NAMES]:
            native.run_native(chosen, arguments.rounds)
        for name in names:
            if name in OTHERS:
                OTHERS[name](arguments.rounds)


main()
