"""What the first request holds."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from devassist.agent.briefing import _project_rules
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from support.projects import commit_all, lay_out
from support.scripted import GIVE_UP

FIXTURE = Path(__file__).parents[2] / "calculator_fixture"


@pytest.mark.slow
@pytest.mark.ranks
def test_the_fixtures_first_request_is_under_12_kb(tmp_path, fix):
    fix(commit_all(shutil.copytree(FIXTURE, tmp_path / "calculator")), GIVE_UP)
    first = json.dumps(fix.model.requests[0])
    assert "git_history" in first and "# Suspects" in first
    assert len(first) < 12_000


def test_each_folders_rules_are_in_agents_md_or_else_claude_md(tmp_path):
    files = {"AGENTS.md": "Top.", "CLAUDE.md": "Unread.", "a/CLAUDE.md": "Middle.\r\n"}
    root = lay_out(tmp_path / "r", files | {"a/b/.claude/CLAUDE.md": "Own."})
    snapshot = Snapshot(scan(root / "a/b", root, (), (), print))
    heading, rules = _project_rules(
        SimpleNamespace(snapshot=snapshot, project=root / "a/b", root=root)
    )
    snapshot.close()
    assert (heading, rules) == (
        "AGENTS.md, CLAUDE.md, .claude/CLAUDE.md",
        "Top.\n\nMiddle.\n\nOwn.",
    )
