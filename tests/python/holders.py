"""Keeps objects from a module's variables and from a running function, and prints their sizes."""

import functools
import sys
import types


class Entry:
    def __init__(self, size):
        self.data = bytes(size)  # an entry's data


@functools.cache
def lookup(number):
    return bytes(20_000 + number)  # a cached result


def serve():
    pending = [bytes(30_000 + i) for i in range(10)]  # a pending item
    print("ready", flush=True)
    sys.stdin.read()
    return pending


entries = [Entry(10_000 + i) for i in range(100)]  # the entries
for i in range(20):
    lookup(i)
plugin = sys.modules["plugin"] = types.ModuleType("plugin")
plugin.table = {i: bytes(5_000 + i) for i in range(30)}  # a plugin's value
if len(sys.argv) > 1:
    serve()
print("entries", sum(sys.getsizeof(entry.data) for entry in entries))
print("lookup", sum(sys.getsizeof(lookup(i)) for i in range(20)))
print("table", sys.getsizeof(plugin.table) + sum(map(sys.getsizeof, plugin.table.values())))
