"""Answers in a real terminal, a real Jupyter kernel, and the test runners."""

import re
import shutil
import sys
import time
from pathlib import Path

import nbclient
import nbformat
import pytest
from harness import CONDA_PYTHONS, ROOT
from terminal import Terminal


def julia_variables(space, julia):
    return {"ALLOCTRACE_JULIA": julia, "JULIA_DEPOT_PATH": f"{space.folder}/depot:"}


@pytest.mark.slow_on_older_julias
def test_julias_repl(space, julia):
    repl = Terminal(space, "julia", "-o", "t.trace", env=julia_variables(space, julia))
    slow, fast = "f(x) = sum(x[2:end] .- x[1:end-1])", "f(x) = x[end] - x[1]"
    repl.type("const x = rand(100);")
    for text, name in (slow, "before"), (fast, "after"):
        output = repl.type(text, f"{name} = @alloctrace f(x);")
        shown = int(re.search(r"(\d+) alloc", output)[1])
        # @allocations also counts the prompt's work on hints, which may still be going on.
        counts = (repl.answer('println("is ", @allocations f(x))') for _ in range(5))
        known = min(int(re.search(r"is (\d+)", count)[1]) for count in counts)
        assert shown == known and (known > 0) == (text == slow)
        assert bool(re.search(r"REPL\[\d+\]:1 +f ", output)) == (text == slow)
    for name, text, other in ("before", slow, fast), ("after", fast, slow):
        output = repl.type(f"source({name}, f)")
        assert f"1  {text}" in output and f"1  {other}" not in output
        assert repl.type(f"ir({name}, f)").count("define double @julia_f_") == 1
        assert "cut" not in output
    assert "directly" in repl.type("hidden(before, f)")
    assert "a slice's copy" in repl.type("why(before, f)")
    assert re.search(r"-\d+ .* went +REPL.* f", repl.type("diff(before, after)"))
    output = repl.type("tree(before; focus = f)")
    assert "getindex" in output and "REPL.jl" not in output
    repl.type('html(before, "page.html")')
    assert "x[2:end]" in (space.folder / "page.html").read_text()
    # The package lies where Pkg would install it, and so is not the user's own code.
    installed = space.folder / "depot/packages/Tally/abcde"
    shutil.copytree(ROOT / "tests/julia/packages/Tally", installed)
    repl.paste(f'include("{installed}/src/Tally.jl");')
    output = repl.type(f'include("{ROOT}/tests/julia/queries.jl")')
    assert "all agree" in output and "WARNING" not in output, output
    repl.leave()
    for subject, text in ("f", fast), ("f@1", slow), ("f@2", fast):
        (listing,) = space.json("source", "t.trace", subject)["listings"]
        assert listing["typed"] == text
    assert "only 2 definitions" in space.cli("source", "t.trace", "f@3", status=2).stderr


@pytest.mark.parametrize(
    "python",
    [sys.executable, *(path for path in CONDA_PYTHONS if "/python-3.9/" in path)],
    ids=lambda path: Path(path).parts[-3],
)
def test_pythons_queries(space, python):
    env = {"ALLOCTRACE_PYTHON": python, "PYTHONMALLOC": "malloc"}
    assert space.cli("python", ROOT / "tests/python/queries.py", env=env).stdout == "all agree\n"


EXPRESSIONS = (ROOT / "tests/julia/expressions.txt").read_text().splitlines()
# For these @allocations measures something else: it drops a value that nothing uses, counts the
# compiling of a closure, dispatches otherwise on a type or function, or varies. The audit still
# compares each with Julia's counter, over the very call that was measured; a difference is a gap.
INCOMPARABLE = (ROOT / "tests/julia/incomparable.txt").read_text().splitlines()


