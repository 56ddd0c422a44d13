"""Julia untraced, under Profile.Allocs and under alloctrace, in turns."""

from .measure import WORKLOADS, julias, least, measure, print_table, share, traced, version_of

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


def run_julia(rounds: int) -> None:
    print_table(
        "Julia (the pair is Profile.Allocs / alloctrace)",
        ["version", "an allocation", "added to each", "of Profile.Allocs'", "paused", "julia -e 1"],
        [compare(julia, rounds) for julia in julias()],
    )
