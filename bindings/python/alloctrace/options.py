"""Turns keyword arguments into the analyzer's options, which the analyzer then checks."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

PATTERN_OPTIONS = ("own", "focus", "ignore")
REPEATED_OPTIONS = ("suppressions", "debug_dir", "source_map", "ir")
SEVERAL = (list, tuple)


def name_of(function: Callable[..., Any] | str) -> str:
    """Before Python 3.11, code does not know its qualified name, so the trace has the plain one."""
    if isinstance(function, str):
        return function
    return function.__qualname__ if sys.version_info >= (3, 11) else function.__name__


def _module_pattern(module: ModuleType, only_python: bool) -> str:
    """Matches a module's file, or a package's files: with `only_python`, not its extensions."""
    places = [os.path.join(folder, "") for folder in vars(module).get("__path__", ())]
    places = places or list(filter(None, [vars(module).get("__file__")]))
    if not places:
        raise ValueError(
            f"The module {module.__name__} has no file, so no frame is known to be its own. "
            "Name a function."
        )
    # Native code has its real path in the trace, and Python's code the path that was imported.
    real = [os.path.realpath(place) + "/" * place.endswith("/") for place in places]
    names = dict.fromkeys([*places, *real, f"<frozen {module.__name__}>"])
    inside = r".*\.py$" if only_python else ""
    return "|".join(f"^{re.escape(name)}{inside if name.endswith('/') else '$'}" for name in names)


def _pattern(option: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, re.Pattern):
        return f"(?i){value.pattern}" if value.flags & re.IGNORECASE else str(value.pattern)
    if isinstance(value, ModuleType):
        # The innermost frame in an extension is mostly its allocator, which tells nothing.
        return _module_pattern(value, only_python=option == "own")
    if isinstance(value, type):
        methods = (getattr(value, name) for name in vars(value))
        names = [name_of(each) for each in methods if hasattr(each, "__code__")]
        return f"^(?:{'|'.join(map(re.escape, names or [value.__name__]))})$"
    if callable(value) and hasattr(value, "__qualname__"):
        # Numba puts the module's name before a function's.
        return rf"^(?:{re.escape(str(value.__module__))}\.)?{re.escape(name_of(value))}$"
    raise TypeError(
        "own, focus and ignore take a module, a class, a function or a regular expression, "
        f"and not a {type(value).__name__}."
    )


def _option_words(name: str, value: object) -> list[str]:
    option = "--" + name.rstrip("_").replace("_", "-")  # `from` is a keyword, so it is `from_`
    values = list(value) if isinstance(value, SEVERAL) else [value]
    if value is True:
        return [option]
    if value is False or value is None or not values:
        return []
    if name in REPEATED_OPTIONS:
        return [f"{option}={each}" for each in values]
    if name in PATTERN_OPTIONS:
        # Without the comment, the analyzer tries files and packages only if no function matches.
        comment = "(?#list)" if len(values) > 1 else ""
        return [f"{option}={comment}" + "|".join(f"(?:{_pattern(name, each)})" for each in values)]
    return [f"{option}=" + ",".join(map(str, values))]


def query_words(serials: list[int], options: Mapping[str, object]) -> list[str]:
    """The options for a query about these measurements, or about a region inside them."""
    inner = options.get("region")
    ending = "@1" if inner is None else f"/{inner}"
    words = [f"--region=measurement {serial}{ending}" for serial in serials]
    for name, value in options.items():
        words += [] if name == "region" else _option_words(name, value)
    return words
