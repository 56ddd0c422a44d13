"""Julia untraced, under Profile.Allocs and under alloctrace, in turns."""

from .measure import (
    ALLOCTRACE,
    WORKLOADS,
    julias,
    least,
    measure,
    print_table,
    share,
    traced,
    version_of,
)

COUNT = 10_000_000
PEER_COUNT = 100_000  # Profile.Allocs keeps a copy of each stack


def nanoseconds_each(command: list[str], count: int, *flags: str) -> float:
    """The script times its loop itself, so that compiling it is not in the figure."""
    output = measure([*command, str(WORKLOADS / "allocate.jl"), str(count), *flags]).output
    return float(output) / count * 1e9


def compare(julia: str, rounds: int) -> list[str]:
    ours = traced([julia], "julia.trace")
    turns = [
        (
            nanoseconds_each([julia], COUNT),
            nanoseconds_each([julia], PEER_COUNT, "profile"),
            nanoseconds_each(ours, COUNT),
            nanoseconds_each(["env", "ALLOCTRACE_PAUSED=1", *ours], COUNT),
        )
        for _ in range(rounds)
    ]
    plain, peer, own, paused = (min(column) for column in zip(*turns, strict=True))
    starts = [(measure([julia, "-e", "1"]), measure([*ours, "-e", "1"])) for _ in range(3 * rounds)]
    before, after = (least(column) for column in zip(*starts, strict=True))
    return [
        version_of(julia),
        f"{plain:.0f} ns",
        f"{peer - plain:.0f} / {own - plain:.0f} ns",
        share(own - plain, peer - plain),
        f"{paused / plain:.2f}×",
        f"{after.wall / before.wall:.2f}×",
    ]


def compare_deaths(julia: str, rounds: int) -> list[str]:
    """What following deaths adds, against a tracer that is told to leave them out."""
    ours = traced([julia], "julia.trace")
    blind = ["env", "ALLOCTRACE_JULIA_DEATHS=0", *traced([julia], "blind.trace")]
    turns = [
        (
            *(nanoseconds_each(command, COUNT) for command in ([julia], blind, ours)),
            *(
                measure([ALLOCTRACE, "report", trace]).cpu
                for trace in ("blind.trace", "julia.trace")
            ),
        )
        for _ in range(rounds)
    ]
    plain, without, own, *reports = (min(column) for column in zip(*turns, strict=True))
    return [
        version_of(julia),
        f"{without - plain:.0f} / {own - plain:.0f} ns",
        f"{(own - without) / (without - plain):+.0%}",
        f"{reports[0]:.2f} / {reports[1]:.2f} s",
    ]


def run_julia(rounds: int) -> None:
    print_table(
        "Julia (the pair is Profile.Allocs / alloctrace)",
        ["version", "an allocation", "added to each", "of Profile.Allocs'", "paused", "julia -e 1"],
        [compare(julia, rounds) for julia in julias()],
    )
    print_table(
        "Julia's deaths (each pair is without / with them)",
        ["version", "added to each allocation", "deaths add", f"report of {COUNT:,}"],
        [compare_deaths(julia, rounds) for julia in julias()],
    )
