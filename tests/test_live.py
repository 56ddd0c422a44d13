"""`top`, in a real terminal and without one, and pprof profiles at intervals."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import MIB, Workspace, functions, line_of

PATIENCE = 60


@pytest.fixture(scope="module")
def obeys(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("obeys")).build("obeys.c")


@pytest.fixture
def tell(space):
    """Gives orders to the program `obeys`, and ends it after the test."""
    os.mkfifo(space.folder / "orders")
    orders = os.open(space.folder / "orders", os.O_RDWR)
    yield lambda letters: os.write(orders, letters.encode())
    os.write(orders, b"q")
    time.sleep(0.1)
    os.close(orders)


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, space):
        self.space = space
        size = "-x", "110", "-y", "30"
        self.tmux(
            "new-session", "-d", *size, "env PS1='$ ' HISTFILE= TMPDIR=. bash --norc --noprofile"
        )
        self.wait_for(r"^\$")

    def tmux(self, *words):
        return self.space.run("tmux", "-u", "-f", "/dev/null", "-S", "./tmux", *words).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def top(self, *arguments):
        command = shlex.join(map(str, [self.space.analyzer, "top", "--interval=0.1", *arguments]))
        self.press(f"stty -g >before; clear; {command}; echo status $?", "Enter")

    def wait_for(self, pattern, without="$^"):
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.tmux("capture-pane", "-p", "-J")
            found = re.search(pattern, screen, re.M)
            if found and not re.search(without, screen):
                return found
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)

    def check_restored(self):
        self.press("stty -g | cmp - before && echo same $?", "Enter")
        self.wait_for("^same 0")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


@pytest.fixture
def terminal(space, tell):
    terminal = Terminal(space)
    yield terminal
    terminal.tmux("kill-server")


@contextlib.contextmanager
def started(space, *command):
    # A shell's background job ignores SIGINT, and all that it starts would inherit that.
    words = ["env", "--default-signal=INT", *map(str, command)]
    with subprocess.Popen(words, cwd=space.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def recording(space, obeys):
    with started(space, space.analyzer, "record", "-o", "t.trace", "--", obeys, "orders") as record:
        assert "ready" in record.stdout.readline()
        yield record


def is_running(pid):
    with contextlib.suppress(FileNotFoundError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


FIRST_ROW = r"where.*\n"


def test_keys(terminal, tell, obeys):
    terminal.top("-o", "t.trace", "--", obeys, "orders")
    tell("hhhsc")
    line = line_of("obeys.c", "the hoard")
    terminal.wait_for(rf"{FIRST_ROW} +3\.0 MiB .* obeys.c:{line}  hoard")
    terminal.wait_for("2.0 KiB .* 日本\ufffd\\[2J\ufffd.c:1  strange")
    terminal.wait_for("█ live  ░ resident", without="ready to obey")

    terminal.press("Enter")
    terminal.wait_for(rf"(?s)0  obeys.c:{line}  hoard.*  main.*▶ +{line} [^\n]*the hoard")
    terminal.press("Down")
    terminal.wait_for(r"▶ +\d+ +hoard\(\);")
    terminal.press("Escape")
    terminal.wait_for(FIRST_ROW)

    tell("c")
    terminal.press("a")
    terminal.wait_for(rf"▼allocs/s.*{FIRST_ROW}.* churn")
    terminal.press("l", "/", "STRAN", "Enter")
    terminal.wait_for(r"filter: STRAN.*\n.* strange", without="hoard")
    terminal.press("Escape")
    terminal.wait_for("hoard")

    terminal.press("m")
    terminal.wait_for("Nothing has been allocated since the mark")
    tell("ffh")
    terminal.wait_for(r"since the mark.*\n +1\.0 MiB .* hoard", without="strange")
    terminal.press("u")
    terminal.wait_for(rf"{FIRST_ROW} +3\.0 MiB .* hoard")

    terminal.press("o")
    terminal.wait_for("\ufffd\\[2J\ufffd\\[Hready to obey")
    terminal.press("?")
    terminal.wait_for("Set the mark")
    terminal.press("?")

    tell("q")
    terminal.wait_for(r"(?s)exited with 3 after.* 3\.0 MiB .* hoard")
    terminal.press("q")
    terminal.wait_for(r"(?s)ready to obey\nlast words\n.*has ended.* t\.trace\nstatus 3")
    terminal.check_restored()


def test_sizes_and_signals(terminal, tell, obeys):
    terminal.top("--", obeys, "orders")
    tell("h")
    pid = terminal.wait_for(r"(?s)pid (\d+).* hoard")[1]
    for width, height in (1, 1), (7, 2), (12, 5), (200, 3), (13, 40), (40, 8):
        terminal.tmux("resize-window", "-x", str(width), "-y", str(height))
        for key in "Enter", "n", "o", "?", "?":
            terminal.press(key)
            time.sleep(0.02)
    terminal.wait_for(r"▼live  where.*\n +1\.0 MiB  obeys.c")
    terminal.tmux("resize-window", "-x", "110", "-y", "30")
    terminal.wait_for("growth/s")

    terminal.press("C-z")
    terminal.wait_for(r"(?s)Stopped.*status 148")
    terminal.check_restored()
    tell("h")
    terminal.press("fg; echo status $?", "Enter")
    terminal.wait_for(r"2\.0 MiB .* hoard")
    terminal.press("C-c")
    terminal.wait_for(r"(?s)has ended.*status 130")
    terminal.check_restored()
    assert not is_running(pid)


def test_hangup(terminal, tell, obeys):
    terminal.top("--", obeys, "orders")
    pid = terminal.wait_for(r"pid (\d+)")[1]
    terminal.tmux("new-window")
    terminal.tmux("kill-window", "-t", ":0")
    deadline = time.monotonic() + PATIENCE
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("key", "sl")
def test_quitting_asks(terminal, tell, obeys, space, key):
    terminal.top("-o", "t.trace", "--", obeys, "orders")
    pid = terminal.wait_for(r"pid (\d+)")[1]
    terminal.press("q")
    terminal.wait_for("s stop the program and quit  l leave it running")
    terminal.press(key)
    if key == "s":
        terminal.wait_for(r"(?s)has ended.*status 143")
        assert not is_running(pid)
        return
    log = Path(terminal.wait_for(rf"(?s)output goes to (\S+).*process {pid} goes on.*status 0")[1])
    terminal.top("t.trace")
    tell("hq")
    terminal.wait_for(r"(?s)exited with 3.* 1\.0 MiB .* hoard")
    assert (space.folder / log).read_text().endswith("last words\n")


def row_of(document, function):
    return next((row for row in document["rows"] if functions(row) == [function]), {})


def test_json_reports(analyzed, tell, obeys):
    command = "top", "--json", "--interval=0.1", "-o", "t.trace", "--", "sh", "-c"
    with started(analyzed, analyzed.analyzer, *command, f"exec {obeys} orders") as top:
        documents = []
        for orders, live in ("hhc", 2 * MIB), ("chh", 4 * MIB), ("f", 3 * MIB):
            tell(orders)
            while not documents or row_of(documents[-1], "hoard").get("live_bytes") != live:
                documents.append(json.loads(top.stdout.readline()))
        tell("cq")
        documents += map(json.loads, top.stdout)
        assert top.wait() == 3
    assert [each["running"] for each in documents] == [True] * (len(documents) - 1) + [False]
    assert not any(each["gaps"] for each in documents)

    def total(function, key):
        return sum(row_of(d, function).get(key, 0) * d["interval_seconds"] for d in documents)

    assert total("churn", "allocations_per_second") == pytest.approx(3000)
    assert total("churn", "bytes_per_second") == pytest.approx(300_000)
    assert total("hoard", "growth_bytes_per_second") == pytest.approx(3 * MIB)
    assert documents[-1]["totals"]["bytes"] == analyzed.totals()["bytes"]

    text = analyzed.cli("top", "t.trace", "--limit", "1").stdout
    assert re.search(r"(?s)exited with 3.*where\n +3\.0 MiB [^\n]* hoard.*more", text)


def test_a_child_that_has_ended_holds_nothing(space, tell, obeys):
    command = (
        "top",
        "--json",
        "--interval=0.1",
        "--",
        "sh",
        "-c",
        f"{obeys} orders; read -r x <orders",
    )
    with started(space, space.analyzer, *command) as top:
        for orders, live in ("h", MIB), ("q", 0):
            tell(orders)
            while row_of(json.loads(top.stdout.readline()), "hoard").get("live_bytes") != live:
                pass
        tell("\n")
        assert top.stdout.readlines() and top.wait() == 0


def test_a_wrapper_leaves_its_programs_last_state(space, tell, obeys):
    tell("hq")
    command = "top", "--json", "--", "sh", "-c", f"{obeys} orders; exit 0"
    last = json.loads(space.run(space.analyzer, *command).stdout.splitlines()[-1])
    assert (len(last["processes"]), row_of(last, "hoard")["live_bytes"]) == (2, MIB)


@pytest.mark.parametrize("is_traced", [True, False])
def test_pid(space, tell, obeys, is_traced):
    plain = started(space, obeys, "orders")
    with recording(space, obeys) if is_traced else plain as parent:
        if not is_traced:
            assert "ready" in parent.stdout.readline()
        pid = space.report()["processes"][0]["pid"] if is_traced else parent.pid
        command = "top", "--json", "--interval=0.1", "-p", pid, "-o", "t.trace"
        with started(space, space.analyzer, *command) as top:
            top.stdout.readline()
            tell("hh")
            while row_of(json.loads(top.stdout.readline()), "hoard").get("live_bytes") != 2 * MIB:
                pass
            top.send_signal(signal.SIGINT)
            top.stdout.read()
            assert top.wait() == 0
        tell("hq")
        assert parent.wait() == 3
    assert space.under("hoard")["allocations"] == (3 if is_traced else 2)


def read_pprof(space, path):
    """The header's text, and the sums of the four values for each innermost function."""
    env = {"GOCACHE": str(space.folder / "go")}
    text = space.run("go", "tool", "pprof", "-raw", "-symbolize=none", path, env=env).stdout
    names = dict(re.findall(r"^ +(\d+): 0x0 (?:M=\d+ )?(\S+)", text, re.M))
    sums = {}
    for values, first in re.findall(r"^((?: +\d+){4}): (\d+)", text, re.M):
        before = sums.get(names[first], [0] * 4)
        sums[names[first]] = [a + int(b) for a, b in zip(before, values.split(), strict=True)]
    return text, sums


