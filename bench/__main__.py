"""Measures alloctrace beside its peers, and prints the tables of docs/performance.md."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from . import attach, cpu, interactive, ir, julia, light, lost, native, python, snapshot, top, whole
from .measure import ROOT

OTHERS = {
    "whole": whole.run_whole,
    "one-core": whole.run_one_core,
    "later": whole.run_later,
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
    parser.add_argument(
        "--against",
        type=Path,
        metavar="FOLDER",
        help="also time the build in this folder, in whole, one-core, objects and the workloads",
    )
    arguments = parser.parse_args()
    names = arguments.names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown: {' '.join(unknown)}. Choose from: {' '.join(known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.against:
        for file in "alloctrace", "liballoctrace.so":
            if not (arguments.against / file).is_file():
                parser.error(f"{arguments.against} has no {file}. Give --against a build folder.")
        os.environ["BENCH_AGAINST"] = str(arguments.against.resolve())
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        os.chdir(folder)
        os.environ["JULIA_LOAD_PATH"] = f":{ROOT}/bindings/julia"
        os.environ["PYTHONPATH"] = str(ROOT / "bindings/python")
        os.environ["ALLOCTRACE_CACHE"] = "0"  # so each report is a first one, but see whole.py
        if chosen := [name for name in names if name in native.NAMES]:
            native.run_native(chosen, arguments.rounds)
        for name in names:
            if name in OTHERS:
                start = time.perf_counter()
                OTHERS[name](arguments.rounds)
                print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)


main()
