"""A few strings survive among many, and keep nearly all of pymalloc's arenas mapped."""

import os
import sys


def keep(number):
    return str(number) * 80


many, few = [], []
for number in range(10_000, 70_000):
    many.append(str(number) * 80)
    if number % 200 == 0:
        few.append(keep(number))
many.clear()
sys._debugmallocstats()
os._exit(0)
