"""What is lost, beside valgrind's memcheck: in our own programs, and in Debian's."""

import os
import subprocess
import time

import pytest
from harness import PRELOAD, WORKLOADS, Workspace
from lost_cases import LOSSES, build_all, loss_in, loss_in_log, traced_loss, valgrind_loss

# valgrind looks in neither vector registers nor read-only memory, and so finds these lost.
MISSED_ROOTS = {"shapes vector_registers": 600, "shapes made_read_only": 100}


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def built(request, tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("lost"))
    build_all(space, request.param)
    return space


@pytest.mark.parametrize("case", LOSSES)
def test_own_programs(built, case):
    command = f"./{case}".split()
    ours, theirs = traced_loss(built, *command), valgrind_loss(built, *command)
    assert ours.blocks == theirs.blocks - (case in MISSED_ROOTS)
    assert ours.bytes == theirs.bytes - MISSED_ROOTS.get(case, 0)
    assert ours.indirectly == theirs.indirectly


def test_sqlite(space):
    script = (WORKLOADS / "orders.sql").read_text()
    ours = traced_loss(space, "sqlite3", ":memory:", input=script)
    assert ours == valgrind_loss(space, "sqlite3", ":memory:", input=script, timeout=900)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("git"))
    space.run("git", "init", "-q")
    for turn in range(20):
        (space.folder / f"{turn % 5}.txt").write_text(f"line {turn}\n" * (turn + 1))
        space.run("git", "add", "*.txt")
        space.run("git", "-c", "user.name=A", "-c", "user.email=a@b", "commit", "-qm", turn)
    return space


@pytest.mark.parametrize(
    "words",
    ["status -uno", "log -p", "log --graph --stat", "diff HEAD~5", "blame 0.txt", "grep line",
     "rev-list --objects HEAD", "show HEAD~2", "ls-tree -r HEAD", "shortlog HEAD"],
)  # fmt: skip
def test_git(repository, words):
    command = ["git", *words.split()]
    ours, theirs = traced_loss(repository, *command), valgrind_loss(repository, *command)
    print(f"ours: {ours}\nvalgrind: {theirs}")
    assert ours[:2] == theirs[:2]


def serve_redis(space, before, env=None):
    """Runs a server on a socket in the folder, gives it work of most kinds, and shuts it down."""
    server = ["redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    client = ["redis-cli", "-s", "redis.sock"]
    kinds = ["set k{0} {0}", "lpush l {0}", "hset h f{0} {0}", "sadd s m{0}", "zadd z {0} m{0}"]
    kinds += ["xadd x * f {0}", "expire k{0} 1000", "eval 'return {0}' 0"]
    work = "".join(kind.format(i) + "\n" for i in range(1000) for kind in kinds)
    with subprocess.Popen(
        [*before, *server], cwd=space.folder, env=os.environ | (env or {}), stdout=subprocess.PIPE
    ) as process:
        try:
            while space.run(*client, "ping", status=None).stdout != "PONG\n":
                assert process.poll() is None
                time.sleep(0.1)
            assert "ERR" not in space.run(*client, input=work).stdout
            space.run(*client, "shutdown")
            process.communicate(timeout=120)
        finally:
            process.kill()


def test_redis(space):
    """Debian's redis is linked to jemalloc, which memcheck has to be told."""
    variables = {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace", "ALLOCTRACE_SNAPSHOT": "1"}
    serve_redis(space, [], variables)
    totals = space.totals()
    options = ["--soname-synonyms=somalloc=libjemalloc*", "--log-file=valgrind.log"]
    serve_redis(space, ["valgrind", "--leak-check=full", *options])
    theirs = loss_in_log((space.folder / "valgrind.log").read_text())
    print(f"ours: {loss_in(totals)} of {totals['live_blocks']} blocks\nvalgrind: {theirs}")
    assert totals["live_blocks"] > 10_000
    assert loss_in(totals)[:2] == theirs[:2]
