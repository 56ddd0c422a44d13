"""The pools of real libraries: their work is charged to the script's line, with no setting.

Each script marks the line that makes its greatest result, and prints a digest of that result."""

import sys

import pytest
from harness import Workspace

PACKAGES = ["pandas", "pyarrow", "polars", "duckdb", "jax"]

DATA = """
import numpy as np, pandas as pd
random = np.random.default_rng(1)
cities = np.array([f"city number {i}" for i in range(500)])
rows = 2_000_000
pd.DataFrame(
    {"user": random.integers(0, 1000, rows), "city": cities[random.integers(0, 500, rows)]}
).to_parquet("rows.parquet", row_group_size=100_000)
"""

SCRIPTS = {
    "arrow": """
import pyarrow.parquet as pq
table = pq.read_table("rows.parquet")  # culprit
print(table.num_rows, table["city"][-1])
""",
    "polars": """
import polars as pl
frame = pl.read_parquet("rows.parquet")
frame = frame.with_columns(key=pl.concat_str([pl.col("city")] * 8))  # culprit
print(frame.group_by("user").len().shape, frame["key"].str.len_bytes().sum())
""",
    "duckdb": """
import duckdb
db = duckdb.connect()
db.execute("create table t as select user, repeat(city, 8) k from 'rows.parquet'")  # culprit
print(db.execute("select count(*), sum(length(k)) from t").fetchall())
""",
    "jax": """
import jax, jax.numpy as jnp
small = jax.jit(lambda x: jnp.tanh(x @ x.T) @ x)
large = jax.jit(lambda x: jnp.tile(x, (128, 1)) + 1)
x = jnp.ones((1024, 512))
for _ in range(4):
    y = small(x)
    z = large(y)  # culprit
    x = small(y)
print(jax.block_until_ready(x).shape, float(z[-1, -1]))
""",
}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("wheels"))
    space.run(sys.executable, "-m", "venv", "env")
    space.run("env/bin/pip", "install", "-q", *PACKAGES, timeout=1200)
    space.run("env/bin/python", "-c", DATA)
    return space


@pytest.mark.parametrize("library", SCRIPTS)
def test_culprit_leads(wheels, library):
    (wheels.folder / "main.py").write_text(SCRIPTS[library])
    (line,) = (i for i, text in enumerate(SCRIPTS[library].split("\n"), 1) if "culprit" in text)
    command = ("env/bin/python", "main.py")
    assert wheels.trace(*command).stdout == wheels.run(*command).stdout
    for metric in ("peak", "bytes"):
        frame = wheels.report("--metric", metric)["rows"][0]["frames"][0]
        assert frame["file"].endswith("/main.py")
        assert frame["line"] == line
