"""PostgreSQL with pgvector, and a real embedding model."""

import contextlib
import json
import shutil

import pytest

from devassist.memory.admin import list_memory
from devassist.memory.identity import shared_name
from devassist.memory.stores.base import StoreFault
from devassist.memory.stores.embedder import DEFAULT_MODEL, load_embedder
from devassist.memory.stores.postgres import PostgresMemoryStore
from devassist.session.status import UNTIED
from devassist.settings.sources import load_settings
from devassist.util.errors import UsageError
from support.machine import need
from support.projects import BUGGY, FIXED, commit_all, git, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP

# What was remembered, and a later request that shares no word with it.
REWORDED = {
    "The invoice total is off by a cent": "billing amount has a rounding problem",
    "Users cannot log in after changing their password": "authentication rejects new credentials",
    "The app crashes when uploading a large photo": "sending big images kills the program",
    "Timestamps are shown in the wrong time zone": "clock displays UTC instead of local hours",
}
AS_A_RUN_LEAVES_IT = {
    "failures": ("test_app.py::test_case",),
    "summary": f"Changed `-` to `+` in app.py:2 (main).\n\n{UNTIED}",
    "changed": ("app.py",),
}


@pytest.fixture
def embedder():
    try:
        return load_embedder(DEFAULT_MODEL)
    except StoreFault as fault:
        return need(None, f"the embedding model ({fault})")


def test_it_recalls_by_meaning_where_words_differ(server, embedder, episode):
    url = server.new_database()
    with (
        contextlib.closing(PostgresMemoryStore(url, "shop", lambda: embedder)) as store,
        contextlib.closing(PostgresMemoryStore(url, "shop", lambda: None)) as by_words,
    ):
        for number, request in enumerate(REWORDED):
            by_words.save(episode(f"r{number}", request=request, **AS_A_RUN_LEAVES_IT))
        server.run(url, "UPDATE devassist.episodes SET embedder = 'another', meaning = '[1,2]'")
        for request, reworded in REWORDED.items():
            assert by_words.search(reworded, 5) == []
            assert [found.request for found in store.search(reworded, 5)] == [request]
        assert store.search("add a dark theme to the documentation", 5) == []


def test_a_model_may_be_a_folder_and_a_bad_one_leaves_words(
    server, embedder, episode, configure, project, tmp_path
):
    from huggingface_hub import try_to_load_from_cache

    url, folder, warnings = server.new_database(), tmp_path / "model", []
    with contextlib.closing(PostgresMemoryStore(url, "shop", lambda: None)) as store:
        store.save(episode("r1", request="The invoice total is off by a cent"))
    configure(url=url, project="shop", embedding_model=folder)
    assert list_memory(str(project), "invoice", warnings.append)["episodes"]
    assert "words alone" in warnings.pop()
    folder.mkdir()
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / name.removeprefix("onnx/")).symlink_to(
            try_to_load_from_cache(DEFAULT_MODEL, name)
        )
    assert list_memory(str(project), "billing amount rounding", warnings.append)["episodes"]
    assert warnings == []


def test_a_colleagues_fix_is_reused_until_it_is_undone(
    server, configure, project, fix, cli, tmp_path, monkeypatch
):
    configure(url=server.new_database(), embedding_model="none")
    theirs = shutil.copytree(commit_all(project), tmp_path / "elsewhere")
    git(project, "remote", "add", "origin", "https://ann:hunter2@git.example.invalid/acme/shop.git")
    git(theirs, "remote", "add", "origin", "git@git.example.invalid:acme/shop")
    first = fix(project, [FIX, FINISH])
    with monkeypatch.context() as colleague:
        colleague.setenv("DEVASSIST_HOME", str(tmp_path / "their-home"))
        second = fix(theirs, GIVE_UP)
        assert (second.status, second.warnings, fix.model.requests) == ("fixed", [], [])
        assert (theirs / "stats.py").read_text() == FIXED
        assert cli("undo", second.run).returncode == 0
    listing = json.loads(cli("memory", project, "--json").stdout)
    assert listing["project"] == "git.example.invalid/acme/shop"
    assert {e["id"]: e["undone"] for e in listing["episodes"]} == {
        first.run: False,
        second.run: True,
    }
    assert fix(lay_out(project, {"stats.py": BUGGY}), GIVE_UP).status == "not_fixed"


def test_a_server_that_is_down_costs_one_warning(configure, project, fix, tmp_path):
    configure(url=f"postgresql://ann:hunter2hunter2@/team?host={tmp_path}", project="shop")
    result = fix(project, [FIX, FINISH])
    (warning,) = result.warnings
    assert result.status == "fixed" and "without memory: PostgreSQL" in warning
    assert "hunter2" not in f"{warning}{tree(tmp_path / 'home')}"


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "postgresql://a:hunter2%zz@/x",
        "postgresql://a:b@hunter2@/x",
        "postgresql://a:b/hunter2@/x",
    ],
)
def test_a_malformed_address_is_not_quoted(url):
    with pytest.raises(StoreFault, match=r"memory\.postgres\.url") as fault:
        PostgresMemoryStore(url, "shop", lambda: None)
    assert "hunter2" not in str(fault.value)


@pytest.mark.parametrize(
    "table",
    [
        {"redis": {}},
        {"postgres": {}},
        {"postgres": {"url": 5}},
        {"postgres": {"url": "x", "uri": "x"}},
    ],
)
def test_bad_settings_are_usage_errors(project, table):
    with pytest.raises(UsageError, match="memory"):
        load_settings({"memory": table}, project, project, print)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("ssh://git@Git.example.invalid:2222/Acme/shop.git/", "git.example.invalid/acme/shop/api"),
        ("https://ann:p@s/s@git.example.invalid/shop?token=t", "git.example.invalid/shop/api"),
        ("/srv/git/shop.git", None),
        ("file:///srv/git/shop.git", None),
    ],
)
def test_a_worktree_is_named_after_its_origin(project, tmp_path, url, name):
    git(commit_all(project), "remote", "add", "fork", "git@git.example.invalid:bob/shop")
    git(project, "remote", "add", "origin", url)
    git(project, "worktree", "add", "-q", tmp_path / "tree")
    assert shared_name(tmp_path / "tree" / "api", tmp_path / "tree") == name
