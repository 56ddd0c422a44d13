"""Julia behind juliaup's real launcher, from conda-forge. See scripts/soak."""

import json
import shutil

import pytest
from harness import Workspace
from test_julia import BOXES


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("juliaup is installed with micromamba, which is not on the PATH.")
    space = Workspace(tmp_path_factory.mktemp("juliaup"))
    options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    space.run("micromamba", "create", *options, "--prefix", space.folder / "prefix", "juliaup")
    return space.folder / "prefix/bin"


@pytest.fixture
def env(space, programs, julia):
    """A juliaup whose only channel is the local Julia, and which never looks for new versions."""
    settings = {"InstalledVersions": {}, "InstalledChannels": {}}
    settings["Settings"] = {"VersionsDbUpdateInterval": 0}
    (space.folder / "juliaup").mkdir()
    (space.folder / "juliaup/juliaup.json").write_text(json.dumps(settings))
    env = space.julia_variables()
    env |= {"JULIAUP_DEPOT_PATH": str(space.folder), "PATH": f"{programs}:/usr/bin:/bin"}
    space.run(programs / "juliaup", "link", "local", julia, env=env)
    space.run(programs / "juliaup", "default", "local", env=env)
    return env


def test_report_is_that_of_julia_alone(space, julia, env):
    def summary(trace, *command):
        space.cli("run", "-o", trace, "--", *command, "-e", BOXES, env=env)
        report = space.report("--children", "--phase", "program", trace=trace)
        assert len(report["processes"]) == 1 and report["complete"]
        return report["totals"]["allocations"], [gap["text"] for gap in report["gaps"]]

    direct = summary("direct.trace", julia)
    assert summary("launched.trace", "julia") == direct and direct[0] >= 500
    assert summary("shell.trace", "env", "julia", "+local")[1] == direct[1]


def test_prompt(space, env):
    code = "using AllocTrace; f() = zeros(10^6); f(); println(@allocations f()); @alloctrace f()"
    output = space.cli("julia", "+local", "-e", code, env=env).stdout
    theirs, ours = output.split()[:2]
    assert theirs == ours and "Gap" not in output


def test_doctor(space, env):
    output = space.cli("doctor", "julia", env=env).stdout
    assert "juliaup's launcher" in output and "No problems" in output
