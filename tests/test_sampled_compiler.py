"""--sample-compiler, against an exact trace of the same program and against Julia's own counter."""

import collections
import sys

import pytest
from harness import ROOT, SAMPLED, Workspace, line_of

SCRIPT = ROOT / "tests/julia/sampled_compiler.jl"
NUMBA = "import numba, numpy; numba.njit(lambda n: numpy.ones(n).sum())(5)"
NOTE = "A JIT compiler's stacks were sampled"


def stacks(space):
    sums = collections.Counter()
    for row in space.report("--phase", "program", "--by", "stack", "--heap", "julia")["rows"]:
        lines = tuple((frame["file"], frame["line"]) for frame in row["frames"])
        sums[lines] += row["allocations"]
    return sums


@pytest.fixture(scope="module")
def sampled(julia, tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("sampled"))
    space.counted = int(space.julia(julia, SCRIPT, env=SAMPLED).stdout)
    return space


@pytest.fixture(scope="module")
def exact(julia, tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("exact"))
    space.julia(julia, SCRIPT)
    return space


def test_the_programs_stacks_are_its_own(sampled, exact):
    ours = stacks(sampled)
    assert ours == stacks(exact)
    after_exception = (str(SCRIPT), line_of(SCRIPT, "after an exception"))
    assert sum(count for lines, count in ours.items() if after_exception in lines) == 2 * 302


def test_the_compilers_allocations_are_all_counted(sampled):
    assert sampled.counted > 1000
    under = sampled.totals("--heap", "julia", "--focus", "count_first_call")["allocations"]
    assert under == pytest.approx(sampled.counted, rel=0.002)


def test_a_generator_is_no_part_of_the_sample(sampled):
    totals = sampled.totals("--phase", "compile", "--heap", "julia", "--focus", "^keep$")
    assert totals["allocations"] == 301 and "sampled_stacks" not in totals


def test_the_stages_are_estimated_well_and_marked(sampled, exact):
    ours, theirs = (space.json("compile-time", "t.trace") for space in (sampled, exact))
    assert ours["totals"]["sampled_stacks"] and "sampled_stacks" not in theirs["totals"]
    assert any(NOTE in note for note in ours["notes"]) and not ours["gaps"]
    for metric in "allocations", "bytes":
        whole = theirs["totals"][metric]
        assert ours["totals"][metric] == pytest.approx(whole, rel=0.02)
        for stage, truth in zip(ours["phases"], theirs["phases"], strict=True):
            assert stage[metric] == pytest.approx(truth[metric], abs=whole / 20)


@pytest.fixture(scope="module")
def numba(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("numba"))
    space.shown = space.cli("run", "-o", "t.trace", "--", sys.executable, "-c", NUMBA).stdout
    return space


def test_run_samples_and_its_answer_is_exact(numba):
    assert NOTE not in numba.shown
    assert numba.totals("--phase", "program", "--heap", "nrt")["allocations"] == 1
    assert NOTE in numba.cli("tree", "t.trace", "--phase", "compile").stdout


def test_a_check_that_searches_sampled_stacks_cannot_pass(numba):
    budget = ("check", "t.trace", "--phase", "compile", "--max-allocations")
    numba.cli(*budget, "10000000")
    result = numba.cli(*budget, "100000", "--focus", "LLVMPY_LinkModules", status=None)
    assert result.returncode and NOTE in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        (["run"], "1"),
        (["run", "--metric", "live"], "1"),
        (["run", "--json", "--phase", "program"], "1"),
        (["run", "--json"], ""),
        (["run", "--phase", "compile"], ""),
        (["run", "--focus", "x"], ""),
        (["run", "--snapshot"], ""),
        (["record"], ""),
        (["record", "--sample-compiler"], "1"),
    ],
)
def test_who_samples(space, options, setting):
    script = 'echo -n "$ALLOCTRACE_SAMPLE_COMPILER" > setting'
    space.run(space.analyzer, *options, "--", "bash", "-c", script)
    assert (space.folder / "setting").read_text() == setting
