"""The default report points out growth, and after a kill leads with what was live."""

import re

import pytest
from harness import answers, functions


def growing(report):
    return {functions(row)[0]: row for row in report["growth"]}


def test_only_what_grows_is_named(analyzed):
    (rate,) = answers(analyzed.trace(analyzed.build("growing.c")).stdout)["rate"]
    found = growing(analyzed.report())
    assert list(found) == ["leak", "double_buffer"]
    assert found["leak"]["bytes_per_second"] == pytest.approx(rate, rel=0.15)
    text = analyzed.cli("report", "t.trace").stdout
    assert re.search(
        r"^grows [\d.]+ MiB/s, to 3.\d MiB at [\d.]+ s  growing.c:\d+  leak$", text, re.M
    )
    assert len(text.splitlines()) <= 24
    assert list(growing(analyzed.report("--ignore", "^leak$"))) == ["double_buffer"]
    # The cache is still filling in the first quarter of the run.
    assert "fill_cache" in growing(analyzed.report("--to", "0.2"))


def test_churn_does_not_grow(space):
    space.trace("perl", "-e", 'for (1..300000) { my @a = map { "x" x $_ } 1..8 }')
    assert space.report()["growth"] == []


def test_after_a_kill_live_blocks_lead(space):
    space.trace(space.build("growing.c"), "kill", status=-9)

    def first_row(*options):
        text = space.cli("report", "t.trace", *options).stdout
        return re.search(r"^ .* growing.c:\d+ +(\w+)", text, re.M)[1]

    assert first_row() == "leak"
    assert first_row("--metric", "allocations") == "churn"
    assert functions(space.report()["rows"][0]) == ["churn"]