def compare_at_the_prompt(space, julia, expressions):
    """Each expression calls only Base and the standard library, and must count as @allocations."""
    repl = Terminal(space, "julia", env=julia_variables(space, julia))
    repl.answer(f'include("{ROOT}/tests/julia/at_the_prompt.jl");')
    different = {}
    for text in expressions:
        # A line that is sent ahead is read by another task, whose allocations would count.
        repl.answer(f"ours = @alloctrace {text};")
        repl.paste(f'println("counts ", (@allocations {text}), " ", ours.allocations, " ", gaps())')
        repl.child.expect(r"counts (\d+) (\d+) (\d+)\s")
        theirs, ours, gaps = repl.child.match.groups()
        if gaps != "0" or (ours != theirs and text not in INCOMPARABLE):
            different[text] = ours, theirs, gaps
    print(*different.items(), sep="\n")
    assert not different
    return repl


def test_varied_expressions_at_the_prompt(space, julia):
    """scripts/soak tries them all."""
    repl = compare_at_the_prompt(
        space, julia, [*EXPRESSIONS[::12], *INCOMPARABLE[::9], "delegate(2000)"]
    )
    for text in "rand(100)", "delegate(2000)":
        assert "Test Failed" in repl.answer(f"@test_allocations 0 {text}")
    output = repl.answer("@test_allocations 0 sum(x)")
    assert "Test Passed" in output, output
    paused = "(AllocTrace.pause(); rand(9); AllocTrace.resume())"
    output = repl.answer(f"@test_allocations 0 {paused}")
    assert "Test Failed" in output and "Tracing was paused" in output
    repl.leave()


def test_counts_equal_julias(space, julia):
    (space.folder / "tmp").mkdir()
    env = julia_variables(space, julia) | {"TMPDIR": str(space.folder / "tmp")}
    script = ROOT / "tests/julia/measured.jl"
    assert space.cli("julia", "-t2", script, env=env).stdout.endswith("all agree\n")
    for _ in range(600):
        if not any((space.folder / "tmp").glob("alloctrace-*")):
            return
        time.sleep(0.1)
    pytest.fail("The session's traces were not removed.")


@pytest.mark.slow_on_older_julias
def test_pkg_test(space, julia):
    package = space.folder / "Sums"
    for folder in "src", "test":
        (package / folder).mkdir(parents=True)
    identity = (ROOT / "bindings/julia/AllocTrace/Project.toml").read_text().split('"')[3]
    (package / "Project.toml").write_text(
        'name = "Sums"\nuuid = "0b0f3a52-7a3c-4c0e-9d3e-3f1d2a6c9e11"\n'
        f'[deps]\nAllocTrace = "{identity}"\nTest = "8dfed614-e22c-5e08-85e1-65c5234f0b40"\n'
    )
    (package / "src/Sums.jl").write_text("module Sums\nwasteful(x) = sum(x .* x)\nend\n")
    (package / "test/runtests.jl").write_text(
        "using AllocTrace, Sums, Test\nx = rand(9)\n"
        '@testset "all" begin\n@test_allocations 0 Base.sum(x)\n'
        "@test_allocations 0 Sums.wasteful(x)\nend"
    )
    # An empty registry keeps Pkg off the network.
    (space.folder / "depot/registries/None").mkdir(parents=True)
    (space.folder / "depot/registries/None/Registry.toml").write_text(
        'name = "None"\nuuid = "6d6f8a3e-52c1-4b7e-8a55-0c9f1e2d3b44"\nrepo = ""\n[packages]\n'
    )
    env = julia_variables(space, julia) | {"JULIA_PKG_OFFLINE": "true"}
    code = f'using Pkg; Pkg.develop(path = "{ROOT}/bindings/julia/AllocTrace"); Pkg.test()'
    output = space.cli("julia", "--project=Sums", "-e", code, env=env, status=1).stderr
    assert re.search(r"Sums.jl:2 +wasteful", output) and re.search(r"all +\| +1 +1 +2 ", output)
    output = space.run(julia, "--project=Sums", "Sums/test/runtests.jl", env=env, status=1).stdout
    assert output.count("Start it with: alloctrace julia") == 2


