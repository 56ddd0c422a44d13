"""Copies source that is in no file, from prompts and cells, into the trace."""

import atexit
import linecache
import os
import sys
from typing import Any

from .regions import is_present, process

_kept: set[str] = set()


def _label(name: str) -> str:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    known = shell.compile.format_code_name(name) if shell else None
    return known[1] if known else name


def keep_typed_source() -> None:
    """Each entry of those caches is (size, time of the file or None, lines, name)."""
    caches: list[Any] = [linecache.cache, getattr(linecache, "_interactive_cache", {})]
    for entry in [entry for cache in caches for entry in cache.values()]:
        if len(entry) != 4 or entry[1] is not None or entry[3] in _kept:
            continue
        _kept.add(entry[3])
        if not os.path.exists(entry[3]):
            text = "".join(line.rstrip("\n") + "\n" for line in entry[2])
            fields = (entry[3], _label(entry[3]), text)
            process["alloctrace_v1_source"](*(each.encode(errors="replace") for each in fields))


if is_present():
    atexit.register(keep_typed_source)
