"""The functions that allocate most on each rank, from the tables of `export --format events`.

Usage: ranks.py duckdb|dask FOLDER [ADDRESS OF A DASK SCHEDULER]
"""

import sys
from typing import Any

QUERY = """
    SELECT e.rank, s.function, sum(e.bytes) AS bytes
    FROM read_csv('FOLDER/events-*.csv.gz') e
    JOIN read_csv('FOLDER/stacks-*.csv.gz') s USING (host, pid, stack)
    WHERE e.kind = 'allocation' AND s.charged = 1 AND e.rank IS NOT NULL
    GROUP BY ALL
"""


def with_duckdb(folder: str) -> list[Any]:
    import duckdb

    return list(duckdb.sql(QUERY.replace("FOLDER", folder)).fetchall())


def with_dask(folder: str, scheduler: str | None = None) -> list[Any]:
    import dask.dataframe as dd
    from distributed import Client

    def table(name: str, columns: list[str]) -> Any:
        types = {"host": "string", "rank": "Int64", "function": "string"}
        return dd.read_csv(
            f"{folder}/{name}-*.csv.gz", usecols=columns, dtype=types, blocksize=None
        )

    keys = ["host", "pid", "stack"]
    with Client(scheduler) if scheduler else Client(n_workers=2, dashboard_address=None):
        events = table("events", [*keys, "rank", "kind", "bytes"])
        stacks = table("stacks", [*keys, "charged", "function"])
        joined = events[events.kind == "allocation"].merge(stacks[stacks.charged == 1], on=keys)
        sums = joined.groupby(["rank", "function"]).bytes.sum().compute()
    return [(*key, size) for key, size in sums.items()]


if __name__ == "__main__":
    rows = with_duckdb(sys.argv[2]) if sys.argv[1] == "duckdb" else with_dask(*sys.argv[2:])
    for row in sorted(rows):
        print(*row)
