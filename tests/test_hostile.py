"""Traces that no run wrote: they are read, or refused, and never harm the reader."""

import ctypes
import struct

import pytest

XXHASH, ZSTD = ctypes.CDLL("libxxhash.so.0"), ctypes.CDLL("libzstd.so.1")
XXHASH.XXH3_64bits.restype = ctypes.c_uint64
EVENTS, CATALOG = 1, 2


def checksum(data):
    return XXHASH.XXH3_64bits(data, ctypes.c_size_t(len(data))) & 0xFFFFFFFF


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def record(kind, *fields):
    body = b"".join(varint(f) if isinstance(f, int) else varint(len(f)) + f for f in fields)
    return varint(kind) + varint(len(body)) + body


def chunk(kind, payload, sequence=0, size=None):
    room = ctypes.create_string_buffer(len(payload) + 1024)
    lengths = [ctypes.c_size_t(len(each)) for each in (room, payload)]
    length = ZSTD.ZSTD_compress(room, lengths[0], payload, lengths[1], 1)
    stored = room.raw[:length]
    fields = (kind, 1, len(stored), size or len(payload), kind, sequence, 1, checksum(stored))
    head = struct.pack("<I2H6I2QI", 0x4B4843A7, *fields, 0, 0, 0)
    return head + struct.pack("<I", checksum(head)) + stored + bytes(-len(stored) % 8)


def write_trace(space, *chunks):
    fixed = struct.pack("<8s2I4Q2I68s", b"ALLOCTRC", 1, 512, 1, 0, 0, 0, 1, 0, b"\x1b[2J")
    body = b"".join(chunks)
    head = fixed + struct.pack("<I4QI", checksum(fixed), 512 + len(body), 0, 0, 0, 1)
    (space.folder / "t.trace").write_bytes(head.ljust(512, b"\0") + body)


def allocation(node):
    return b"\x93\x02\x08" + struct.pack("<I", node)


def script_site(name, path):
    return record(14, 1, name, path) + record(5, 1, 1, 1, 1)


def test_control_codes_reach_no_terminal(analyzed):
    evil = "f\x1b]0;x\x07\x9b31m\u202e".encode()
    (analyzed.folder / "evil.c").write_bytes(evil)
    catalog = script_site(evil, b"evil.c") + record(6, 1, 1, 1) + record(10, evil)
    catalog += record(1, 0, evil, evil, evil) + record(2, 1, 1, evil)
    write_trace(analyzed, chunk(CATALOG, catalog), chunk(EVENTS, allocation(1)))
    for command in "report --by thread,line", "tree", "source evil.c", "hidden f", "align":
        name, *rest = command.split()
        for form in [], ["--json"]:
            result = analyzed.cli(name, "t.trace", *rest, *form, status=None)
            assert not set(result.stdout + result.stderr) & set("\x1b\x07\x9b")
    assert analyzed.report()["rows"][0]["frames"][0]["function"] == evil.decode()


def test_stack_of_a_million_frames_is_cut(analyzed):
    nodes = b"".join(record(6, node, 1, 1) for node in range(1, 1000001))
    catalog = chunk(CATALOG, script_site(b"f", b"f.c") + nodes)
    write_trace(analyzed, catalog, chunk(EVENTS, allocation(1000000)))
    (row,) = analyzed.report("--by", "stack")["rows"]
    assert len(row["frames"]) <= 8193 and row["frames"][-1]["cut"]
    analyzed.cli("tree", "t.trace")


def test_bomb_is_refused(analyzed):
    write_trace(analyzed, *(chunk(CATALOG, b"x", n, size=1 << 30) for n in range(50)))
    assert "is refused" in analyzed.cli("report", "t.trace", status=2).stderr


@pytest.mark.parametrize(
    "bad",
    [chunk(EVENTS, b"x", size=1 << 29), chunk(CATALOG, record(14, (1 << 28) - 1, b"f", b"f.c"))],
    ids=["segment", "id"],
)
def test_absurd_parts_count_as_damage(analyzed, bad):
    write_trace(analyzed, bad, chunk(EVENTS, allocation(0), 1))
    report = analyzed.report()
    assert (report["complete"], report["totals"]["allocations"]) == (False, 1)


def test_paths_that_are_no_files(analyzed):
    analyzed.run("mkfifo", "pipe")
    pipe = bytes(analyzed.folder / "pipe")
    catalog = script_site(b"f", pipe) + record(3, 2, 0, 0, 0, 9, 0, pipe, b"\1", 0, 0)
    catalog += record(5, 2, 0, 2, 1) + record(6, 1, 1, 1) + record(6, 2, 1, 2)
    write_trace(analyzed, chunk(CATALOG, catalog), chunk(EVENTS, allocation(2)))
    assert "not a regular file" in analyzed.cli("source", "t.trace", "f", timeout=60).stdout
    analyzed.cli("pack", "t.trace", timeout=60)


def substitution(number):
    """How a C++ name refers to one of its earlier parts."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return f"S{digits[number // 36].lstrip('0')}{digits[number % 36]}_"


def test_endless_names_stay_mangled(analyzed):
    doubled = "".join(f"S_I{substitution(i) * 2}E" for i in range(60))
    nested = "S_I" * 60 + "S_IiE" + "".join(f"{substitution(i + 1)}E" for i in range(60))
    names = [
        "_RB_RBtf",  # refers to itself
        "_RINvC1a1fFGzzzzzzzzz_EuE",  # prints 62^9 lifetimes
        "_RNvMINvC1a1fFGzzzzzzzzz_EuEu1g",  # counts them in silence
        f"_Z1f1aIiE{doubled}",  # prints 2^60 types
        f"_Z1f1aIiEDp{nested}",  # searches them in silence
    ]
    source = "#include <stdlib.h>\nvoid *volatile kept;\n"
    for name in [*names, "_Z4sanei"]:
        source += f"__attribute__((constructor, noipa)) void {name}(void) {{ kept = malloc(9); }}\n"
    (analyzed.folder / "names.c").write_text(source + "int main(void) {}\n")
    analyzed.trace(analyzed.build(analyzed.folder / "names.c", "-g0"))
    found = {row["frames"][0]["function"] for row in analyzed.report()["rows"]}
    assert found == {*names, "sane(int)"}
