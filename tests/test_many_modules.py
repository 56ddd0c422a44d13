"""A trace may name more modules than the analyzer may have files open."""

import resource
import shutil

import pytest

COUNT = 300
HOST = """
#include <dlfcn.h>
#include <stdio.h>
static void *(*plugin(int number, const char *name))(void) {
    char path[32];
    sprintf(path, "./%d.so", number);
    return dlsym(dlopen(path, RTLD_NOW), name);
}
int main(void) {
    for (int i = 0; i < COUNT; i++)
        plugin(i, "first")();
    for (int i = 0; i < COUNT; i++)
        plugin(i, "second")();
}
"""
PLUGIN = """
#include <stdlib.h>
static void *volatile block;
void *first(void) { return block = malloc(10); }
void *second(void) { return block = malloc(20); }
"""


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


@pytest.mark.parametrize("debug_data", ["inside", "apart"])
def test_all_modules_are_named_under_a_hard_limit(space, debug_data):
    (space.folder / "host.c").write_text(HOST)
    (space.folder / "plugin.c").write_text(PLUGIN)
    plugin = space.library(space.folder / "plugin.c", "plugin.so")
    if debug_data == "apart":
        space.run("objcopy", "--only-keep-debug", plugin, "plugin.debug")
        space.run("objcopy", "--strip-all", "--add-gnu-debuglink=plugin.debug", plugin)
    for number in range(COUNT):
        shutil.copy(plugin, space.folder / f"{number}.so")
    space.trace(space.build(space.folder / "host.c", f"-DCOUNT={COUNT}"))
    space.cli("pack", "t.trace", "-o", "t.pack", preexec_fn=few_files)
    for trace in ("t.trace", "t.pack"):
        check = ("check", trace, "--focus", "^(first|second)$", "--max-bytes")
        space.cli(*check, 30 * COUNT, preexec_fn=few_files)
        space.cli(*check, 30 * COUNT - 1, preexec_fn=few_files, status=1)
    listing = space.cli("source", "t.trace", "plugin.c", preexec_fn=few_files).stdout
    assert f"{2 * COUNT} allocations" in listing
