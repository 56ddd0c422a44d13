"""Native programs untraced, under heaptrack and under alloctrace, in turns."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .measure import (
    ALLOCTRACE,
    MIB,
    WORKLOADS,
    Cost,
    builds,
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
    has_peer: bool = True

    def run(self, before: list[str]) -> Cost:
        """`before` is variables, and then perhaps a program that runs it."""
        return measure(["env", *self.variables, *before, *self.command], self.stdin)


@dataclass
class Peer:
    """One version of heaptrack on one workload."""

    recording: Cost
    report: Cost
    size: int


@dataclass
class Result:
    name: str
    plain: Cost
    floors: list[Cost]
    ours: list[Cost]  # one for each build
    peers: list[Peer]  # one for each heaptrack, or none
    our_report: Cost
    our_size: int
    events: int


def heaptracks() -> dict[str, str]:
    """The system's and conda-forge's, by name and version."""
    paths = filter(None, [shutil.which("heaptrack"), os.environ.get("CONDA_HEAPTRACK")])
    return {subprocess.check_output([path, "--version"], text=True).strip(): path for path in paths}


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
    # On the compiler, heaptrack takes a minute and more memory than most machines have.
    return Workload(name, command, has_peer=False)


def build_floors() -> list[str]:
    """The variables that preload a shim which only forwards, and one which also stores."""
    for name in "FORWARDS", "STORES":
        flags = ["-O2", "-fno-plt", "-shared", "-fPIC", f"-D{name}", "-o", f"{name}.so"]
        subprocess.run(["cc", *flags, str(WORKLOADS / "floor.c")], check=True)
    return ["LD_PRELOAD=./FORWARDS.so", "LD_PRELOAD=./STORES.so"]


def read_peer(heaptrack: str, name: str, recording: Cost, rounds: int) -> Peer:
    trace = next(Path().glob(f"{name}.*"))
    return Peer(recording, repeat([f"{heaptrack}_print", str(trace)], rounds), trace.stat().st_size)


def compare(workload: Workload, shims: list[str], rounds: int) -> Result:
    paths = heaptracks().values() if workload.has_peer else []
    peers = {f"peer{number}": path for number, path in enumerate(paths)}
    traces = {f"our{number}.trace": build for number, build in enumerate(builds().values())}
    ways = [
        [],
        *([shim] for shim in shims),
        *(traced([], trace, build)[1:] for trace, build in traces.items()),
        *([path, "-o", name] for name, path in peers.items()),
    ]
    turns = []
    for turn in range(rounds):
        print(f"{workload.name}: round {turn + 1} of {rounds}", file=sys.stderr)
        for trace in traces:
            Path(trace).unlink(missing_ok=True)
        turns.append([workload.run(way) for way in ways])
    totals = query("report", "our0.trace")["totals"]
    if totals["lost_events"] or totals["cut_stacks"]:
        raise SystemExit(f"{workload.name}: not every event was recorded whole: {totals}")
    costs = map(least, zip(*turns, strict=True))
    return Result(
        workload.name,
        next(costs),
        [next(costs) for _ in shims],
        [next(costs) for _ in traces],
        [read_peer(path, name, next(costs), rounds) for name, path in peers.items()],
        repeat([ALLOCTRACE, "report", "our0.trace"], rounds),
        Path("our0.trace").stat().st_size,
        totals["allocations"] + totals["frees"],
    )


def recording_row(result: Result) -> list[str]:
    plain, ours, peers = result.plain, result.ours, [peer.recording for peer in result.peers]
    return [
        result.name,
        f"{plain.cpu:.2f} s",
        " / ".join(f"{floor.cpu / plain.cpu:.2f}×" for floor in result.floors),
        *(f"{cost.cpu / plain.cpu:.2f}×" for cost in ours),
        ", ".join(f"{peer.cpu / plain.cpu:.1f}×" for peer in peers),
        ", ".join(share(ours[0].cpu - plain.cpu, peer.cpu - plain.cpu) for peer in peers),
        f"{(ours[0].peak_bytes - plain.peak_bytes) / MIB:.0f}",
        ", ".join(f"{(peer.peak_bytes - plain.peak_bytes) / MIB:.0f}" for peer in peers),
    ]


def reading_row(result: Result) -> list[str]:
    report = result.our_report
    return [
        result.name,
        f"{result.events / 1e6:.1f} M",
        f"{result.our_size / result.events:.2f}",
        ", ".join(share(result.our_size, peer.size) for peer in result.peers),
        f"{report.wall:.2f} / {report.cpu:.2f} s",
        ", ".join(
            f"{share(report.wall, peer.report.wall)} / {share(report.cpu, peer.report.cpu)}"
            for peer in result.peers
        ),
    ]


def run_native(names: list[str], rounds: int) -> None:
    shims, versions = build_floors(), ", ".join(heaptracks())
    results = [compare(prepare(name), shims, rounds) for name in names]
    shares = ["heaptrack", "share added", "MiB added", "by heaptrack"]
    print_table(
        f"Recording, in CPU time (the floors forward / also store), beside {versions}",
        ["workload", "untraced", "floors", *builds(), *shares],
        map(recording_row, results),
    )
    print_table(
        f"A first report (each pair is wall time / CPU time), beside {versions}",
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


def live_block(*command: str) -> list[str]:
    """The analyzer's peak memory for each block, from its growth between two traces."""
    program, counts, peaks = prepare("many_blocks").command, (1_000_000, 5_000_000), []
    for count in counts:
        measure(traced([*program, str(count)], "our.trace"))
        peaks.append(measure([ALLOCTRACE, *command, "our.trace"]).peak_bytes)
    each = (peaks[1] - peaks[0]) / (counts[1] - counts[0])
    return [f"memory for each live block in {command[0]}", f"{each:.0f} bytes"]


def run_scale(rounds: int) -> None:
    churn = prepare("churn").command
    threads = [*prepare("threads").command, "64", "100000"]
    added = measure(traced(threads, "our.trace")).peak_bytes - measure(threads).peak_bytes
    spread = prepare("spread").command[0]
    print_table(
        "Scale",
        ["what", "figure"],
        [
            ["memory added to 64 busy threads", f"{added / MIB:.0f} MiB"],
            live_block("report"),
            live_block("html", "-o", "page.html"),
            growth("events", churn, 1_000_000),
            growth("live threads", [spread, "threads"], 200),
            growth("distinct stacks", [spread, "stacks"], 50_000),
            second_thread(2 * rounds),
        ],
    )
