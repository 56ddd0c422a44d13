"""The analyzer takes the machine and the page size from the trace's header."""

import gzip
import mmap
import struct

from harness import ROOT

EM_X86_64 = 62
PAGE_SIZE_OFFSET = 332
PROGRAM = """
#include <sys/mman.h>
int main(void) {
    return munmap(mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}
"""


def machine_and_page_size(space):
    process = space.report()["processes"][0]
    return process["machine"], process["page_size"]


def test_munmap_frees_whole_pages_of_the_traced_machine(space):
    (space.folder / "unmap.c").write_text(PROGRAM)
    space.trace(space.build(space.folder / "unmap.c", name="unmap"))
    assert machine_and_page_size(space) == (EM_X86_64, mmap.PAGESIZE)
    assert space.totals("--heap", "mmap")["leaked_bytes"] == (1 << 20) - mmap.PAGESIZE
    with (space.folder / "t.trace").open("r+b") as trace:
        trace.seek(PAGE_SIZE_OFFSET)
        trace.write(struct.pack("<I", 65536))
    assert machine_and_page_size(space) == (EM_X86_64, 65536)
    assert space.totals("--heap", "mmap")["leaked_bytes"] == (1 << 20) - 65536


def test_trace_of_the_first_release_is_of_x86_64(space):
    data = gzip.decompress((ROOT / "tests/traces/format-1.trace.gz").read_bytes())
    (space.folder / "t.trace").write_bytes(data)
    assert machine_and_page_size(space) == (EM_X86_64, 4096)
