"""`python -m alloctrace` is the `alloctrace` command. Its `python` and `kernel` use this Python."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from pathlib import Path


def find_command() -> str | None:
    """The command that was installed with this package, or else the one on the PATH."""
    # The package is in PREFIX/lib/pythonX.Y/site-packages, in PREFIX/share/alloctrace/python, or
    # after `pip install --target` in PREFIX itself.
    site = Path(__file__).resolve().parent.parent
    beside = (
        shutil.which(str(top / "bin/alloctrace")) for top in (site, site.parent.parent.parent)
    )
    return next(filter(None, beside), None) or shutil.which("alloctrace")


def main() -> None:
    command = find_command()
    if not command:
        print(
            "alloctrace: only the Python module is installed, and the alloctrace command is not on "
            "the PATH. Install the wheel, which holds both.",
            file=sys.stderr,
        )
        sys.exit(2)
    # Python ignores two signals and may set LC_CTYPE. The traced program must inherit neither.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    entries = (
        entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0")
    )
    variables = {name: value for name, _, value in entries if name}
    if sys.argv[1:2] in (["python"], ["kernel"]):
        variables.setdefault(b"ALLOCTRACE_PYTHON", os.fsencode(sys.executable))
    os.execve(command, [command, *sys.argv[1:]], variables)


if __name__ == "__main__":
    main()
