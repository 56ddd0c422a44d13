"""Checks the calls that `alloctrace ir --json` matched exactly against the machine code."""

import re
import subprocess
from typing import Any


def machine_calls(binary: str) -> dict[int, str | None]:
    """The callee of each call, by the address of its last byte; None if it is indirect."""
    command = ["objdump", "--disassemble", "--wide", binary]
    listing = subprocess.check_output(command, text=True)
    calls = {}
    for address, code, operand in re.findall(r"^ *(\w+):\t([\w ]+)\tcall +(.*)", listing, re.M):
        name = re.fullmatch(r"\w+ <([^>@]+).*", operand)
        calls[int(address, 16) + len(code.split()) - 1] = name[1] if name else None
    return calls


def check_matches(document: Any, binary: str) -> tuple[int, list[str]]:
    """Returns how many machine calls were checked, and those whose callee is not the IR's."""
    calls, checked, wrong = machine_calls(binary), 0, []
    for function in document["functions"]:
        for instruction in function["instructions"]:
            callee = re.search(r"@([\w.]+)\(", instruction["text"])
            for offset in instruction.get("offsets", []) if instruction["match"] == "exact" else []:
                checked += 1
                if calls[offset] != (callee[1] if callee else None):
                    wrong.append(f"{offset:#x} calls {calls[offset]}: {instruction['text']}")
    return checked, wrong
