"""Runs the examples of README.md and docs/, and compares what they print with the page.

An example is an indented block that begins with `$ COMMAND`. A page's commands run in order in one
shell, in a copy of examples/. Lines that begin with `julia> ` are typed at the command's prompt.

The page must have every line of the output, and three things alone may differ:
- the width of a run of spaces, and blank lines;
- what a `…` stands for: lines if it has a line to itself, or the rest of a line if it ends one;
- the figures that VARYING lists.
"""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, JULIAS, ROOT
from terminal import Terminal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW = {"julia.md", "numba.md", "prompt.md", "time.md", "tvm.md"}
PROMPT = "julia> "

SIZE = r"[\d.,]+ (?:B|[KMG]iB)"
FIGURE = re.compile(rf"{SIZE}|\d(?:[\d.,]*\d)?")

# (commands, text): in the output of those commands, any figure within such a text may differ.
VARYING = [
    # Times, rates and pids.
    ("", rf"[\d.]+ (?:s|seconds)\b|{SIZE}/s|[\d,]+ allocs/s|pid \d+"),
    ("compile-time", r"[\d.]+%"),
    # Resident memory.
    ("", r"^peak resident .*"),
    ("alloctrace top", rf"resident {SIZE}|\+{SIZE} [\d,]+ {SIZE}"),
    ("alloctrace resident", rf"^{SIZE}(?: of {SIZE}| [\d.]+%)?|about {SIZE}"),
    # What a runtime allocates for itself, and what depends on the moments at which Julia collects.
    ("", r"^(?:start-up|compiler|other heaps): .*"),
    (r"julia|grow\.trace", rf"^peak {SIZE}|temporary [\d,]+|\d+ ran"),
    (r"grow\.jl", r".* request .*"),
    # How long a JIT's code is, and so how its values are numbered, depends on the processor.
    ("compile-time", r"[\d,]+(?= radix_sort_pass!)"),
    ("alloctrace ir gemm", r"ptr %\d+"),
    # The GEMM's own table of addresses and times; the alignment that blocks got by luck.
    ("gemm_alignment", r"(?<=\d)(?: [\d.]+){5}$"),
    ("alloctrace align", rf"\d+ \d+ {SIZE}(?= gemm)"),
]


@dataclass
class Example:
    command: str
    shown: list[str]

    @property
    def typed(self):
        return [line.removeprefix(PROMPT) for line in self.shown if line.startswith(PROMPT)]


def blocks_of(page):
    """The page's indented and fenced blocks, without their indentation."""
    found = re.findall(r"(?<=\n\n)(?: {4}.*\n+)+|^```.*\n(?s:.*?)^```", page.read_text(), re.M)
    return [re.sub(r"(?m)^ {4}", "", block) for block in found]


def examples_of(page):
    examples = []
    for block in blocks_of(page):
        if block.startswith("$ "):
            for text in re.split(r"(?m)^\$ ", block)[1:]:
                command, *shown = text.splitlines()
                examples.append(Example(command, shown))
    return examples


def pages_with_examples(slow):
    pages = (page for page in PAGES if examples_of(page) and (page.name in SLOW) == slow)
    return [pytest.param(page, id=page.name) for page in pages]


def tidy(lines):
    return [" ".join(line.split()) for line in lines if line.strip()]


def pattern_of(command, line):
    """A regular expression for the output that one tidied line of a page stands for."""
    if line == "…":
        return r"(?:.*\n)*?"
    rest = ".*" if line.endswith(" …") else ""
    line = line.removesuffix(" …")
    texts = (text for commands, text in VARYING if re.search(commands, command))
    spans = [match.span() for text in texts for match in re.finditer(text, line)]
    pattern, done = "", 0
    for figure in FIGURE.finditer(line):
        if any(start <= figure.start() < end for start, end in spans):
            pattern += f"{re.escape(line[done : figure.start()])}(?:{FIGURE.pattern})"
            done = figure.end()
    return f"{pattern}{re.escape(line[done:])}{rest}\n"


def first_difference(example, output):
    """The first line of the example that the output does not bear out, or None."""
    text, pattern = "".join(f"{line}\n" for line in tidy(output.splitlines())), ""
    for line in tidy(example.shown):
        pattern += pattern_of(example.command, line)
        if not re.match(pattern, text):
            return line
    return None if re.fullmatch(pattern, text) else "(the end of the example)"


def run_in_shell(space, examples, env):
    script = "".join(
        f"{{ {example.command}\n}} >{i}.output 2>&1; echo $?\n"
        for i, example in enumerate(examples)
    )
    statuses = space.run("bash", "-c", script, env=env, timeout=900).stdout.split()
    outputs = [(space.folder / f"{i}.output").read_text() for i in range(len(examples))]
    for example, output, status in zip(examples, outputs, statuses, strict=True):
        assert int(status) == ("FAILED" in output), f"$ {example.command}\n{output}"
    return outputs


def run_at_prompt(space, example, env):
    repl = Terminal(space, *example.command.split()[1:], env=env)
    output = "".join(f"{PROMPT}{line}\n{repl.answer(line)}\n" for line in example.typed)
    repl.leave()
    return output


def check_page(space, page):
    if "bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("The examples show what Debian 12's compilers, libc and Python give.")
    examples = examples_of(page)
    julias = [Path(julia).parent for julia in JULIAS if "1.12" in julia]
    if not julias and any("julia" in example.command for example in examples):
        pytest.skip("No Julia 1.12. Install micromamba, and run scripts/test.")
    shutil.copytree(ROOT / "examples", space.folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "LICENSE", space.folder)
    folders = [BUILD, Path(sys.executable).parent, *julias, os.environ["PATH"]]
    env = space.julia_variables() | {
        "PATH": ":".join(map(str, folders)),
        "XDG_CACHE_HOME": str(space.folder / "cache"),
    }
    commands = [example for example in examples if not example.typed]
    results = list(zip(commands, run_in_shell(space, commands, env), strict=True))
    results += [(each, run_at_prompt(space, each, env)) for each in examples if each.typed]
    faults = [
        f"$ {example.command}\n{output}\n{page.name} differs at: {line}"
        for example, output in results
        if (line := first_difference(example, output))
    ]
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)
