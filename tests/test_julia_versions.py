"""Julias that the tracer was not written for: copies of a real one, with functions overwritten."""

import re

import pytest
from harness import JULIAS
from test_julia import check_against_julia, own_copy, trace_julia

# Each way in which Julias differ in counting bytes, and then the program's own profiler.
CASES = """
    @noinline box(i) = Ref(i)
    @noinline measured_boxes() = foreach(i -> Base.donotdelete(box(i)), 1:500)
    @noinline measured_strings() = foreach(n -> Base.donotdelete(Base._string_n(n)), 1:40)
    @noinline measured_buffer() = Base.donotdelete(Vector{UInt8}(undef, 5000))
    function measure(f)
        before = Base.gc_num()
        f()
        difference = Base.GC_Diff(Base.gc_num(), before)
        println(nameof(f), " ", Base.gc_alloc_count(difference), " ", difference.allocd)
    end
    function main()
        measure(measured_boxes)
        ccall(:jl_start_alloc_profile, Cvoid, (Cdouble,), 1.0)
        foreach(i -> Base.donotdelete(box(i)), 1:7)
        ccall(:jl_stop_alloc_profile, Cvoid, ())
        measure(measured_strings)
        measure(measured_buffer)
        ccall(:jl_fetch_alloc_profile, NTuple{2, Int}, ())[2] == 7 || error("wrong profile")
    end
    foreach(f -> precompile(f, ()), (measured_boxes, measured_strings, measured_buffer))
    main()
"""

READS_99 = b"\xb8\x63\0\0\0\xc3"  # mov eax, 99; ret


@pytest.fixture
def newest():
    """One Julia is enough for the ways to fail."""
    return JULIAS[-1] if JULIAS else pytest.skip("No Julia.")


def overwrite(space, library, function, code):
    """`code` is the new start of the function, or makes it from the old one."""
    listing = space.run("objdump", f"--disassemble={function}", "--file-offsets", library).stdout
    offset = int(re.search(r"File Offset: (0x\w+)", listing)[1], 16)
    with library.open("r+b") as file:
        file.seek(offset)
        code = code(file.read(16)) if callable(code) else code
        file.seek(offset)
        file.write(code)


def later_julia(space, julia, **changes):
    julia, library = own_copy(space, julia)
    for function, code in ({"ijl_ver_minor": READS_99} | changes).items():
        overwrite(space, library, function, code)
    return julia


def exchange_and_wait(old):
    """Clears the flag as an atomic one is cleared: xor eax, eax; xchg [flag], eax; pause."""
    assert old[:2] == b"\xc7\x05"  # mov [flag], 0, which is two bytes longer
    distance = int.from_bytes(old[2:6], "little", signed=True) + 2
    return b"\x31\xc0\x87\x05" + distance.to_bytes(4, "little", signed=True) + b"\xf3\x90\xc3"


def misplace_field(number):
    """A jl_get_field_offset by which that field of every type lies 8 bytes later."""
    # cmp esi, number; je +2; dec esi; lea eax, [rsi * 8]; ret
    return b"\x83\xfe" + bytes([number]) + b"\x74\x02\xff\xce\x8d\x04\xf5\0\0\0\0\xc3"


def test_later_julia_is_traced_and_called_untested(space, julia):
    julia = later_julia(space, julia, jl_stop_alloc_profile=exchange_and_wait)
    assert len(check_against_julia(space, trace_julia(space, julia, "-e", CASES))) == 3
    report = space.report("--focus", "^measured_boxes$", "--by", "type")
    assert [row["type"] for row in report["rows"]] == ["Base.RefValue{Int64}"]
    assert report["complete"] and not report["gaps"]
    assert sum("Julia 1.99 is untested" in note for note in report["notes"]) == 1


def test_julia_with_other_types_has_a_gap(space, newest):
    julia = later_julia(space, newest, jl_get_field_offset=misplace_field(3))
    assert trace_julia(space, julia, "-e", "print(sum(zeros(10^6)))") == "0.0"
    report = space.report("--by", "type", "--heap", "julia")
    (gap,) = report["gaps"]
    assert gap["kind"] == "runtime" and "lays out its DataType in an unknown way" in gap["text"]
    assert not report["complete"] and [row["type"] for row in report["rows"]] == [None]


def test_julia_with_other_methods_keeps_its_counts(space, newest):
    julia = later_julia(space, newest, jl_get_field_offset=misplace_field(4))
    output = trace_julia(space, julia, "-e", CASES)
    assert check_against_julia(space, output)["measured_boxes"] == (500, 8000)
    (gap,) = (gap for gap in space.report()["gaps"] if "Julia 1.99" in gap["text"])
    assert gap["kind"] == "unnamed" and "lays out its Method in an unknown way" in gap["text"]


def test_julia_without_the_hook_runs_unharmed(space, newest):
    julia = later_julia(space, newest, jl_stop_alloc_profile=b"\x90\x90\xc3")
    assert trace_julia(space, julia, "-e", "print(sum(zeros(10^6)))") == "0.0"
    report = space.report("--by", "size")
    assert any("hook was not found" in gap["text"] for gap in report["gaps"])
    assert [row["heap"] for row in report["rows"] if row["size"] == 8 * 10**6] == ["malloc"]


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_juliaups_launcher_is_no_problem_and_is_not_traced(space, linking):
    """juliaup's own builds are static. tests/soak_juliaup.py runs a real, dynamic one."""
    launcher = space.build("launcher.c", linking, name="julia")
    (space.folder / "juliaup").symlink_to("/bin/true")
    output = space.cli("doctor", launcher).stdout
    assert "juliaup's launcher" in output and "No problems" in output
    assert "left no trace" in space.cli("run", "--", launcher, status=None).stderr
    space.cli("record", "-o", "t.trace", "--", launcher, "/bin/true")
    assert not space.report()["gaps"]
