"""The tracer beside the loader, other preloads and the program's own copies of our libraries."""

import itertools
import shutil

import pytest
from harness import JEMALLOC, LIBRARIES, PRELOAD, functions


def host(space):
    return space.build("host.c", "-rdynamic", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/sub")


def test_plugin_found_by_runpath(space):
    (space.folder / "sub").mkdir()
    space.library("plugin.c", "sub/libplugin.so")
    space.trace(host(space), "plain", "libplugin.so")
    (row,) = space.report("--by", "stack", "--focus", "in_plugin")["rows"]
    assert (row["allocations"], functions(row)[:3]) == (1000, ["in_plugin", "plugin_work", "main"])


def test_plugin_opened_by_a_relative_path_before_chdir(space):
    space.library("plugin.c", "plugin.so")
    space.trace(host(space), "plain", "./plugin.so")
    assert space.by_function()["in_plugin"] == (1000, 16000, 0)


@pytest.mark.parametrize("preload", [PRELOAD, f"{PRELOAD}:{JEMALLOC}"], ids=["glibc", "jemalloc"])
def test_deepbind_plugin_is_counted_and_keeps_libc(space, preload):
    space.trace(host(space), "deep", space.library("plugin.c", "plugin.so"), preload=preload)
    assert space.by_function()["in_plugin"] == (1000, 16000, 0)


def test_another_plugin_at_the_same_address(space):
    first = space.library("plugin.c", "a.so", "-DNAME=first", "-DFRAME=200")
    second = space.library("plugin.c", "b.so", "-DNAME=other", "-DFRAME=900")
    addresses = space.trace(host(space), "plain", first, second, first, second).stdout.split()
    assert addresses[2] == addresses[3]
    rows = space.report("--by", "stack", "--focus", "plugin_work")["rows"]
    assert [(row["allocations"], functions(row)[:3]) for row in rows] == [
        (6000, ["other", "plugin_work", "main"]),
        (4000, ["first", "plugin_work", "main"]),
    ]


def test_cxx_plugin_in_a_c_host_keeps_its_operator_new(space):
    space.trace(host(space), "plain", space.library("own_new.cpp", "plugin.so"))
    assert space.under("plugin_work")["allocations"] == 1000


def test_program_keeps_its_own_libunwind_and_zstd(space):
    own = space.folder / "own"
    own.mkdir()
    for name in "libunwind.so.8", "libzstd.so.1":
        shutil.copy(LIBRARIES / name, own / name)
    program = space.build("own_unwinder.cpp", "-Wl,--no-as-needed", "-lunwind", "-lzstd")
    env = {"LD_LIBRARY_PATH": str(own)}
    untraced = space.run(program, env=env).stdout
    assert space.trace(program, env=env | {"ALLOCTRACE_VERIFY": "1"}).stdout == untraced
    assert str(own) in untraced
    report = space.report("--by", "stack", "--focus", "thrower")
    assert functions(report["rows"][0])[:2] == ["thrower()", "main"]
    assert report["verified"]["different"] == 0 < report["verified"]["stacks"]


@pytest.mark.parametrize(
    "order", itertools.permutations(["ours", "other", "jemalloc"]), ids="-".join
)
def test_every_order_of_preloads_runs(space, order):
    paths = {
        "ours": PRELOAD,
        "jemalloc": JEMALLOC,
        "other": space.library("other_preload.c", "o.so"),
    }
    preload = ":".join(str(paths[name]) for name in order)
    assert space.trace("cat", "/dev/stdin", input="hello", preload=preload).stdout == "hello"
    output = space.trace(space.build("counts.c"), preload=preload).stdout
    report = space.report()
    if order.index("ours") < order.index("jemalloc"):
        assert report["complete"]
        space.check_answers(output, "--own", "^(by_|through_)")
    else:
        assert not report["complete"]
        assert any("comes before the tracer" in note for note in report["notes"])


def test_allocating_while_the_loader_is_busy(space):
    plugin = space.library("plugin.c", "plugin.so")
    space.check_answers(space.trace(space.build("contention.c"), plugin, timeout=120).stdout)
