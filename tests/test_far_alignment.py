"""Alignments far beyond a page's."""


def test_gibibyte_alignments_are_exact(analyzed):
    output = analyzed.trace(analyzed.build("far_aligned.c")).stdout
    expected = {tuple(map(int, line.split())) for line in output.splitlines()}
    rows = analyzed.json("align", "t.trace")["rows"]
    assert {(row["requested"], row["received"]) for row in rows if row["requested"]} == expected
    assert "1 GiB" in analyzed.cli("align", "t.trace").stdout
