"""Julia's causes: `why` names each case's cause and subject, and its remedy works as printed.

The cases are in tests/julia/why/, several to a file. Each becomes a file and a module of its own:

    # case: NAME
    # cause: CAUSE | SUBJECT     one line for each row that `why` must have; the subject is optional
    # remedy: WORDS              only if the remedy is no edit; it must then hold these words
    # edit: OLD => NEW           with such a remedy: what a user who follows its words would change
    ...code that defines run(), which returns a value that prints the same on every call...

The remedy of the first cause is applied to a copy, whose `run()` must allocate less and return the
same.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import ROOT, Workspace

EDIT = re.compile(r"replace `([^`]+)` with `([^`]*)` \(([^():]+):(\d+)\)")

# Prints each file's name, the allocations of its second run, and the value of its first.
DRIVER = """
@noinline measured_case(run) = @allocations Base.donotdelete(run())
for path in ARGS
    try
        case = Module()
        Base.include(case, abspath(path))
        run = Base.invokelatest(getglobal, case, :run)
        value = repr(Base.invokelatest(run); context = :module => case)
        println(basename(path), '\\t', Base.invokelatest(measured_case, run), '\\t', value)
    catch error
        println(basename(path), "\\t-1\\t", repr(sprint(showerror, error)))
    end
end
"""


@dataclass
class Case:
    file: str
    text: str
    causes: list
    remedy: str | None
    edits: list


def read_cases():
    for path in sorted((ROOT / "tests/julia/why").glob("*.jl")):
        for text in re.split(r"^(?=# case: )", path.read_text(), flags=re.M)[1:]:
            remedy = re.search(r"^# remedy: (.*)", text, re.M)
            yield Case(
                f"{text.split()[2]}.jl",
                text,
                re.findall(r"^# cause: (.*?)(?: \| (.*))?$", text, re.M),
                remedy and remedy[1],
                re.findall(r"^# edit: (.*?) => (.*)", text, re.M),
            )


CASES = list(read_cases())


def run_cases(space, julia, folder, texts, traced):
    """Returns the allocations and the value of each file, from one process."""
    (space.folder / folder).mkdir()
    for name, text in texts.items():
        (space.folder / folder / name).write_text(text)
    paths = [f"{folder}/{name}" for name in texts]
    output = space.julia(julia, "driver.jl", *paths, traced=traced).stdout
    lines = (line.split("\t", 2) for line in output.splitlines())
    return {name: (int(count), value) for name, count, value in lines}


def rows_of(rows, case, cause, subject):
    return [
        row
        for row in rows
        if Path(row["frames"][0]["file"] or "").name == case.file
        and row["cause"] == cause
        and subject in ("", row["subject"])
    ]


def apply(remedy, case):
    """Returns the case's text after the remedy's edits, or None if one does not fit its line."""
    lines = case.text.split("\n")
    for old, new, file, number in EDIT.findall(remedy):
        index = int(number) - 1
        if file != case.file or old not in lines[index]:
            return None
        lines[index] = lines[index].replace(old, new, 1)
    return "\n".join(lines)


def follow_words(case):
    text = re.sub(r"^# .*", "", case.text, flags=re.M)
    for old, new in case.edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


@pytest.fixture(scope="module")
def explained(julia, tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("why"))
    (space.folder / "driver.jl").write_text(DRIVER)
    texts = {case.file: case.text for case in CASES}
    assert len(texts) == len(CASES)
    space.before = run_cases(space, julia, "before", texts, traced=True)
    space.rows = space.json("why", "t.trace", "measured_case", "--limit", "0")["rows"]
    space.text = space.cli("why", "t.trace", "measured_case", "--limit", "0").stdout
    edited = {}
    for case in CASES:
        rows = rows_of(space.rows, case, *case.causes[0])
        if rows and not case.remedy and (text := apply(rows[0]["remedy"] or "", case)):
            edited[case.file] = text
        elif case.edits:
            edited[case.file] = follow_words(case)
    space.after = run_cases(space, julia, "after", edited, traced=False)
    return space


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.file.removesuffix(".jl"))
def test_cause_and_remedy(explained, case):
    count, value = explained.before[case.file]
    assert count > 0, value
    found = [
        (row["allocations"], row["cause"], row["subject"], row["remedy"])
        for row in explained.rows
        if Path(row["frames"][0]["file"] or "").name == case.file
    ]
    for cause, subject in case.causes:
        assert rows_of(explained.rows, case, cause, subject), "\n".join(map(str, found))
    remedy = rows_of(explained.rows, case, *case.causes[0])[0]["remedy"]
    assert remedy and remedy in explained.text
    if case.remedy:
        assert case.remedy in remedy and not EDIT.search(remedy)
        if not case.edits:
            return
    assert (case.edits or EDIT.search(remedy)) and case.file in explained.after, remedy
    count_after, value_after = explained.after[case.file]
    assert value_after == value, remedy
    assert count_after < count, remedy
