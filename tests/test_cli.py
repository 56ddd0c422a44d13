"""The command line, bad input, and the installed product."""

import gzip
import random
import re
import signal
import struct

import pytest
from harness import JULIAS, ROOT, WORKLOADS


def test_help_groups_commands_by_question(space):
    groups = space.cli("--help").stdout.split("Examples:")[0].strip().split("\n\n")[2:]
    questions = [group.splitlines()[0] for group in groups]
    assert all(question.endswith("?") for question in questions)
    assert [question.split()[0] for question in questions[:4]] == ["Where", "Why", "What", "Where"]
    commands = re.findall(r"^  (\S+)", "\n".join(groups), re.MULTILINE)
    manual = space.run(ROOT / "packaging/manual-page", space.analyzer).stdout.replace("\\-", "-")
    assert re.findall(r"^\.SS \\&(\S+)", manual, re.MULTILINE) == commands
    script = f"""source {ROOT}/packaging/alloctrace.bash; COMP_WORDS=(alloctrace ""); COMP_CWORD=1
        _alloctrace {space.analyzer}; echo "${{COMPREPLY[@]}}" """
    assert space.run("bash", "-c", script).stdout.split() == commands


def test_help_has_examples(analyzed):
    commands = re.findall(r"^  ([a-z-]+)  ", analyzed.cli("--help").stdout, re.MULTILINE)
    assert len(commands) == 27
    for command in commands:
        examples = analyzed.cli(command, "--help").stdout.split("Examples:")[1]
        assert f"  alloctrace {command}" in examples


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reprot", "unknown command 'reprot'"),
        ("report", "Usage: alloctrace report"),
        ("source t.trace", "FUNC|FILE"),
        ("report t.trace --frob", "--frob"),
        ("report t.trace --by lines", "Choose from: line, function"),
        ("report t.trace --metric speed", "Choose from: allocations"),
        ("report t.trace --metric cpu", "no CPU samples"),
        ("report t.trace --focus a(", "--focus: bad regular expression"),
        ("report t.trace --limit many", "--limit"),
        ("report t.trace --from 2 --to 1", "is after"),
        ("report t.trace --to soon", "not a time"),
        ("report t.trace --heap stack", "no heap 'stack'"),
        ("report t.trace --thread nobody", "--by thread"),
        ("report t.trace --region warm", "no region 'warm'"),
        ("report missing.trace", "missing.trace: No such file"),
        ("report /dev/null", "not a regular file"),
        ("report /usr", "holds no trace"),
        ("diff t.trace", "name two traces"),
        ("check t.trace", "nothing to check"),
        ("check t.trace --max-bytes lots", "is not a size"),
        ("check t.trace --max-leaked 0 --suppressions absent", "--suppressions"),
        ("export t.trace --format svg", "Choose from: pprof"),
        ("export t.trace --format events", "Name a folder"),
        ("html t.trace -o t.trace", "is a trace"),
        ("html t.trace -o absent/page.html", "cannot write"),
        ("html t.trace -o /dev/full", "No space left"),
        ("report /bin/sh", "not an alloctrace trace"),
        ("record --allocator dlmalloc -- true", "unknown allocator"),
        ("run --focus ( -- touch ran", "bad regular expression"),
    ],
)
def test_bad_arguments(analyzed, arguments, message):
    analyzed.trace("true")
    result = analyzed.cli(*arguments.split(), status=2)
    assert message in result.stderr and result.stdout == ""
    assert not (analyzed.folder / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:100], "cut short"),
        (lambda data: data[:8] + struct.pack("<I", 99) + data[12:], "version 99, which is newer"),
        (lambda data: data[:20] + bytes(8) + data[28:], "header of t.trace is damaged"),
    ],
)
def test_unreadable_traces(analyzed, change, message):
    analyzed.trace("true")
    path = analyzed.folder / "t.trace"
    path.write_bytes(change(path.read_bytes()))
    assert message in analyzed.cli("report", "t.trace", status=2).stderr


def chunks(data):
    """(kind, offset of the payload, its size), as docs/trace-format.md has them."""
    offset = struct.unpack_from("<I", data, 12)[0]
    while offset < len(data):
        kind, _, size = struct.unpack_from("<HHI", data, offset + 4)
        yield kind, offset + 56, size
        offset += (56 + size + 7) // 8 * 8


@pytest.fixture
def scattered(analyzed):
    analyzed.trace(analyzed.build(WORKLOADS / "scatter.c"), "30000")
    return analyzed.folder / "t.trace"


def test_cut_trace_gives_a_partial_report(analyzed, scattered):
    data = scattered.read_bytes()
    counts = []
    for size in 512, len(data) // 2, len(data) - 1:
        scattered.write_bytes(data[:size])
        report = analyzed.report("--limit", "1")
        assert not report["complete"] and "is cut short" in analyzed.cli("report", "t.trace").stdout
        counts.append(report["totals"]["allocations"])
    assert 0 == counts[0] < counts[1] < counts[2] <= 30001


