"""Asks alloctrace from Python. Start Python with `alloctrace python`; then:

with alloctrace.trace() as result:
    f(x)
result.source(f)
"""

from typing import Any

from .measure import Result, TracerError, trace
from .regions import is_present, pause, region, resume

__all__ = ["Result", "TracerError", "is_present", "pause", "region", "resume", "trace"]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext alloctrace` adds the cell magic `%%alloctrace`."""
    from .magic import install

    install(shell)
