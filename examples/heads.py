"""Keeps eight elements of each signal, and so all of it. docs/holders.md reads the trace."""

from typing import Any

import numpy as np


def load() -> Any:
    return np.ones(100_000)


heads = []
for _ in range(100):
    heads.append(load()[:8])
