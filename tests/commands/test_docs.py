import re
from pathlib import Path

import pytest

from devassist.settings.sources import load_settings

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        titles = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_guards_example_runs():
    (example,) = blocks("docs/guards.md", "python")
    names = {}
    exec(example, names)
    assert names["budget"].cost_usd == 0.00153


def test_the_guards_settings_load(project, tmp_path, monkeypatch):
    (tmp_path / "policy.toml").write_text("".join(blocks("docs/guards.md", "toml")))
    monkeypatch.setenv("DEVASSIST_POLICY", str(tmp_path / "policy.toml"))
    settings = load_settings({}, project, project, print)
    assert settings.prices["chat:small"]["output"] == 0.8
    assert settings.breakers["run_command"]["retries"] == 0
