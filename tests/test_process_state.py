"""What a process starts with, and what it keeps or drops through fork and exec."""

import errno
import os
import time

import pytest
from harness import MIB, PRELOAD, Workspace


@pytest.fixture(scope="module")
def lineage(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("lineage")).build("lineage.c")


@pytest.mark.parametrize("value", ["0", "false", "no", "off", "False", "OFF", ""])
def test_flags_can_be_switched_off(space, lineage, value):
    flags = ("PAUSED", "CPU_ONLY", "NO_CHILDREN", "QUIET")
    result = space.trace(lineage, "workers", 2, 50, env={f"ALLOCTRACE_{f}": value for f in flags})
    assert result.stderr == "alloctrace: trace written. Read it with: alloctrace report t.trace\n"
    space.cli("check", "t.trace", "--children", "--max-allocations", 101)
    space.cli("check", "t.trace", "--children", "--max-allocations", 100, status=1)


@pytest.mark.parametrize(("value", "messages"), [("1", 0), ("true", 0), ("Yes", 0), ("flase", 1)])
def test_an_unclear_flag_gets_one_message(space, lineage, value, messages):
    command = lineage, "work", 5, lineage, "workers", 2, 5
    result = space.trace(*command, env={"ALLOCTRACE_PAUSED": value})
    assert result.stderr.count(f"ALLOCTRACE_PAUSED={value} is neither on nor off") == messages
    assert space.totals("--children")["allocations"] == 0


@pytest.mark.parametrize(("children", "count", "gap"), [(16, 20000, "64k"), (200, 100, "10k")])
def test_forked_workers_draw_samples_of_their_own(space, lineage, children, count, gap):
    space.trace(lineage, "workers", children, count, env={"ALLOCTRACE_SAMPLE_BYTES": gap})
    report = space.report("--children", "--by", "process")
    assert len({row["allocations"] for row in report["rows"]}) > 2
    # At least 200 blocks are picked on average, so 35% is five standard errors.
    assert report["totals"]["allocations"] == pytest.approx(children * count, rel=0.35)


@pytest.mark.parametrize("groups", [400, 20000])
def test_resident_memory_of_a_user_with_many_groups(space, lineage, groups):
    if os.getuid():
        pytest.skip("Only root can join groups.")
    space.trace(lineage, "groups", groups)
    assert 64 <= space.totals()["peak_rss_bytes"] / MIB < 74


@pytest.mark.parametrize("error", [0, errno.EINVAL], ids=["as-qemu", "as-gvisor"])
def test_fork_where_the_kernel_wipes_no_page(space, lineage, error):
    variables = f"LD_PRELOAD={PRELOAD}", "ALLOCTRACE_OUTPUT=t.trace"
    space.run(lineage, "advice", error, "env", *variables, lineage, "forks")
    report = space.report("--children", "--by", "process")
    assert [row["allocations"] for row in report["rows"]] == [20000] * 5
    space.cli("check", "t.trace", "--children", "--max-allocations", 100000)
    space.cli("check", "t.trace", "--children", "--max-allocations", 99999, status=1)


@pytest.mark.parametrize("offset", [99999, -1])
def test_exec_into_a_time_namespace(space, lineage, offset):
    unshare = "unshare", "-UrT", f"--monotonic={offset}", "--boottime=5000"
    began = time.monotonic()
    space.trace(
        lineage, "work", 3, "sh", "-c", 'sleep 0.2; exec "$@"', "sh", *unshare, lineage, "work", 40
    )
    lasted = time.monotonic() - began
    assert space.under("work", "--from", "0.15", "--to", str(lasted))["allocations"] == 40


@pytest.mark.parametrize(
    "name",
    ["it's.trace", "-x", "~", "{a,b}", "a\nb", "a b!$c", "/".join(["'" * 200] * 6)],
    ids=["quote", "dash", "tilde", "braces", "newline", "space", "long"],
)
def test_the_line_at_exit_can_be_pasted(space, lineage, name):
    (space.folder / name).parent.mkdir(parents=True, exist_ok=True)
    line = space.trace(lineage, "work", 12, env={"ALLOCTRACE_OUTPUT": name}).stderr
    path = f"{space.analyzer.parent}:{os.environ['PATH']}"
    result = space.run("bash", "-c", line.split("Read it with: ")[1], env={"PATH": path})
    assert "12 allocations" in result.stdout


def test_julias_probe_is_no_child_but_others_are(space, julia):
    text = space.cli("run", "-o", "t.trace", "--", julia, "--startup-file=no", "-e", "1").stdout
    assert not any(words in text for words in ("more process", "child", "at most"))
    assert [path.name for path in space.folder.glob("t.trace*")] == ["t.trace"]
    code = "ccall(:fork, Cint, ()) == 0 && (Libc.malloc(9); ccall(:_exit, Cvoid, (Cint,), 0))"
    space.julia(julia, "-e", code + "; ccall(:wait, Cint, (Ptr{Cint},), C_NULL)")
    assert len(space.report("--children")["processes"]) == 2
