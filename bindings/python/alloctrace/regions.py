"""Pauses and regions. Without the tracer, these do nothing."""

import ctypes
from collections.abc import Callable
from contextlib import ContextDecorator

process = ctypes.PyDLL(None)


def is_present() -> bool:
    """Whether the tracer is there, paused or not."""
    return hasattr(process, "alloctrace_v1_pause")


def _find(name: str) -> Callable[..., object]:
    return process[f"alloctrace_v1_{name}"] if is_present() else lambda *arguments: None


_pause, _resume, _begin, _end = map(_find, ("pause", "resume", "region_begin", "region_end"))


def pause() -> None:
    """Stop recording, in all threads."""
    _pause()


def resume() -> None:
    """Record from now on."""
    _resume()


class region(ContextDecorator):
    """`with region("name"):`, or `@region("name")`. Regions nest, and belong to the thread."""

    def __init__(self, name: str) -> None:
        self._name = name.encode(errors="replace")

    def __enter__(self) -> None:
        _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _end()