def test_pprof_intervals(space, tell, obeys):
    command = "export", "t.trace", "--format", "pprof", "--interval", "0.3", "-o", "out"
    with recording(space, obeys) as record, started(space, space.analyzer, *command) as export:
        paths = []
        for orders in "hhc", "cf", "hcq":
            tell(orders)
            paths.append(export.stdout.readline().strip())
        paths += export.stdout.read().split()
        assert (export.wait(), record.wait()) == (0, 3)
    assert paths == sorted(f"out/{name}" for name in os.listdir(space.folder / "out"))
    texts, sums = zip(*(read_pprof(space, path) for path in paths), strict=True)
    types = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"
    assert all(types in text and "PeriodType: space bytes" in text for text in texts)
    assert all("Duration: 300" in text for text in texts[:-1])
    times = [re.search(r"Time: \S+ \d+:\d+:([\d.]+)", text)[1] for text in texts]
    assert (float(times[1]) - float(times[0])) % 60 == pytest.approx(0.3)

    def total(index, *names):
        return sum(
            each[name][index] for each in sums for name in each if name in names or not names
        )

    assert [total(0, "churn"), total(1, "churn"), total(0, "hoard")] == [3000, 300_000, 3]
    assert sums[-1]["hoard"][2:] == [2, 2 * MIB]
    totals = space.totals()
    assert [total(0), total(1)] == [totals["allocations"], totals["bytes"]]

    # The finished trace is cut at the same moments.
    again = space.cli(*command[:-1], "again").stdout.split()
    assert [Path(path).name for path in again] == [Path(path).name for path in paths]


@pytest.mark.parametrize(
    ("words", "message", "status"),
    [
        ("top", "name one thing to watch", 2),
        ("top t.trace -p 1", "name one thing to watch", 2),
        ("top -p x", "not the number of a process", 2),
        ("top missing.trace", "missing.trace", 2),
        ("top .", "holds no trace", 2),
        ("top t.trace --paused", "need -p PID, or a command", 2),
        ("top t.trace --interval nan", "not a number of seconds", 2),
        ("top t.trace --sort size", "Choose from: live, growth", 2),
        ("top --from 1 -- true", "shows the present", 2),
        ("top -- ./missing", "cannot run ./missing", 127),
        ("export t.trace --format csv --interval 1", "needs --format pprof", 2),
        ("export t.trace --format pprof --interval 1", "Name their folder", 2),
    ],
)
def test_bad_input(analyzed, words, message, status):
    assert message in analyzed.cli(*words.split(), status=status).stderr
