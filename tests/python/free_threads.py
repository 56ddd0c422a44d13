"""Threads that run at once allocate in the same functions, and another thread frees the blocks.

With an argument, it prints the line where tracemalloc finds most, with its blocks and bytes.
"""

import gc
import json
import sys
import threading
import tracemalloc

THREADS, ROUNDS = 4, 500
kept = [[None] * ROUNDS for _ in range(THREADS)]
start = threading.Barrier(THREADS)


def work(mine):
    start.wait()
    for i in range(ROUNDS):
        mine[i] = b"x" * (5000 + i % 2)  # large
        small = b"y" * (100 + i % 2)  # small
        grown = bytearray(small)
        grown *= 300  # grown
        exec(compile("pass", "made.py", "exec"))
        if i % 250 == 0:
            gc.collect()


if sys.argv[1:]:
    tracemalloc.start()
threads = [threading.Thread(target=work, args=[mine]) for mine in kept]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
if sys.argv[1:]:
    most = tracemalloc.take_snapshot().statistics("lineno")[0]
    print(json.dumps([most.traceback[0].lineno, most.count, most.size]))
kept.clear()
