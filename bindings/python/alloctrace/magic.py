"""`%%alloctrace [NAME] [OPTIONS]` measures a cell, shows a table, and leaves the result in NAME."""

from __future__ import annotations

import ast
import shlex
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .measure import trace
from .options import PATTERN_OPTIONS, REPEATED_OPTIONS

VIEWS = ("why", "tree")
FLAGS = (*VIEWS, "objects")


def _parse(line: str) -> tuple[str, dict[str, Any]]:
    """Returns the result's name, or "", and the options by their names as keyword arguments."""
    words = shlex.split(line)
    name = words.pop(0) if words and not words[0].startswith("--") else ""
    if name and not name.isidentifier():
        raise ValueError(f"%%alloctrace takes a name for its result, and {name!r} is none.")
    options: dict[str, Any] = {}
    while words:
        if not words[0].startswith("--"):
            raise ValueError(f"%%alloctrace: {words[0]!r} is no option. Options begin with --.")
        option, sign, value = words.pop(0)[2:].partition("=")
        option = option.replace("-", "_")
        if not sign and option not in FLAGS and words and not words[0].startswith("--"):
            sign, value = "=", words.pop(0)
        if sign and option in (*REPEATED_OPTIONS, *PATTERN_OPTIONS):
            options.setdefault(option, []).append(value)
        else:
            options[option] = value if sign else True
    return name, options


def _resolve(text: str, namespace: Mapping[str, object]) -> object:
    """The module, class or function that a dotted name stands for; or else the text itself."""
    first, *rest = text.split(".")
    value = namespace.get(first)
    for name in rest:
        value = getattr(value, name, None)
    return value if isinstance(value, ModuleType) or callable(value) else text


def install(shell: Any) -> None:
    from IPython.display import display

    def alloctrace(line: str, cell: str) -> Any:
        """Measure the cell's allocations. `%%alloctrace result` keeps the result in that name.

        `--why` and `--tree` print those views in place of the table. Other options are those of
        `alloctrace report`, as in `%%alloctrace --own json --by function`.
        `--objects` counts every Python object, with its type.
        """
        name, options = _parse(line)
        # With the magic's own line left empty, lines have the numbers that the editor shows.
        text = "\n" + shell.transform_cell(cell)
        file = shell.compile.cache(text, shell.execution_count - 1)
        tree = ast.parse(text, file)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        code = shell.compile(tree, file, "exec")
        ending = last.value if isinstance(last, ast.Expr) else ast.Constant(None)
        value_code = shell.compile(ast.fix_missing_locations(ast.Expression(ending)), file, "eval")
        with trace(show=False, objects=bool(options.pop("objects", False))) as result:
            exec(code, shell.user_global_ns, shell.user_ns)
            value = eval(value_code, shell.user_global_ns, shell.user_ns)
        if name:
            shell.user_ns[name] = result
        for option in options.keys() & PATTERN_OPTIONS:
            if options[option] is not True:
                options[option] = [_resolve(text, shell.user_ns) for text in options[option]]
        views = [view for view in VIEWS if options.pop(view, False)]
        for view in views:
            getattr(result, view)(**options)
        if not views:
            table, report = result.tabulate(**options)
            display({"text/plain": report, "text/html": table}, raw=True)
        return value

    shell.register_magic_function(alloctrace, "cell")
