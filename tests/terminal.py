"""Types at the prompt of `alloctrace julia` or `alloctrace python`."""

import os
import re

import pexpect
from harness import BUILD

ESCAPE = r"\x1b\[[0-9;?]*[a-zA-Z]"


class Terminal:
    def __init__(self, space, *arguments, env):
        env = os.environ | {"TERM": "xterm", "HOME": str(space.folder)} | env
        self.child = pexpect.spawn(
            str(BUILD / "alloctrace"),
            list(arguments),
            cwd=space.folder,
            env=env,
            encoding="utf-8",
            timeout=120,
            dimensions=(50, 200),
        )
        self.child.expect("julia> |>>> ")

    def type(self, *lines):
        """Returns what they printed, without their echo."""
        for line in [r'print("\x53TART")', *lines, r'print("\x45NDED")']:
            self.child.send(line + "\r")
        self.child.expect("START")
        self.child.expect("ENDED")
        text = re.sub(ESCAPE, "", self.child.before)
        return "\n".join(line for line in text.splitlines() if not re.search("julia>|>>>", line))

    def paste(self, line):
        """Quicker than typing, since Julia's prompt takes a while over each letter."""
        self.child.send(f"\x1b[200~{line}\x1b[201~\r")

    def answer(self, line):
        """What Julia prints for one line. Its prompt turns pasting off while the line runs."""
        self.paste(line)
        self.child.expect_exact("\x1b[?2004l")
        self.child.expect_exact("\x1b[?2004h")
        return re.sub(ESCAPE, "", self.child.before).rstrip().removesuffix("julia>")

    def leave(self):
        self.child.send("exit()\r")
        self.child.expect(pexpect.EOF)
        assert self.child.wait() == 0
