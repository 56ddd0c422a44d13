"""Numerical libraries give the same results under --cpu as untraced. See scripts/soak.

Their kernels are generated or written by hand, and some point the stack pointer into the heap.
"""

import shutil
import subprocess
import sys

import pytest
from harness import BUILD

FOLDER = BUILD / "soak-cpu"
RUNS = 3

# Each prints a hash of every product that it computes.
PROLOGUE = """
import hashlib, numpy as np
a = np.random.default_rng(1).standard_normal((4096, 1024), dtype=np.float32)
def show(result): print(hashlib.sha256(np.asarray(result).tobytes()).hexdigest())
"""
PROGRAMS = {
    "jax": """
import jax
product = jax.jit(lambda a, b: a.T @ b)
for _ in range(20): show(product(a, a))
""",
    "torch": """
import torch
t = torch.from_numpy(a)
images, filters = t.reshape(16, 64, 64, 64), t[:36].reshape(64, 64, 3, 3)
for _ in range(10):
    show(t.T @ t)
    show(torch.nn.functional.conv2d(images, filters))
""",
    "openblas": """
assert "openblas" in np.show_config("dicts")["Build Dependencies"]["blas"]["name"]
for _ in range(10):
    square = a.T @ a[::-1].copy()
    show(square)
    show(np.linalg.inv(square.astype(np.float64)))
""",
}


def install(prefix, *commands):
    """Runs the commands unless they have succeeded before, and returns the prefix's Python."""
    if not (prefix / "installed").exists():
        for command in commands:
            subprocess.run(command, check=True)
        (prefix / "installed").touch()
    return prefix / "bin/python"


def python_with(library):
    if library != "torch":
        venv = FOLDER / "venv"
        pip = [venv / "bin/pip", "install", "--quiet", "jax", "numpy"]
        return install(venv, [sys.executable, "-m", "venv", venv], pip)
    # PyPI's PyTorch brings gigabytes of CUDA libraries.
    conda = shutil.which("micromamba") or shutil.which("conda")
    if not conda:
        pytest.skip("PyTorch comes from conda-forge. Install micromamba.")
    prefix = FOLDER / "torch"
    options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    return install(prefix, [conda, "create", *options, "--prefix", prefix, "pytorch-cpu", "numpy"])


@pytest.mark.parametrize("library", PROGRAMS)
def test_same_results(space, library):
    command = [python_with(library), "-c", PROLOGUE + PROGRAMS[library]]
    expected = space.run(*command).stdout
    assert len(expected.split()) == 20
    for _ in range(RUNS):
        assert space.trace(*command, env={"ALLOCTRACE_CPU": "1"}).stdout == expected
    assert space.totals("--metric", "cpu")["seconds"] > 0
