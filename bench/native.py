"""Native programs untraced, under heaptrack and under alloctrace, in turns."""

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .measure import (
    ALLOCTRACE,
    MIB,
    WORKLOADS,
    Cost,
    least,
    measure,
    print_table,
    query,
    repeat,
    share,
    traced,
)

SYNTHETIC = ["churn", "deep", "threads", "scatter"]
REAL = ["sqlite", "python", "compiler"]
NAMES = [*SYNTHETIC, *REAL]


@dataclass
class Workload:
    name: str
    command: list[str]
    stdin: Path | None = None
    variables: list[str] = field(default_factory=list)
    peer_once: bool = False  # heaptrack takes minutes, and may run out of memory

    def run(self, before: list[str], may_fail: bool = False) -> Cost:
        """`before` is variables, and then perhaps a program that runs it."""
        return measure(["env", *self.variables, *before, *self.command], self.stdin, may_fail)


@dataclass
class Result:
    name: str
    plain: Cost
    peer: Cost
    ours: Cost
    floors: list[Cost]
    peer_report: Cost | None
    our_report: Cost
    peer_size: int
    our_size: int
    events: int


def prepare(name: str) -> Workload:
    if (WORKLOADS / f"{name}.c").exists():
        source = str(WORKLOADS / f"{name}.c")
        subprocess.run(["cc", "-O2", "-g", "-pthread", source, "-o", name], check=True)
        return Workload(name, [f"./{name}"])
    if name == "sqlite":
        return Workload(name, ["sqlite3", ":memory:"], stdin=WORKLOADS / "orders.sql")
    if name == "python":
        command = ["/usr/bin/python3", str(WORKLOADS / "records.py")]
        return Workload(name, command, variables=["PYTHONMALLOC=malloc"])
    subprocess.run(["g++", "-E", str(WORKLOADS / "templates.cpp"), "-o", "t.ii"], check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    command = [compiler, "-quiet", "-fpreprocessed", "-O1", "t.ii", "-o", "/dev/null"]
    return Workload(name, command, peer_once=True)


def build_floors() -> list[str]:
    """The variables that preload a shim which only forwards, and one which also stores."""
    for name in "FORWARDS", "STORES":
        flags = ["-O2", "-fno-plt", "-shared", "-fPIC", f"-D{name}", "-o", f"{name}.so"]
        subprocess.run(["cc", *flags, str(WORKLOADS / "floor.c")], check=True)
    return ["LD_PRELOAD=./FORWARDS.so", "LD_PRELOAD=./STORES.so"]


def compare(workload: Workload, rounds: int) -> Result:
    shims = build_floors()
    plain, peer, ours, floors = [], [], [], []
    for turn in range(rounds):
        print(f"{workload.name}: round {turn + 1} of {rounds}", file=sys.stderr)
        Path("our.trace").unlink(missing_ok=True)
        plain.append(workload.run([]))
        ours.append(workload.run(traced([], "our.trace")[1:]))
        floors.append([workload.run([shim]) for shim in shims])
        if turn == 0 or not workload.peer_once:
            peer.append(workload.run(["heaptrack", "-o", "peer"], workload.peer_once))
    peer_trace = next(Path().glob("peer.*"))
    totals = query("report", "our.trace")["totals"]
    if totals["lost_events"] or totals["cut_stacks"]:
        raise SystemExit(f"{workload.name}: not every event was recorded whole: {totals}")
    return Result(
        workload.name,
        least(plain),
        least(peer),
        least(ours),
        [least(column) for column in zip(*floors, strict=True)],
        None if peer[0].failed else repeat(["heaptrack_print", str(peer_trace)], rounds),
        repeat([ALLOCTRACE, "report", "our.trace"], rounds),
        peer_trace.stat().st_size,
        Path("our.trace").stat().st_size,
        totals["allocations"] + totals["frees"],
    )


def recording_row(result: Result) -> list[str]:
    plain, peer, ours = result.plain, result.peer, result.ours
    return [
        result.name,
        f"{plain.cpu:.2f} s",
        " / ".join(f"{floor.cpu / plain.cpu:.2f}×" for floor in result.floors),
        f"{ours.cpu / plain.cpu:.2f}×",
        f"{peer.cpu / plain.cpu:.1f}×",
        share(ours.cpu - plain.cpu, peer.cpu - plain.cpu) + (" when it failed" * peer.failed),
        " / ".join(f"{(cost.peak_bytes - plain.peak_bytes) / MIB:.0f}" for cost in (ours, peer)),
    ]


def reading_row(result: Result) -> list[str]:
    return [
        result.name,
        f"{result.events / 1e6:.1f} M",
        f"{result.our_size / result.events:.2f}",
        share(result.our_size, result.peer_size) if result.peer_report else "",
        f"{result.our_report.cpu:.2f} s",
        share(result.our_report.cpu, result.peer_report.cpu) if result.peer_report else "",
    ]


def run_native(names: list[str], rounds: int) -> None:
    results = [compare(prepare(name), rounds) for name in names]
    print_table(
        "Recording (the floors forward / also store; memory is alloctrace's / heaptrack's)",
        ["workload", "untraced", "floors", "alloctrace", "heaptrack", "share added", "MiB added"],
        map(recording_row, results),
    )
    print_table(
        "Reading",
        ["workload", "events", "bytes an event", "size, of heaptrack's", "report", "of its report"],
        map(reading_row, results),
    )


def growth(what: str, command: list[str], count: int) -> list[str]:
    """Recording and reporting, for ten times as many as a multiple of that for `count`."""
    costs = []
    for size in count, 10 * count:
        run = traced([*command, str(size)], "our.trace")
        recording = repeat(run, 3)
        costs.append((recording, repeat([ALLOCTRACE, "report", "our.trace"], 3)))
    return [
        f"ten times the {what}: time, memory to record; to report",
        "; ".join(
            f"{large.cpu / small.cpu:.1f}×, {large.peak_bytes / small.peak_bytes:.1f}×"
            for small, large in zip(*costs, strict=True)
        ),
    ]


def second_thread(rounds: int) -> list[str]:
    """What is added to each event with two threads, as a multiple of that with one."""
    program, ratios = prepare("threads").command, []
    for before in ["env", build_floors()[1]], traced([], "our.trace"):
        added = []
        for threads in 1, 2:
            command = [*program, str(threads), str(8_000_000 // threads)]
            turns = [(measure(command).cpu, measure(before + command).cpu) for _ in range(rounds)]
            plain, own = map(min, zip(*turns, strict=True))
            added.append((own - plain) / 16e6 * 1e9)
        ratios.append(f"{added[0]:.0f} and {added[1]:.0f} ns, {added[1] / added[0]:.2f}×")
    return ["added to an event with one thread and with two: floor; alloctrace", "; ".join(ratios)]


def run_scale(rounds: int) -> None:
    churn = prepare("churn").command
    threads = [*prepare("threads").command, "64", "100000"]
    measure(traced([*churn, "50000000"], "long.trace"))
    replay = measure([ALLOCTRACE, "report", "long.trace"])
    added = measure(traced(threads, "our.trace")).peak_bytes - measure(threads).peak_bytes
    spread = prepare("spread").command[0]
    print_table(
        "Scale",
        ["what", "figure"],
        [
            ["replay of 100 M events", f"{replay.wall:.1f} s, {replay.peak_bytes / MIB:.0f} MiB"],
            ["memory added to 64 busy threads", f"{added / MIB:.0f} MiB"],
            growth("events", churn, 1_000_000),
            growth("live threads", [spread, "threads"], 200),
            growth("distinct stacks", [spread, "stacks"], 50_000),
            second_thread(2 * rounds),
        ],
    )
