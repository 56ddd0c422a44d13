"""The cache of replays never changes an answer, and never gets in the way."""

import json
import os
import shutil
import stat

import pytest
from harness import MIB, WORKLOADS, Workspace

ROUNDS = 2_500_000


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("cached"))
    program = space.build(WORKLOADS / "churn.c")
    for name, rounds in ("big", ROUNDS), ("other", ROUNDS + 1), ("small", 1000):
        space.trace(program, rounds, env={"ALLOCTRACE_OUTPUT": f"{name}.trace"})
    return space.folder


class Cached:
    def __init__(self, space, recorded):
        self.space = space
        self.home = space.folder / "home"
        self.folder = self.home / "alloctrace/replays"
        self.trace = shutil.copy(recorded / "big.trace", space.folder / "t.trace")

    def ask(self, *arguments, cache="1", before=()):
        variables = {"XDG_CACHE_HOME": str(self.home), "ALLOCTRACE_CACHE": cache}
        result = self.space.run(*before, self.space.analyzer, *arguments, env=variables)
        return result.stdout + result.stderr

    def report(self, *options, **how):
        return self.ask("report", "t.trace", "--json", *options, **how)

    def entries(self):
        return sorted(self.folder.glob("*"))


@pytest.fixture
def cached(space, recorded):
    return Cached(space, recorded)


def test_later_queries_read_one_private_entry(analyzed, recorded):
    cached = Cached(analyzed, recorded)
    first = cached.report()
    (entry,) = cached.entries()
    assert stat.S_IMODE(cached.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600
    assert {path.name for path in analyzed.folder.iterdir()} == {"home", "t.trace"}
    # A second name keeps the file's identity, so that a rewritten entry cannot pass for it.
    os.link(entry, analyzed.folder / "link")
    assert cached.report() == first
    cached.ask("tree", "t.trace", "--metric", "peak")
    cached.ask("source", "t.trace", "replace")
    assert cached.entries() == [entry]
    assert entry.samefile(analyzed.folder / "link")


def test_each_query_has_its_own_answer(cached):
    queries = [[], ["--by", "size"], ["--to", "0.01"], ["--heap", "mmap"], ["--by", "thread"]]
    first = [cached.report(*options) for options in queries]
    assert len(cached.entries()) == len(set(first)) == len(queries)
    assert [cached.report(*options) for options in queries] == first


def test_a_replaced_or_damaged_trace_is_replayed(cached, recorded):
    first = cached.report()
    shutil.copyfile(recorded / "other.trace", cached.trace)
    assert first != cached.report() == cached.report(cache="0")
    times = cached.trace.stat()
    with cached.trace.open("r+b") as file:
        file.seek(times.st_size // 2)
        file.write(b"spoilt" * 4)
    os.utime(cached.trace, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "damaged" in cached.report()


def test_another_executable_has_its_own_entries(cached):
    cached.report()
    cached.space.analyzer = shutil.copy(cached.space.analyzer, cached.space.folder)
    cached.report()
    assert len(cached.entries()) == 2


def test_a_damaged_entry_is_made_anew(cached):
    first = cached.report()
    (entry,) = cached.entries()
    whole = entry.read_bytes()
    for spoilt in b"", whole[:-9], whole[:-100] + b"\xff" * 92 + whole[-8:]:
        entry.write_bytes(spoilt)
        assert cached.report() == first
        assert entry.stat().st_size == len(whole)


def test_the_entries_used_longest_ago_make_room(cached):
    cached.folder.mkdir(0o700, parents=True)
    for age in range(5):
        old = cached.folder / f"old{age}"
        old.touch()
        os.truncate(old, 60 * MIB)
        os.utime(old, (1000 - age, 1000 - age))
    cached.report()
    assert [path.name for path in cached.folder.glob("old*")].count("old4") == 0
    assert len(cached.entries()) == 5


def test_nothing_is_stored_where_it_should_not_be(cached, recorded):
    expected = cached.report(cache="0")
    cached.ask("report", recorded / "small.trace")
    assert cached.report(before=["prlimit", "--fsize=10"]) == expected
    assert not cached.home.exists()
    cached.home.write_text("not a folder")
    assert cached.report() == expected
    cached.home.unlink()
    cached.folder.mkdir(parents=True)
    cached.folder.chmod(0o777)
    assert cached.report() == expected
    assert not cached.entries()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="record follows only on a spare core")
def test_record_leaves_the_first_query_its_entry(analyzed, recorded):
    """The program idles at its end, for longer each time that the machine was too busy."""
    cached = Cached(analyzed, recorded)
    program = analyzed.build("idle_at_end.c")
    for seconds in 1, 4, 16, 64:
        cached.ask("record", "-o", "t.trace", "--", program, str(ROUNDS), str(seconds))
        if cached.entries():
            break
    (entry,) = cached.entries()
    os.link(entry, analyzed.folder / "link")
    assert cached.report() == cached.report(cache="0")
    assert json.loads(cached.report())["totals"]["allocations"] == ROUNDS
    assert cached.entries() == [entry]
    assert entry.samefile(analyzed.folder / "link")
