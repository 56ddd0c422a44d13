"""Programs that restrict themselves, or use their stacks oddly, run as they do untraced."""

import importlib.metadata
import mmap
import os
import re
import resource

import pytest
from harness import MIB, PRELOAD, ROOT, answers

CPU = {"ALLOCTRACE_CPU": "1"}
MODES = {
    "plain": {},
    "cpu": CPU,
    "sampled": {"ALLOCTRACE_SAMPLE_BYTES": "4k"},
    "paused": {"ALLOCTRACE_PAUSED": "1"},
    "verified": {"ALLOCTRACE_VERIFY": "1"},
}
SERVICE_CHURNS = 4 * 30000  # in its first process


def traced_under(space, launcher, *command, env=None):
    """Only the command is traced, and not the launcher that restricts it."""
    variables = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"} | (env or {})
    return space.run(*launcher, "env", *map("=".join, variables.items()), *command)


@pytest.mark.parametrize("case", ["none", "own", "small", "shared", "threads", "fork"])
def test_samples_leave_the_programs_memory_and_signal_stacks_alone(space, case):
    program = space.build("harm/signal_stacks.c")
    output = space.trace(program, case, env=CPU).stdout
    assert output == space.run(program, case).stdout
    assert set(re.findall(r"damaged (\d+)", output)) == {"0"}
    assert space.under("compute", "--metric", "cpu")["seconds"] > 0


def allowed_in_group(space, group):
    lines = space.run("systemd-analyze", "syscall-filter", group).stdout.splitlines()[1:]
    words = [line.strip() for line in lines if line.strip() and "#" not in line]
    return set().union(*(allowed_in_group(space, w) if w[0] == "@" else {w} for w in words))


def call_numbers(space, names):
    macros = space.run("gcc", "-E", "-dM", "-", input="#include <sys/syscall.h>").stdout
    return [number for name, number in re.findall(r"__NR_(\w+) (\d+)", macros) if name in names]


def calls_in_manual():
    text = (ROOT / "docs/hard-cases.md").read_text().split("## Sandboxes")[1].split("\n## ")[0]
    cells = re.findall(r"^\|.*\|(.*)\|$", text, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


def test_the_manual_lists_the_calls_in_the_source(space):
    source = "".join(path.read_text() for path in (ROOT / "preload").rglob("*.[ch]"))
    direct = set(re.findall(r"\bSYS\(\s*(?:SYS_)?(\w+)", source))
    through_libc_or_assembly = {"futex", "clone", "exit", "rt_sigreturn", "brk", "getrandom"}
    through_libc_or_assembly.add("restart_syscall")
    assert calls_in_manual() == {name.lower() for name in direct} | through_libc_or_assembly
    assert calls_in_manual() <= allowed_in_group(space, "@system-service")


@pytest.mark.parametrize("mode", MODES)
def test_a_filter_of_the_programs_calls_and_the_manuals_is_enough(space, mode):
    program = space.build("harm/service.c")
    space.run("strace", "-f", "-o", "calls", "env", program)
    own = set(re.findall(r"^\d+ +(\w+)\(", (space.folder / "calls").read_text(), re.MULTILINE))
    allowed = own | calls_in_manual()
    assert allowed <= allowed_in_group(space, "@system-service")
    launcher = [space.build("harm/sandbox.c"), *call_numbers(space, allowed), "--"]
    assert traced_under(space, launcher, program, env=MODES[mode]).stdout == "done\n"
    if mode not in ("sampled", "paused"):
        assert space.under("churn")["allocations"] == SERVICE_CHURNS


@pytest.mark.parametrize("rule", ["wx", "mdwe"])
def test_code_that_may_not_be_written(space, rule):
    launcher = [space.build("harm/sandbox.c"), rule, "--"]
    program = space.build("harm/service.c")
    assert traced_under(space, launcher, program, env=CPU).stdout == "done\n"
    assert space.under("churn")["allocations"] == SERVICE_CHURNS
    assert "MemoryDenyWriteExecute" in space.cli("report", "t.trace").stdout


CURRENT, FUTURE, ON_FAULT = 1, 2, 4


@pytest.mark.parametrize("mode", ["plain", "cpu"])
@pytest.mark.parametrize("held", [0, 4 * MIB, 16 * MIB])
@pytest.mark.parametrize("flags", [CURRENT, FUTURE, CURRENT | FUTURE, CURRENT | FUTURE | ON_FAULT])
def test_locked_memory_is_the_programs_alone(space, flags, held, mode):
    limit = min(8 * MIB, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % (1 << 63))
    launcher = ["prlimit", f"--memlock={limit}"]
    if os.geteuid() == 0:
        launcher += ["setpriv", "--bounding-set=-ipc_lock"]
    command = [space.build("harm/locked.c"), flags, held]
    plain = answers(space.run(*launcher, *command).stdout)
    traced = answers(traced_under(space, launcher, *command, env=MODES[mode]).stdout)
    assert traced.keys() == plain.keys()
    assert ("refused" in plain) == bool(flags & CURRENT and held > limit)
    if "refused" not in plain:
        # The loader's records of the tracer's libraries, and the pages that patches jump through.
        slack = 24 * mmap.PAGESIZE // 1024
        assert all(abs(traced[name][0] - plain[name][0]) <= slack for name in plain), plain
        assert space.under("churn")["allocations"] == 200000


@pytest.mark.parametrize("mode", ["plain", "cpu"])
def test_a_forbidden_cycle_counter(space, mode):
    space.trace(space.build("harm/no_cycle_counter.c"), env=MODES[mode])
    totals = space.under("churn", "--children")
    assert (totals["allocations"], totals["leaked_bytes"]) == (400000, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can drop its rights.")
@pytest.mark.parametrize("limit", [900, 512, 5])
def test_dropping_rights_with_few_descriptors(space, limit):
    result = traced_under(space, ["prlimit", f"--nofile={limit}"], space.build("harm/daemon.c"))
    assert result.stdout == "3\n" and "stopped" not in result.stderr
    assert space.under("churn")["allocations"] == 200000


def test_cuda_kernels_compile_to_the_same_code(space):
    home = importlib.metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc")
    env = {"CUDA_HOME": str(home), "LD_LIBRARY_PATH": f"{home}/nvvm/lib64"}
    plain, traced = (
        space.python("cuda_kernel.py", env=env, traced=traced).stdout for traced in (False, True)
    )
    assert traced == plain and "fma.rn.f32" in plain
