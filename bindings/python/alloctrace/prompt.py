"""The prompt of `alloctrace python`. Before 3.13, Python's own forgets what was typed."""

import code
import ctypes
import linecache
import sys


class Console(code.InteractiveConsole):
    count = 1

    def runsource(self, source: str, filename: str = "", symbol: str = "single") -> bool:
        name = f"<python-input-{self.count}>"
        lines = (source + "\n").splitlines(keepends=True)
        linecache.cache[name] = (len(source), None, lines, name)
        is_unfinished = super().runsource(source, name, symbol)
        self.count += not is_unfinished
        return is_unfinished


def start() -> None:
    banner = f"Python {sys.version.split()[0]}. Try: with alloctrace.trace() as result: ..."
    if sys.version_info >= (3, 13):
        print(banner)
        return
    getattr(sys, "__interactivehook__", lambda: None)()
    status: object = 0
    try:
        Console(vars(sys.modules["__main__"])).interact(banner, "")
    except SystemExit as leaving:
        status = leaving.code or 0
    # Under -i, Python would answer SystemExit with its own prompt.
    ctypes.pythonapi.Py_Exit(status if isinstance(status, int) else 1)
