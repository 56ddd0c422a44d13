"""Holds objects of known types until it ends. With an argument, it prints tracemalloc's figures."""

import collections
import gc
import sys
import threading

if len(sys.argv) > 1:
    import tracemalloc

    tracemalloc.start()

COUNT = 5000


class Visit:
    def __init__(self, number):
        self.number = number


class Slotted:
    __slots__ = ("link",)


class Cyclic:
    __slots__ = ("link",)


def short_lived_class(name):
    return type(name, (), {"__slots__": ()})()


def hand_over(box):
    box.append(Slotted())  # freed by another thread
    made.release()
    freed.acquire()


visits = [Visit(i) for i in range(COUNT)]  # visits
texts = [f"text {i}" for i in range(COUNT)]  # texts
triples = [(i, i, i) for i in texts]  # triples
queues = [collections.deque() for i in range(50)]  # queues
tables = [{text: None} for text in texts]  # tables
large = [bytes(100_000) for i in range(20)]  # large
passing = [bytes(300) for i in range(COUNT)]
del passing
for _ in range(COUNT):
    garbage = Cyclic()  # collected
    garbage.link = garbage
for number in range(20):
    short_lived_class(f"Class{number}")
    gc.collect()
made, freed, box = threading.Lock(), threading.Lock(), []
made.acquire()
freed.acquire()
thread = threading.Thread(target=hand_over, args=(box,))
thread.start()
made.acquire()
box.clear()
freed.release()
thread.join()
print("sizes", sum(map(sys.getsizeof, texts)), sum(map(sys.getsizeof, large)))
if len(sys.argv) > 1:
    print("tracemalloc", *tracemalloc.get_traced_memory())
