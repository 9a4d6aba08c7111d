"""What was released keeps working. Add to these samples and lists; never change them."""

import importlib
import json
import os
import sys
from pathlib import Path

import pytest

from support.projects import BUGGY, lay_out

NAMES = {
    "devassist": "CaseResult ContextOverflow Message Model ModelConfig ModelRequest Provider"
    " ProviderError Reply Result SandboxKind Status SuiteRun TokenUsage Tool ToolCall ToolContext"
    " ToolError ToolSpec UsageError VerifierKind ask fix hookimpl run tool",
    "devassist.guard": "Breaker BreakerOpen BreakerPolicy Budget Candidate LimitReached Limits Price"
    " VerificationFailed Verifier VerifierOutcome is_json_object listed_price matches_regex"
    " non_empty stated_price verify",
    "devassist.testing": "ScriptedModel call temporary_sandbox",
    "devassist_sandbox": "CommandResult DirEntry FileEntry FileError Sandbox SandboxError"
    " SandboxSpec start_builtin start_under",
}


@pytest.mark.parametrize("name", NAMES)
def test_the_public_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(NAMES[name].split())
    assert all(hasattr(module, public) for public in module.__all__)


@pytest.fixture
def stored_run(tmp_path):
    """A run of version 1, moved to a project of ours."""
    sample = Path(__file__).with_name("version_1")
    files = {
        path.name: path.read_text().replace("/sample", str(tmp_path)) for path in sample.iterdir()
    }
    run = json.loads(files["journal.jsonl"].splitlines()[0])["run"]
    return lay_out(tmp_path / "home/runs" / run, files)


def test_a_run_of_version_1_is_reported_and_applied(stored_run, project, cli):
    lay_out(stored_run.parent, {"damaged/journal.jsonl": "5\n"})
    assert "+    return sum(values) / (len(values))" in cli("report", cwd=project).stdout
    assert cli("apply", stored_run.name).returncode == 0
    assert (project / "stats.py").read_text() == BUGGY.replace(" + 1", "")


def test_a_patch_of_a_later_version_is_refused(stored_run, project, cli):
    patch = stored_run / "patch.json"
    patch.write_text(json.dumps(json.loads(patch.read_text()) | {"version": 2}))
    assert "newer DevAssist" in cli("apply", stored_run.name).stderr
    assert (project / "stats.py").read_text() == BUGGY


def test_a_run_of_version_1_is_listed_undone_replayed_and_resumed(stored_run, project, cli):
    assert stored_run.name in cli("runs", cwd=project).stdout
    assert cli("apply", stored_run.name).returncode == 0
    here = ["--python", sys.executable, "--sandbox", os.environ["DEVASSIST_SANDBOX"]]
    assert "gave the same result" in cli("replay", stored_run.name, *here).stdout
    assert cli("undo", stored_run.name).returncode == 0
    assert (project / "stats.py").read_text() == BUGGY
    journal = stored_run / "journal.jsonl"
    journal.write_text(journal.read_text().partition('{"type": "verification"')[0])
    assert json.loads(cli("resume", stored_run.name, *here, "--json").stdout)["status"] == "fixed"
