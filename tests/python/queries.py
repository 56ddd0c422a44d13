"""Asks about results, under `alloctrace python` with PYTHONMALLOC=malloc. It checks itself."""

import contextlib
import io
import json
import pickle
import re
import shlex
import sys

import alloctrace


def printed(view, *arguments, **options):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        view(*arguments, **options)
    return output.getvalue()


def asked(view, *arguments, **options):
    return json.loads(printed(view, *arguments, json=True, **options))


def count(view, *arguments, **options):
    return asked(view, *arguments, **options)["totals"]["allocations"]


def refusal(**options):
    try:
        few.report(**options)
    except (alloctrace.TracerError, TypeError, ValueError) as error:
        return str(error)
    raise AssertionError(options)


class Splitter:
    def split(self, words):
        return shlex.split("word " * words)


def blocks(times):
    for _ in range(times):
        bytes(9000)


def work(words, times):
    Splitter().split(words)
    with alloctrace.region("blocks"):
        blocks(times)


work(1, 1)
with alloctrace.trace(show=False) as few:
    work(100, 3)
with alloctrace.trace(show=False) as more:
    work(100, 10)

# The report is still a text, and its advice can be followed as it is printed.
assert f"{few.allocations:,} allocations" in few.report
assert type(pickle.loads(pickle.dumps(few.report))) is str
(advice,) = re.findall(r"is inside shlex\. To look there: result\.(.*?), or", few.report)
assert "shlex.py:" in printed(eval, f"few.{advice}") and "shlex.py:" not in few.report

rows = asked(few.report, own=shlex, focus=shlex, by="function")["rows"]
assert {row["frames"][0]["file"] for row in rows} == {shlex.__file__} and len(rows) > 1
inside = sum(row["allocations"] for row in rows)
assert inside > 100 and count(few.report, ignore=shlex) == few.allocations - inside
assert count(few.report, focus=Splitter) >= inside
assert count(few.report, focus=[shlex, blocks]) == inside + count(few.why, blocks)
assert count(few.report, focus=re.compile("^BLOCKS$", re.I)) == count(few.why, blocks) >= 3
assert count(more.report, region="blocks") - count(few.report, region="blocks") == 7

changes = asked(few.diff, more, by=("line",), focus=blocks)["rows"]
assert [row["allocations"] for row in changes] == [7]
assert asked(few.tree)["rows"][0]["frames"][0]["file"].endswith("queries.py")
assert "bytes(9000)" in printed(more.why, focus=blocks, limit=1)

with alloctrace.trace(show=False) as encoded:
    json.dumps([9000 * "x"], indent=1)
assert "encoder.py:" in printed(encoded.report, own=json)

assert "Unknown option --onw" in refusal(onw=shlex)
assert "sys has no file" in refusal(own=sys)
assert "and not a float" in refusal(focus=1.5)
print("all agree")
