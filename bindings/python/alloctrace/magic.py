"""`%%alloctrace [NAME]` measures a cell, shows a table, and leaves the result in NAME."""

import ast
from typing import Any

from .measure import trace


def install(shell: Any) -> None:
    from IPython.display import display

    def alloctrace(line: str, cell: str) -> Any:
        """Measure the cell's allocations. `%%alloctrace result` keeps the result in that name."""
        name = line.strip()
        if name and not name.isidentifier():
            raise ValueError(f"%%alloctrace takes a name for its result, and {name!r} is none.")
        # With the magic's own line left empty, lines have the numbers that the editor shows.
        text = "\n" + shell.transform_cell(cell)
        file = shell.compile.cache(text, shell.execution_count - 1)
        tree = ast.parse(text, file)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        code = shell.compile(tree, file, "exec")
        ending = last.value if isinstance(last, ast.Expr) else ast.Constant(None)
        value_code = shell.compile(ast.fix_missing_locations(ast.Expression(ending)), file, "eval")
        with trace(show=False) as result:
            exec(code, shell.user_global_ns, shell.user_ns)
            value = eval(value_code, shell.user_global_ns, shell.user_ns)
        display({"text/plain": result.report, "text/html": result.table}, raw=True)
        if name:
            shell.user_ns[name] = result
        return value

    shell.register_magic_function(alloctrace, "cell")
