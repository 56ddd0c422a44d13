"""The preload's lower layers, linked without the rest, under ASan and TSan and injected faults."""

import itertools
import subprocess

import pytest
from harness import ROOT

SANITIZERS = ["address,undefined", "thread"]
# The sanitizers' shadow memory does not fit every randomized layout of a recent kernel.
FIXED_LAYOUT = ["setarch", "-R"]


def link(space, sanitizer, name, *layers):
    sources = [path for layer in layers for path in (ROOT / "preload" / layer).glob("*.c")]
    tests = ROOT / "tests/layers"
    flags = f"-g -D_GNU_SOURCE -fsanitize={sanitizer} -fno-sanitize-recover=all -Wno-tsan"
    libraries = "pkg-config --cflags --libs capstone cmocka libzstd libxxhash"
    subprocess.run(
        [
            *f"cc {flags} -ffunction-sections -Wl,--gc-sections -o {name}".split(),
            *("-I", ROOT / "preload", "-I", ROOT / "preload/include"),
            *("-include", tests / "faults.h", tests / "faults.c", tests / f"{name}.c", *sources),
            *subprocess.check_output(libraries.split(), text=True).split(),
        ],
        cwd=space.folder,
        check=True,
    )
    return [*FIXED_LAYOUT, f"./{name}"]


@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_base(space, sanitizer):
    assert "PASSED  ] 6 test" in space.run(*link(space, sanitizer, "base", "base")).stderr


@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_store_keeps_what_it_took_whichever_call_fails(space, sanitizer):
    store = link(space, sanitizer, "store", "arch", "base", "elf", "store")
    for call, cause in ("mmap", "Cannot allocate memory"), ("write", "No space left on device"):
        for successes in itertools.count(0, 1 if call == "mmap" else 2):
            trace = space.folder / "t.trace"
            trace.unlink(missing_ok=True)
            result = space.run(*store, call, str(successes), env={"ALLOCTRACE_OUTPUT": "t.trace"})
            stored, failures = map(int, result.stdout.split())
            # Without memory for a compressor, segments are stored as they are and nothing is lost.
            is_whole = stored == 3 * 9000
            assert is_whole or (failures and cause in result.stderr)
            if stored:
                report = space.report("--by", "size")
                assert report["totals"]["allocations"] == stored
                assert "damaged" not in str(report["gaps"])
                assert is_whole or cause in str(report["gaps"])
            if not failures:
                break
        assert successes > 10
