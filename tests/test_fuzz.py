"""A short, seeded run of each fuzzer. With FUZZ_SECONDS set, as scripts/soak does, a long one."""

import ctypes
import os
import re
import struct
import subprocess

from harness import BUILD, PROGRAMS, ROOT, WORKLOADS
from test_ir_text import ELSEWHERE, OPAQUE

SECONDS = int(os.environ.get("FUZZ_SECONDS", 0))


def fuzz(space, name, runs, samples, *options, env=None):
    (space.folder / "corpus").mkdir()
    for number, sample in enumerate(samples):
        (space.folder / f"corpus/{number}").write_bytes(sample)
    length = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={runs}"]
    options = [*length, *options, "-close_fd_mask=1", "-timeout=60", "-rss_limit_mb=8192", "corpus"]
    result = space.run(BUILD / f"fuzz/fuzz-{name}", *options, env=env, timeout=SECONDS + 300)
    assert f"Done {'' if SECONDS else runs}" in result.stderr
    print(name, result.stderr.splitlines()[-1])


def killed_trace(space, source, *arguments, env=None):
    """A kill leaves the records uncompressed."""
    (space.folder / "die.c").write_text(
        "#include <signal.h>\n__attribute__((destructor)) void die(void) { raise(SIGKILL); }"
    )
    space.trace(space.build(source, "die.c"), *arguments, env=env, status=-9)
    # With libc's debug data to load, each run would take a tenth of a second.
    return (space.folder / "t.trace").read_bytes().replace(b"/lib", b"/nib")


def unpacked(stored, size):
    plain = ctypes.create_string_buffer(size)
    capacity, length = map(ctypes.c_size_t, (size, len(stored)))
    ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, capacity, stored, length)
    return plain.raw


def snapshot_trace(space):
    """A trace with a snapshot, with every chunk uncompressed. The target mends the checksums."""
    space.trace(space.build("snapshots/pointers.c"), env={"ALLOCTRACE_SNAPSHOT": "1"})
    data = (space.folder / "t.trace").read_bytes()
    result, at = bytearray(data[:512]), 512
    while at < len(data):
        head = bytearray(data[at : at + 56])
        is_compressed, stored, size = struct.unpack_from("<HII", head, 6)
        payload = data[at + 56 : at + 56 + stored]
        struct.pack_into("<HI", head, 6, 0, size)
        result += head + (unpacked(payload, size) if is_compressed else payload) + bytes(-size % 8)
        at += 56 + stored + -stored % 8
    struct.pack_into("<Q", result, 128, len(result))  # the header's `end`
    return bytes(result).replace(b"/lib", b"/nib")


def folded_trace(space, *arguments):
    """A trace with a checkpoint, which is not compressed."""
    (space.folder / "whole").write_bytes(killed_trace(space, "eventful.c", *arguments))
    return subprocess.check_output([BUILD / "replay-driver", "fold", space.folder / "whole", "0.9"])


def test_ir(space):
    text = space.run("clang", "-O2", "-g", "-S", "-emit-llvm", PROGRAMS / "hidden.c", "-o-").stdout
    fuzz(space, "ir", 20000, [(OPAQUE + ELSEWHERE).encode(), text.encode()])


def test_julia_lines(space):
    texts = (path.read_bytes() for path in sorted((ROOT / "tests/julia/why").glob("*.jl")))
    cases = [re.sub(rb"(?m)^#.*\n", b"", case) for text in texts for case in text.split(b"\n\n")]
    fuzz(space, "julia_lines", 300, cases, "-max_len=300")


def test_trace(space):
    samples = [
        killed_trace(space, "mappings.c"),
        killed_trace(space, "tiny_jit.c", "gdb"),
        killed_trace(space, "tiny_jit.c", "dump"),
        killed_trace(space, WORKLOADS / "threads.c", "3", "20"),
        killed_trace(space, "steered.c", "pools", env={"ALLOCTRACE_SAMPLE_BYTES": "100"}),
        killed_trace(space, "steered.c", "regions", env={"ALLOCTRACE_CPU_ONLY": "1"}),
        snapshot_trace(space),
        folded_trace(space, "7", "0"),
    ]
    fuzz(space, "trace", 3000, samples)


def test_bundle(space):
    member = space.folder / "member"
    member.write_bytes(killed_trace(space, "hidden.c"))
    space.cli("pack", member)
    data = (space.folder / "member.pack").read_bytes()
    stored, size = struct.unpack_from("<II", data, 16)
    records = unpacked(data[24 : 24 + stored], size)
    assert b"make_row" in records
    fuzz(space, "bundle", 2000, [records], env={"FUZZ_MEMBER": str(member)})


def test_names(space):
    names = [
        "_ZN8__main__6run_cgB2v1B38c8tJTIeFIjxB2IKSgI4CrvQClQZ6FczSBAA_3dE5ArrayIdLi1E1C7mutable7alignedE",
        "_ZN7cpython8__main__10run_cg$241E5ArrayIdLi1E1C7mutable7alignedE",
        "_RINvNtCs1_4core3ptr13drop_in_placeTRlB0_EE",
        "julia_pushNOT._123.1",
        'Core.Array{Core.Tuple{Main.var"#f#1", Union{Core.Int64, Core.Nothing}}, 1}',
        "llvm::detail::PassModel<llvm::Function, llvm::GVNPass, int>::run(llvm::Function&)",
        "<alloc::vec::Vec<T> as core::clone::Clone>::clone",
        "1.5 MiB",
        "# known\r\nleak:^lib*.so$\n",
    ]
    fuzz(space, "names", 20000, map(str.encode, names), "-max_len=400")


def test_symbols(space):
    head = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    lines = struct.pack("<2I3Q", 2, 52, 0, 4096, 1) + struct.pack("<Q2I", 4096, 7, 0) + b"a.c\0"
    load = struct.pack("<2I6Q", 0, 58, 0, 0, 4096, 4096, 16, 0) + b"f\0"
    fuzz(space, "symbols", 100000, [b"0x1000 2f JS:*f a.js:1\r\n", head + lines + load])


def test_unwind(space):
    program = space.build("frames.c")
    for section in ".eh_frame", ".eh_frame_hdr":
        space.run("objcopy", "-O", "binary", "-j", section, program, section)
    samples = [(space.folder / name).read_bytes() for name in (".eh_frame", ".eh_frame_hdr")]
    fuzz(space, "unwind", 50000, samples)
