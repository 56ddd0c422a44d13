"""The long checks of --keep: a billion events, and kills at random moments."""

import os
import random
import signal
import time

from harness import MIB
from keeping import Recording, check_after_kill, counts, exact_figures, folds, served, size_of


def test_a_billion_events_stay_within_64m(space):
    with Recording(space, "64M", space.build("forever.c"), 1, 500_100_000, 10_000) as recording:
        greatest = recording.greatest_size()
    figures, report = served(space)
    events = report["totals"]["allocations"] + report["totals"]["frees"]
    print(f"{events} events, {folds(recording.trace)} folds, {greatest} bytes", report["notes"])
    assert events >= 10**9
    assert greatest <= 64 * MIB
    assert figures == counts(space)
    assert not report["gaps"]


def test_a_hundred_million_events_give_the_figures_of_a_full_trace(space):
    command = (space.build("forever.c"), 1, 50_000_000, 10_000)
    space.cli("record", "--keep", "16M", "-o", "t.trace", "--", *command)
    space.cli("record", "-o", "full.trace", "--", *command)
    assert size_of(space.folder / "t.trace") <= 16 * MIB
    assert exact_figures(served(space)[1]) == exact_figures(served(space, "full.trace")[1])
    (space.folder / "full.trace").unlink()


def test_200_kills_lose_nothing(space):
    program = space.build("forever.c")
    chance = random.Random(20)
    for turn in range(200):
        threads = 1 + turn % 4
        with Recording(space, "2M", program, threads, 10**15, 1000) as recording:
            recording.wait_for_folds(1)
            time.sleep(chance.uniform(0, 0.1))
            victim = chance.choice(["program", "command", "both"])
            if victim == "program":
                os.kill(recording.program, signal.SIGKILL)
                recording.finish()
            elif victim == "command":
                recording.command.kill()
                time.sleep(chance.uniform(0, 0.05))
        check_after_kill(space, threads)
        assert size_of(recording.trace) <= 2 * MIB
