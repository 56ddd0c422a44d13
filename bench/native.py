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
    measure,
    median,
    print_table,
    query,
    share,
    traced,
)

SYNTHETIC = ["churn", "deep", "threads", "scatter"]
NAMES = [*SYNTHETIC, "sqlite", "python", "compiler"]


@dataclass
class Workload:
    name: str
    command: list[str]
    stdin: Path | None = None
    variables: list[str] = field(default_factory=list)
    peer_once: bool = False  # heaptrack takes minutes, and may run out of memory


@dataclass
class Result:
    name: str
    plain: Cost
    peer: Cost
    ours: Cost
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


def compare(workload: Workload, rounds: int) -> Result:
    def run(command: list[str], may_fail: bool = False) -> Cost:
        return measure(["env", *workload.variables, *command], workload.stdin, may_fail)

    plain, peer, ours = [], [], []
    for turn in range(rounds):
        print(f"{workload.name}: round {turn + 1} of {rounds}", file=sys.stderr)
        Path("our.trace").unlink(missing_ok=True)
        plain.append(run(workload.command))
        ours.append(run(traced(workload.command, "our.trace")))
        if turn == 0 or not workload.peer_once:
            peer.append(run(["heaptrack", "-o", "peer", *workload.command], workload.peer_once))
    peer_trace = next(Path().glob("peer.*"))
    totals = query("report", "our.trace")["totals"]
    if totals["lost_events"] or totals["cut_stacks"]:
        raise SystemExit(f"{workload.name}: not every event was recorded whole: {totals}")
    return Result(
        workload.name,
        median(plain),
        median(peer),
        median(ours),
        None if peer[0].failed else measure(["heaptrack_print", str(peer_trace)]),
        measure([ALLOCTRACE, "report", "our.trace"]),
        peer_trace.stat().st_size,
        Path("our.trace").stat().st_size,
        totals["allocations"] + totals["frees"],
    )


def recording_row(result: Result) -> list[str]:
    plain, peer, ours = result.plain, result.peer, result.ours
    return [
        result.name,
        f"{plain.cpu:.2f} s",
        f"{peer.cpu / plain.cpu:.1f}× / {ours.cpu / plain.cpu:.2f}×",
        f"{peer.wall / plain.wall:.1f}× / {ours.wall / plain.wall:.2f}×",
        share(ours.cpu - plain.cpu, peer.cpu - plain.cpu) + (" when it failed" * peer.failed),
        " / ".join(f"{(cost.peak_bytes - plain.peak_bytes) / MIB:.0f}" for cost in (peer, ours)),
    ]


def reading_row(result: Result) -> list[str]:
    return [
        result.name,
        f"{result.events / 1e6:.1f} M",
        f"{result.our_size / result.events:.2f}",
        share(result.our_size, result.peer_size) if result.peer_report else "",
        f"{result.our_report.wall:.2f} s",
        share(result.our_report.wall, result.peer_report.wall) if result.peer_report else "",
    ]


def run_native(names: list[str], rounds: int) -> None:
    results = [compare(prepare(name), rounds) for name in names]
    print_table(
        "Recording (pairs are heaptrack / alloctrace)",
        ["workload", "untraced CPU", "CPU", "wall", "added CPU, of heaptrack's", "added MiB"],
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
        recording = median([measure(run) for _ in range(3)])
        costs.append(
            (recording, median([measure([ALLOCTRACE, "report", "our.trace"]) for _ in range(3)]))
        )
    return [
        f"ten times the {what}: time, memory to record; to report",
        "; ".join(
            f"{large.cpu / small.cpu:.1f}×, {large.peak_bytes / small.peak_bytes:.1f}×"
            for small, large in zip(*costs, strict=True)
        ),
    ]


def run_scale(rounds: int) -> None:
    churn = prepare("churn").command
    threads = [*prepare("threads").command, "64", "100000"]
    measure(traced([*churn, "50000000"], "long.trace"))
    replay = measure([ALLOCTRACE, "report", "long.trace"])
    added = measure(traced(threads, "our.trace")).peak_bytes - measure(threads).peak_bytes
    spread = prepare("spread").command[0]
    loop = ["sh", "-c", 'for i in $(seq 200); do env "$@" /bin/true; done', "sh"]
    starts = [(measure(loop), measure(loop + traced([], "our.trace")[1:])) for _ in range(rounds)]
    start_up = median([b for _, b in starts]).wall - median([a for a, _ in starts]).wall
    print_table(
        "Scale",
        ["what", "figure"],
        [
            ["replay of 100 M events", f"{replay.wall:.1f} s, {replay.peak_bytes / MIB:.0f} MiB"],
            ["memory added to 64 busy threads", f"{added / MIB:.0f} MiB"],
            growth("events", churn, 1_000_000),
            growth("live threads", [spread, "threads"], 200),
            growth("distinct stacks", [spread, "stacks"], 50_000),
            ["time added to /bin/true", f"{start_up / 200 * 1000:.1f} ms"],
        ],
    )