@pytest.mark.parametrize(
    "python",
    [sys.executable, *(path for path in CONDA_PYTHONS if re.search(r"/python-3\.1[35]/", path))],
    ids=lambda path: Path(path).parts[-3],
)
def test_pythons_prompt(space, python):
    repl = Terminal(space, "python", env={"ALLOCTRACE_PYTHON": python, "PYTHONMALLOC": "malloc"})
    texts = {"before": "def f(): return len(bytearray(9000))", "after": "def f(): return 9000"}
    repl.type("before = after = n = None")  # A new name may make the table of globals grow.
    for name, text in texts.items():
        repl.type(text, "", f"with alloctrace.trace() as {name}: n = f()", "")
    assert "is True 0" in repl.type("print('is', before.bytes > 9000, after.allocations)")
    for name, text in texts.items():
        assert re.findall(r"1  (def.*?)(?: +←.*)?$", repl.type(f"{name}.source(f)"), re.M) == [text]
    repl.leave()


STENCIL = """import numpy as np
from numba import njit

@njit
def relax(u):
    v = np.empty_like(u)
    for i in range(1, len(u) - 1):
        v[i] = (u[i - 1] + u[i + 1]) / 2
    hot = u[u > 0.5]
    return v[1] + hot.sum()

u = np.linspace(0, 1, 1000)"""


def test_notebook(space, monkeypatch):
    env = {"ALLOCTRACE_PYTHON": sys.executable, "JUPYTER_DATA_DIR": str(space.folder / "jupyter")}
    space.cli("kernel", env=env)
    for name, value in (env | {"IPYTHONDIR": str(space.folder), "NUMBA_NRT_STATS": "1"}).items():
        monkeypatch.setenv(name, value)
    cells = [
        STENCIL,
        "%%alloctrace result\nrelax(u)",
        "from numba.core.runtime import rtsys\nprint(rtsys.get_allocation_stats().alloc)",
        "result.source(relax); result.ir(relax)",
        "%%alloctrace --focus relax --by function\nrelax(u); np.ones(9000);",
        "%%alloctrace again --why --focus relax\nrelax(u);",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text) for text in cells])
    nbclient.NotebookClient(notebook, kernel_name="alloctrace", timeout=200).execute()
    table, value = notebook.cells[1].outputs
    assert float(value.data["text/plain"]) > 300
    rows = re.findall(
        r">(\d+)</td><td[^>]*>[^<]*</td><td[^>]*>In\[1\]:(\d+) ", table.data["text/html"]
    )
    # One unboxes the argument; a mask and its selection are two.
    assert {int(line): int(count) for count, line in rows} == {5: 1, 6: 1, 9: 2}
    assert notebook.cells[2].outputs[0].text == "4\n"
    assert "compiler: " in table.data["text/plain"]
    text = "".join(output.text for output in notebook.cells[3].outputs)
    assert re.search(r" 2 .* 9 +hot = u\[u > 0.5\]", text) and "NRT_MemInfo_alloc" in text
    table = notebook.cells[4].outputs[0].data["text/html"]
    assert "relax" in table and "In[1]:9" not in table and "ones" not in table
    assert re.search(r"line +hot = u", notebook.cells[5].outputs[0].text)


LIMITS = """import unittest
import pytest

@pytest.mark.limit_allocations(0)
def test_lean():
    assert sum(range(10)) == 45

@pytest.mark.limit_allocations(2)
class Case(unittest.TestCase):
    def test_wasteful(self):
        for _ in range(5):
            bytearray(9000)
"""


def test_pytest_marker_from_the_installed_package(space):
    (space.folder / "test_limits.py").write_text(LIMITS)
    package = shutil.copytree(ROOT / "bindings/python", space.folder / "package")
    space.run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--target=site",
        package,
        "--use-pep517",
        "--no-build-isolation",
    )
    assert (space.folder / "site/alloctrace/py.typed").exists()
    env = {"PYTHONPATH": "site", "ALLOCTRACE_PYTHON": sys.executable}
    for variables in env, env | {"PYTHONPATH": ""}:
        output = space.cli(
            "python", "-m", "pytest", "test_limits.py", env=variables, status=1
        ).stdout
        assert "1 failed, 1 passed" in output and re.search(r" 5 .*test_limits.py:12 ", output)
    output = space.run(sys.executable, "-m", "pytest", "test_limits.py", env=env, status=1).stdout
    assert "2 failed" in output and "Start it with: alloctrace python" in output
