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


@pytest.fixture(
    scope="module", params=JULIAS or [None], ids=lambda path: str(path).split("/")[-3:][0]
)
def julia(request):
    if not request.param:
        pytest.skip("No Julia. Put one on the PATH, or install micromamba; then run scripts/test.")
    return request.param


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
