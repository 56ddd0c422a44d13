import os

import pytest

pytest.register_assert_rewrite("harness", "invariants")
from harness import BUILD, JULIAS, Workspace  # noqa: E402


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(params=["plain", "sanitized"])
def analyzed(request, tmp_path):
    """A workspace for tests of the analyzer, which run again under ASan and UBSan."""
    return Workspace(tmp_path, BUILD / "sanitized" if request.param == "sanitized" else BUILD)


@pytest.fixture
def sanitized(tmp_path):
    """As `analyzed`, for a test that takes too long to run twice."""
    return Workspace(tmp_path, BUILD / "sanitized")


@pytest.fixture(
    scope="module", params=JULIAS or [None], ids=lambda path: str(path).split("/")[-3:][0]
)
def julia(request):
    if not request.param:
        pytest.skip("No Julia. Put one on the PATH, or install micromamba; then run scripts/test.")
    return request.param


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run only what scripts/soak is for")


def is_slow(item):
    julia = item.callspec.params.get("julia") if hasattr(item, "callspec") else None
    return item.get_closest_marker("slow") or (
        item.get_closest_marker("slow_on_older_julias") and julia in JULIAS[:-1]
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("soak"):
        files = "soak", "test_fuzz"
        items[:] = [item for item in items if is_slow(item) or item.path.name.startswith(files)]
    else:
        items[:] = [item for item in items if not is_slow(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI nothing may be skipped: {report.longrepr}"
    return report


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
        )
        tail = f", {skipped} skipped" if skipped else ""
        reporter.write_line(f"{passed} passed, {failed + errors} failed{tail}")
