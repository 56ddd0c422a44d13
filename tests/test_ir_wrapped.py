"""IR whose statements are wrapped over lines. llvm-as proves that each text is valid."""

import json
import re
import textwrap

import pytest
from harness import PROGRAMS


def wrap(text, width):
    """Breaks lines between tokens, and leaves comments and quoted texts whole."""
    lines = []
    for line in text.splitlines():
        code = re.sub(r'"[^"]*"|;.*', lambda found: found[0].replace(" ", "\0"), line)
        lines += textwrap.wrap(
            code, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    return "\n".join(lines).replace("\0", " ") + "\n"


def verdicts(space, text):
    report = json.loads(space.cli("ir", "-", "--json", input=text).stdout)
    keys = ("class", "line", "explanation", "size", "only_throwing")
    return [
        [[each.get(key) for key in keys] for each in function["instructions"]]
        for function in report["functions"]
    ]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_wrapping_changes_no_verdict(analyzed, level):
    source = PROGRAMS / "known_leaks.cpp"
    text = analyzed.run("clang++", level, "-g", "-S", "-emit-llvm", source, "-o", "-").stdout
    expected = verdicts(analyzed, text)
    assert any(each[0] == "heap" for function in expected for each in function)
    for width in (100, 72, 40, 25, 1):
        wrapped = wrap(text, width)
        analyzed.run("llvm-as", "-o", "/dev/null", input=wrapped)
        assert verdicts(analyzed, wrapped) == expected, width


def test_errors_keep_their_line_numbers(analyzed):
    text = "define void\n@f(i32 %a,\ni32 %b) {\n%c = add i32 %a,\n%b\nnonsense\nret void\n}\n"
    assert "(standard input):6:" in analyzed.cli("ir", "-", input=text, status=2).stderr
