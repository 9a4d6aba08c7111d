"""What is excluded inside a mount, and what a test run leaves, cannot be read in the sandbox."""

import pytest

from devassist import UsageError
from devassist.environment.masks import masked_paths
from devassist.environment.run_environment import RunEnvironment
from devassist.environment.workspace import PLAN_FILE
from devassist.events.bus import Events
from devassist.settings.sources import load_settings
from devassist_builtin.sandboxes import devassist_sandboxes
from support.projects import lay_out

FILES = {
    "project/env/pyvenv.cfg": "",
    "project/env/lib/config/a.json": "shown",
    "project/env/bin/activate": "export PASSWORD=canary",
    "project/env/pip.conf": "canary",
    "project/node_modules/private/a.json": "canary",
    "project/target/.rustc_info.json": "",
    "project/target/debug/config/a": "",
    "project/data/a.json": "canary",
    "project/data/b.csv": "shown",
    "outside/a.json": "canary",
}
MOUNTS = ["project/env", "project/data", "outside"]


@pytest.mark.parametrize(
    ("exclude", "masked"),
    [
        (["*.json", "config/"], "project/data/a.json"),
        (["env", "env/**", "data/"], ""),
        (["data/*", "!data/b.csv"], "project/data/a.json"),
        (["env/**/*.json"], "project/env/lib/config/a.json"),
        (["./project/node_modules/private/"], "project/node_modules/private"),
        (["target/debug/"], "project/target/debug"),
        (["./outside/a.json"], "outside/a.json"),
    ],
)
def test_a_pattern_reaches_into_software_only_by_name(tmp_path, monkeypatch, exclude, masked):
    project = lay_out(tmp_path, FILES) / "project"
    monkeypatch.chdir(tmp_path)
    patterns = load_settings({"exclude": exclude}, project, project, print).exclude
    mounts = [tmp_path / path for path in (*MOUNTS, "project/node_modules", "project/target")]
    found = masked_paths(mounts, patterns, project, project)
    assert found == tuple(tmp_path / path for path in masked.split())


@pytest.fixture
def environment(tmp_path):
    def make(kind):
        project = lay_out(tmp_path, FILES) / "project"
        options = {
            "sandbox": kind,
            "mount": [tmp_path / path for path in MOUNTS],
            "exclude": ["node_modules/private", "*.json", tmp_path / "outside/a.json"],
        }
        settings = load_settings(options, project, project, print)
        kinds = {each.name: each for each in devassist_sandboxes()}
        return RunEnvironment(project, project, settings, kinds, (), Events())

    return make


def test_masked_files_and_an_ended_runs_plan_are_empty(environment, isolated_sandbox):
    with environment(isolated_sandbox) as opened:
        workspace = opened.workspace
        workspace.add_modules({PLAN_FILE: "canary"})
        command = f"cd /devassist; cat modules/{PLAN_FILE} | tee -a report"
        result, _ = workspace.run_tests(
            command, timeout=30, env={}, wrappers={}, watch=lambda _: b"canary"
        )
        assert result.output == "canary"
        files = " ".join(f"../{path}" for path in FILES)
        output = workspace.run(f"cat {files}; cd /devassist; cat modules/*.json report answers")
        assert "canary" not in output.output and output.output.count("shown") == 2
        assert workspace.run(". env/bin/activate").exit_code == 0


def test_a_sandbox_that_cannot_mask_refuses_the_flag(environment):
    with environment("none") as opened, pytest.raises(UsageError, match="--exclude: the none"):
        _ = opened.workspace
