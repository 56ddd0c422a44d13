"""Turns objects on for single measurements, beside tracemalloc. It checks itself."""

import tracemalloc

import alloctrace


class Visit:
    __slots__ = ("link",)


def measure(**options):
    with alloctrace.trace(show=False, **options) as result:
        for i in range(200):
            kept[i] = Visit()
    return result


kept = [None] * 200
tracemalloc.start()
assert 200 <= measure(objects=True).allocations <= 205
tracemalloc.stop()  # which removes every hook that came after its own
assert measure().allocations < 5
result = measure(objects=True)
assert 200 <= result.allocations <= 205 and not result.gaps, result.report
assert "__main__.Visit" in result.tabulate(by="type")[1]
assert measure().allocations < 5
tracemalloc.start()
assert measure(objects=True).allocations >= 200
print("checked")