def test_damaged_stacks_keep_their_events(analyzed, scattered):
    data = bytearray(scattered.read_bytes())
    _, offset, size = [chunk for chunk in chunks(data) if chunk[0] == 2][2]
    data[offset + size // 2] ^= 1
    scattered.write_bytes(data)
    report = analyzed.report()
    assert (report["complete"], report["totals"]["allocations"]) == (False, 30001)
    assert "[unknown stack]" in analyzed.cli("report", "t.trace", "--limit", "0").stdout


def test_random_damage_never_crashes(analyzed):
    # A killed program leaves its records in the rings, where no checksum shields the parsers.
    analyzed.trace(analyzed.build("processes.c"), "kill", status=-signal.SIGKILL)
    path = analyzed.folder / "t.trace"
    data, chance = path.read_bytes(), random.Random(1)
    rings = [offset for kind, offset, _ in chunks(data) if kind == 3]
    for _ in range(30):
        damaged = bytearray(data)
        for _ in range(8):
            damaged[chance.choice([0, *rings]) + chance.randrange(128, 600)] = chance.randrange(256)
        path.write_bytes(damaged)
        assert "\033" not in analyzed.cli(chance.choice(["report", "tree"]), "t.trace").stdout


def test_impossible_size_in_a_ring_is_damage(analyzed):
    analyzed.trace(analyzed.build("processes.c"), "kill", status=-signal.SIGKILL)
    path = analyzed.folder / "t.trace"
    data = bytearray(path.read_bytes())
    # An allocation with no change of address, a size of eight bytes, and a node of one.
    event = struct.pack("<BQB", 0x8C, 1 << 60, 1)
    for kind, offset, _ in chunks(data):
        used, _, _, becomes = struct.unpack_from("<4I", data, offset)
        if (kind, becomes) == (3, 1):
            data[offset + 24 + used : offset + 24 + used + len(event)] = event
            struct.pack_into("<I", data, offset, used + len(event))
    before = analyzed.totals()
    path.write_bytes(data)
    report = analyzed.report()
    assert report["totals"]["bytes"] == before["bytes"]
    assert any("damaged" in gap["text"] for gap in report["gaps"])


def test_trace_of_format_1_opens(analyzed):
    """Taken from programs/counts.c, whose answers these are, with one block for puts."""
    data = gzip.decompress((ROOT / "tests/traces/format-1.trace.gz").read_bytes())
    (analyzed.folder / "t.trace").write_bytes(data)
    report = analyzed.report("--by", "stack")
    assert report["complete"]
    assert [row["allocations"] for row in report["rows"]][:4] == [1000, 300, 50, 21]
    assert report["totals"]["bytes"] == 24000 + 24000 + 2097151 + 1740 + 600 + 4096


def test_jit_trace_of_format_1_opens(analyzed):
    """Taken from programs/tiny_jit.c, with a jitdump."""
    data = gzip.decompress((ROOT / "tests/traces/format-1-jit.trace.gz").read_bytes())
    (analyzed.folder / "t.trace").write_bytes(data)
    found = analyzed.by_function()
    assert (found["first"], found["second"]) == ((10, 160, 0), (20, 320, 0))


def test_run_reports_on_children_and_exits_as_the_program_did(space):
    program = space.build("counts.c")
    result = space.cli("run", "--", "sh", "-c", f"{program} >/dev/null; exit 7", status=7)
    assert "by_malloc" in result.stdout and "1 more process" in result.stdout
    assert result.stderr == ""


def test_run_dies_as_the_program_did(space):
    result = space.cli("run", "--", space.build("processes.c"), "kill", status=-signal.SIGKILL)
    assert "killed by signal 9" in result.stdout and "123,456" in result.stdout


def test_run_that_fails_to_start_keeps_the_old_trace(space):
    space.trace(space.build("counts.c"))
    before = (space.folder / "t.trace").read_bytes()
    library = space.library("plugin.c", "libgone.so")
    broken = space.build("hidden.c", "-Wl,--no-as-needed", library)
    library.unlink()
    for command, status in ("./absent", 127), ("./t.trace", 126), (broken, 127):
        assert space.cli("record", "-o", "t.trace", "--", command, status=status).stderr
        assert (space.folder / "t.trace").read_bytes() == before


def test_file_that_is_no_trace_is_not_replaced(space):
    (space.folder / "t.trace").write_text("precious")
    assert "alloctrace report t.trace." in space.trace("true").stderr
    assert (space.folder / "t.trace").read_text() == "precious"


@pytest.mark.skipif(not JULIAS, reason="No Julia, which half of the demo needs.")
def test_demo(space):
    output = space.run(ROOT / "scripts/demo").stdout
    assert "lower_case" in output and "sum_of_diff_1" in output
