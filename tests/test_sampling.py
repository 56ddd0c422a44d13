"""--sample-bytes. The bounds are five standard errors wide, so chance alone never fails them."""

import math

import pytest
from harness import JEMALLOC, PRELOAD, answers, functions

SAMPLED = {"ALLOCTRACE_SAMPLE_BYTES": "16k"}


def check_estimate(row, allocations, size):
    assert abs(row["allocations"] - allocations) <= 5 * row["allocations_error"]
    assert abs(row["bytes"] - size) <= 5 * row["bytes_error"] < size / 3


@pytest.mark.parametrize("preload", [PRELOAD, f"{PRELOAD}:{JEMALLOC}"], ids=["glibc", "jemalloc"])
def test_estimates(analyzed, preload):
    known = answers(
        analyzed.trace(analyzed.build("service.c"), env=SAMPLED, preload=preload).stdout
    )
    report = analyzed.report("--by", "function")
    rows = {functions(row)[0]: row for row in report["rows"]}
    assert report["estimated"] and report["sample_bytes"] == 16384
    for name, (allocations, size, leaked) in known.items():
        check_estimate(rows[name], allocations, size)
        assert rows[name]["leaked_bytes"] == (rows[name]["bytes"] if leaked else 0)
    # The error is that of a count of 800 * 50000 / 16384 independent points.
    assert rows["tiny"]["bytes_error"] / 4e7 == pytest.approx(1 / math.sqrt(4e7 / 16384), rel=0.2)
    cache = rows["cache"]
    assert (cache["allocations"], cache["bytes"], cache["bytes_error"]) == (1, 100 << 20, 0)
    assert report["totals"]["temporary"] is None
    assert (analyzed.folder / "t.trace").stat().st_size < 1 << 20
    text = analyzed.cli("report", "t.trace").stdout
    assert "about" in text.splitlines()[0] and "estimates" in text and "±" in text.splitlines()[-3]


def test_new_and_threads(space):
    (space.folder / "news.cpp").write_text(
        "#include <thread>\nint main() { for (int i = 0; i < 2000; i++) std::thread([] {\n"
        "for (int n = 0; n < 100; n++) { char *volatile p = new char[50]; delete[] p; }\n"
        "}).join(); }"
    )
    space.trace(space.build(space.folder / "news.cpp"), env=SAMPLED)
    (row,) = (row for row in space.report("--by", "size")["rows"] if row["size"] == 50)
    check_estimate(row, 200000, 50 * 200000)
    assert row["leaked_bytes"] == 0


def test_julia(space, julia):
    code = """
    @noinline measured(n) = for i in 1:n; Base.donotdelete(Ref(i), zeros(i % 500)); end
    measured(1); println(@allocations(measured(200000)), " ", @allocated(measured(200000)))
    """
    allocations, size = map(int, space.julia(julia, "-e", code, env=SAMPLED).stdout.split())
    check_estimate(space.under("measured", "--heap", "julia"), 2 * allocations, 2 * size)


def test_bad_sizes(space):
    for option, value in ("--sample-bytes", "lots"), ("--sample-bytes", "-1"), ("--max-size", "9"):
        assert option in space.cli("record", option, value, "--", "true", status=2).stderr
    result = space.trace("true", env={"ALLOCTRACE_SAMPLE_BYTES": "lots"})
    assert "is ignored" in result.stderr and not space.report()["estimated"]
