"""Usage: pool.py START_METHOD [crash]. Workers make 12 lists of 1,600,000 bytes."""

import multiprocessing
import os
import signal
import sys


def expand(seed):
    return len([seed] * 200_000)


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with context.Pool(2) as pool:
        pool.map(expand, range(12), chunksize=1)
        # The pool has to kill a worker that is busy. An idle one may leave by itself.
        pool.apply_async(signal.pause)
        pool.apply(abs, (0,))
    if sys.argv[2:]:
        worker = context.Process(target=os.abort)
        worker.start()
        worker.join()
