"""What the analyzer says when it has nothing to show, too little room or too little memory."""

import csv
import fcntl
import gzip
import os
import pty
import re
import resource
import struct
import subprocess
import termios
import time

import pytest
from harness import MIB


def read_terminal(master):
    shown = b""
    try:
        while chunk := os.read(master, 65536):
            shown += chunk
    except OSError:  # Linux reports the other end's closing as an error.
        pass
    os.close(master)
    return shown.decode()


def test_an_empty_metric_says_why(space):
    space.trace(space.build("known_leaks.cpp"))
    (space.folder / "supp").write_text("leak:*\n")
    for options, reason in [
        ("--metric leaked --suppressions supp --focus by_", "Leave out --suppressions"),
        ("--metric temporary --focus by_new", "no block was freed.*--metric allocations"),
        ("--metric cpu", "--cpu"),
    ]:
        result = space.cli("report", "t.trace", *options.split(), status=None)
        assert re.search(reason, result.stdout + result.stderr)


def test_advice_fits_the_language(space):
    space.trace(space.build("known_leaks.cpp"))
    advice = space.cli("ir", "t.trace", "by_new", status=2).stderr
    assert "clang" in advice and "rustc" not in advice
    (space.folder / "s.py").write_text("def f():\n    return bytearray(10**6)\nf()\n")
    space.python(space.folder / "s.py")
    advice = space.cli("ir", "t.trace", "f", status=2).stderr
    assert "alloctrace source" in advice and not re.search("clang|rustc", advice)


def test_the_way_keeps_an_operator_and_whole_words(space):
    long = "a_function_with_a_very_long_name_" * 5
    (space.folder / "site-packages").mkdir()
    (space.folder / "site-packages/lib.py").write_text(
        f"def last(): return bytearray(10**7)\ndef {long}(): return last()\n"
        f"class T:\n    def __add__(self, other): return {long}()\n"
        f"def middle(): return T() + 1\ndef {long}outer(): return middle()\n"
    )
    (space.folder / "s.py").write_text(f"import lib\nlib.{long}outer()\n")
    space.python(space.folder / "s.py", env={"PYTHONPATH": "site-packages"})
    options = ["report", "t.trace", "--metric", "bytes", "--focus", "^last$"]
    assert re.search(rf"by {long}outer → … → (T\.)?__add__ → ", space.cli(*options).stdout)
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    subprocess.run(
        [space.analyzer, *options], cwd=space.folder, stdout=slave, env=environment, check=True
    )
    os.close(slave)
    assert re.search(r"s.py:2 .* by (T\.)?__add__", read_terminal(master))


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", "-2,3", "\t+1"])
def test_no_table_has_a_formula(analyzed, name):
    analyzed.trace(analyzed.build("many_stacks.c"), 1, name)
    analyzed.cli("export", "t.trace", "--format", "events", "-o", "out")
    (events,) = (analyzed.folder / "out").glob("events-*")
    table = analyzed.cli("export", "t.trace", "--format", "csv", "--by", "region").stdout
    for text in (gzip.decompress(events.read_bytes()).decode(), table):
        regions = {row["region"] for row in csv.DictReader(text.splitlines())} - {""}
        assert regions == {"'" + name.replace("\t", " ")}


def test_out_of_memory_is_an_error(space):
    space.trace(space.build("many_stacks.c"), 17, "r")
    results = [
        space.cli(
            *["report", "t.trace", "--by", "stack"],
            status=None,
            preexec_fn=lambda most=most: resource.setrlimit(resource.RLIMIT_AS, (most * MIB,) * 2),
        )
        for most in (40, 60, 80)
    ]
    assert {result.returncode for result in results} <= {0, 2}
    assert any("out of memory. Raise the limit" in result.stderr for result in results)


def test_writing_shows_progress_on_a_terminal(space):
    space.trace(space.build("many_stacks.c"), 11, "r")
    master, slave = pty.openpty()
    with subprocess.Popen(
        [space.analyzer, "report", "t.trace", "--by", "stack", "--json"],
        cwd=space.folder,
        stdout=subprocess.PIPE,
        stderr=slave,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(slave)
        process.stdout.read(MIB // 2)
        time.sleep(0.6)  # The full pipe holds the writer up for longer than the bar waits.
        assert process.stdout.read().endswith(b"}\n")
    shown = read_terminal(master)
    assert "% writing" in shown and shown.endswith("\r\033[K")
