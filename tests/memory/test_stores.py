"""What every store must do."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from devassist.memory.entries import Attempt, Fact, FileEdit, Replacement
from devassist.memory.facts import remember
from devassist.memory.stores import tables
from devassist.memory.stores.base import StoreFault

FLAKY = Fact("flaky", ("test_clock.py::test_noon",))


def runs(episodes):
    return [episode.run for episode in episodes]


def test_an_episode_comes_back_whole_and_only_to_its_project(open_store, episode):
    odd = Replacement(("a\r\n",), ("\udcff\0\n",), ("'%s?\n",), ())
    saved = episode(
        "r1",
        request="naïve rounding",
        signature=("k1", "k2"),
        edits=(FileEdit("a.py", "change", (odd,), True),),
        rejected=(Attempt("broke a test", "-a\n+b", ("m",)),),
    )
    with open_store() as store:
        store.save(episode("r1", request="outdated"))
        store.save(saved)
        store.save(episode("r2", signature=("k2",)))
        store.count([FLAKY], 1)
        store.mark_undone(["m"])
    with open_store() as store, open_store("other") as other:
        assert (store.episode("r1"), store.episode("r9")) == (saved, None)
        assert runs(store.episodes()) == runs(store.sharing(["k2", "k9"])) == ["r2", "r1"]
        assert (runs(store.sharing(["k1"])), store.sharing(["k"])) == (["r1"], [])
        assert store.search("outdated", 5) == []
        assert not (other.episodes() or other.sharing(["k1"]) or other.search("rounding", 5))
        assert not (other.facts() or other.undone())


def test_search_ranks_by_words_and_takes_none_as_syntax(open_store, episode):
    with open_store() as store:
        store.save(episode("dates", failures=("test_parse_date: leap years are rejected",)))
        store.save(episode("money", request="parsing prices drops the cents"))
        assert runs(store.search("parseDate", 5)) == ["dates", "money"]
        assert runs(store.search("parsed price", 1)) == ["money"]
        assert store.search("the login page has looked slow for years", 5) == []
        for query in [
            '"leap',
            "leap*",
            "words:leap",
            "NOT leap",
            "(leap & !",
            "leap%'; --\0\udcff",
        ]:
            assert runs(store.search(query, 5)) == ["dates"]
        assert store.search("", 5) == store.search('"* AND', 5) == []


def test_a_run_counts_a_fact_once_however_often_it_is_saved(open_store, episode):
    seen = {"flaky": FLAKY.subject, "failing_files": ("test_a.py",), "changed": ("a.py",)}
    together = Fact("together", ("a.py", "test_a.py"))
    with open_store() as store:
        remember(episode("r1", **seen), store)
        assert store.facts() == {FLAKY: 1}
        remember(episode("r1", applied=True, **seen), store)
        remember(episode("r2", **seen), store)
        assert store.facts() == {FLAKY: 2, together: 1}


def test_forgetting_spares_the_rest_and_the_undone_marks(open_store, episode):
    with open_store() as store, open_store("other") as other:
        for each in (store, other):
            each.save(episode("r1", request="leap years"))
            each.save(episode("r2"))
            each.count([FLAKY], 1)
        store.mark_undone(["m", "m"])
        store.forget(["r1", FLAKY.id])
        assert (runs(store.episodes()), store.facts(), store.search("leap", 5)) == (["r2"], {}, [])
        store.forget(None)
        assert (store.episodes(), store.undone()) == ([], {"m"})
        assert (runs(other.search("leap", 5)), other.facts()) == (["r1"], {FLAKY: 1})


def test_the_oldest_make_room(open_store, episode, monkeypatch):
    monkeypatch.setattr(tables, "MOST_EPISODES", 2)
    monkeypatch.setattr(tables, "MOST_FACTS", 2)
    with open_store() as store:
        for time, name in enumerate("cba"):
            store.save(episode(name, request="leap"))
            store.count([Fact("flaky", (name,))], time)
        assert runs(store.episodes()) == runs(store.search("leap", 5)) == ["a", "b"]
        assert [fact.subject for fact in store.facts()] == [("a",), ("b",)]


def test_writers_that_start_together_on_nothing_lose_nothing(open_store, episode):
    start = threading.Barrier(6)

    def write(number):
        start.wait()
        with open_store() as store:
            remember(episode(f"r{number}", flaky=FLAKY.subject), store)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    with open_store() as store:
        assert (len(store.episodes()), store.facts()) == (6, {FLAKY: 6})


def test_a_damaged_row_is_passed_over_and_a_newer_format_refused(open_store, episode):
    with open_store() as store:
        store.save(episode("sound"))
        store.save(episode("mistyped", edits=(FileEdit(7, "change", ()),)))
        store.save(episode("torn"))
        store._run("UPDATE episodes SET body = '{\"run\":' WHERE id = 'torn'")
        assert runs(store.episodes()) == ["sound"]
        store._run("UPDATE format SET version = 2")
    with pytest.raises(StoreFault, match="newer DevAssist"):
        open_store()
