"""`@pytest.mark.limit_allocations(N)` fails a test that allocates more than N times."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import pytest

from .measure import Result, trace


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "limit_allocations(limit, bytes=None, objects=False): fail if the test allocates more "
        "than that. Run with: alloctrace python -m pytest",
    )


def _limited(
    test: Callable[..., Any], limit: int, bytes: int | None = None, objects: bool = False
) -> Callable[..., Any]:
    def judge(result: Result) -> None:
        if result.allocations > limit:
            pytest.fail(f"more than {limit} allocations: {result.report}", pytrace=False)
        if bytes is not None and result.bytes > bytes:
            pytest.fail(f"more than {bytes} bytes: {result.report}", pytrace=False)
        if doubt := result.doubt(limit, bytes):
            pytest.fail(doubt, pytrace=False)

    def measured(*arguments: Any, **named: Any) -> None:
        with trace(show=False, objects=objects) as result:
            test(*arguments, **named)
        judge(result)

    async def awaited(*arguments: Any, **named: Any) -> None:
        with trace(show=False, objects=objects) as result:
            await test(*arguments, **named)
        judge(result)

    return functools.wraps(test)(awaited if inspect.iscoroutinefunction(test) else measured)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    marker = item.get_closest_marker("limit_allocations")
    if marker and isinstance(item, pytest.Function):
        item.obj = _limited(item.obj, *marker.args, **marker.kwargs)
