"""Which files the first message takes the project's rules from."""

from types import SimpleNamespace

from devassist.agent.briefing import _project_rules
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from support.projects import lay_out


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
