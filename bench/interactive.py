"""How long a user waits for an inline answer, and for the page."""

import os
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from .measure import ALLOCTRACE, WORKLOADS, julias, measure, print_table, traced, version_of
from .native import prepare

PYTHON = """
import alloctrace, time
def answer():
    start = time.perf_counter()
    with alloctrace.trace(show=False):
        [bytearray(1000) for _ in range(1000)]
    return time.perf_counter() - start
times = [answer() for _ in range(520)]
print(min(times[:20]), min(times[500:]))
"""


def answer_row(name: str, command: list[str]) -> list[str]:
    early, late = map(float, measure(command).output.split())
    return [f"{name}: an answer at first / after 500 others", f"{early:.2f} / {late:.2f} s"]


def page_row() -> list[str]:
    measure(traced([*prepare("spread").command, "stacks", "100000"], "page.trace"))
    measure([ALLOCTRACE, "html", "page.trace", "-o", "page.html"])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path="/usr/bin/chromium").new_page()
        start = time.perf_counter()
        page.goto(Path("page.html").resolve().as_uri())
        page.get_by_text("100,000, 100.0%").wait_for()
        return [
            "a page of 100,000 stacks opens in Chromium",
            f"{time.perf_counter() - start:.2f} s",
        ]


def run_interactive(rounds: int) -> None:
    rows = [answer_row("Python", [ALLOCTRACE, "python", "-c", PYTHON])]
    for julia in julias():
        os.environ["ALLOCTRACE_JULIA"] = julia
        script = str(WORKLOADS / "prompt.jl")
        rows.append(answer_row(f"Julia {version_of(julia)}", [ALLOCTRACE, "julia", script]))
    print_table("Waiting", ["what", "wall time"], [*rows, page_row()])
