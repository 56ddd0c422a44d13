"""How exactly allocations land on IR instructions, and how fast IR is read."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from .disassembly import check_matches
from .measure import ALLOCTRACE, ROOT, WORKLOADS, least, measure, print_table, share, traced

DUKTAPE = "/usr/share/duktape"


def build_duktape() -> None:
    """Leaves ./duktape, with its bitcode embedded."""
    sources = [f"{DUKTAPE}/duktape.c", str(WORKLOADS / "script_host.c")]
    flags = ["-O2", "-g", "-fembed-bitcode", f"-I{DUKTAPE}"]
    subprocess.run(["clang", *flags, *sources, "-lm", "-o", "duktape"], check=True)


def matches_of(command: list[str]) -> Any:
    measure(traced(command, "ir.trace"))
    return json.loads(measure([ALLOCTRACE, "ir", "ir.trace", "--phase=program", "--json"]).output)


def shares(document: Any) -> list[str]:
    parts = (document[key] for key in ("innermost_frames", "all_frames"))
    return [f"{100 * part['exact'] / part['all']:.2f}%" for part in parts]


def write_large_module(path: Path, size: int) -> None:
    """Copies of Duktape's IR under new names, linked by LLVM into one module."""
    command = ["clang", "-O2", "-g", "-S", "-emit-llvm", f"{DUKTAPE}/duktape.c", "-o", "-"]
    text = subprocess.check_output(command, text=True)
    names = [f"copy{i}.ll" for i in range(size // len(text) + 1)]
    for i, name in enumerate(names):
        Path(name).write_text(re.sub("@duk_", f"@duk{i}_", text))
    subprocess.run(["llvm-link", "-S", *names, "-o", path], check=True)


def run_ir(rounds: int) -> None:
    build_duktape()
    document = matches_of(["./duktape"])
    checked, wrong = check_matches(document, "duktape")
    rows = [["Duktape, clang -O2", *shares(document), f"{len(wrong)} of {checked}"]]
    for julia in filter(None, os.environ.get("JULIAS", "").split(":")):
        version = subprocess.check_output([julia, "--version"], text=True).split()[-1]
        document = matches_of([julia, str(ROOT / "tests/julia/cases.jl")])
        rows.append([f"Julia {version}", *shares(document), ""])
    header = ["program", "innermost frames", "all frames", "calls that objdump contradicts"]
    print_table("Allocations that land on exactly one instruction", header, rows)

    large = Path("large.ll")
    write_large_module(large, 100_000_000)
    quietly = ["sh", "-c", '"$@" >/dev/null', "sh"]
    commands = [
        ["llvm-as", str(large), "-o", "/dev/null"],
        [*quietly, ALLOCTRACE, "ir", str(large)],
        [*quietly, ALLOCTRACE, "ir", str(large), "--json"],
    ]
    turns = [[measure(command) for command in commands] for _ in range(rounds)]
    peer, text, as_json = (least(column).wall for column in zip(*turns, strict=True))
    cells = [f"{seconds:.1f} s, {share(seconds, peer)}" for seconds in (text, as_json)]
    print_table(
        "Annotating every function of a large module",
        ["size", "llvm-as", "as text", "as JSON"],
        [[f"{large.stat().st_size / 1e6:.0f} MB", f"{peer:.1f} s", *cells]],
    )
