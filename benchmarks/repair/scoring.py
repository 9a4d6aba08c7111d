"""Whether a reported fix is correct, and how well the fault was ranked."""

import ast
import re

from syntax import definition, owner, same_tree
from workshop import git

CORRECT = ("exact", "confirmed")


def is_applied(row):
    return row["status"] == "fixed"


def is_offered(row):
    return row["reason"] == "weak_evidence"


def verdict(workshop, bug, result, folder):
    """Judge a patch in a new folder, with the tests that were held back.

    exact: the true fix's syntax tree. confirmed: it passes held-back tests that the bug fails.
    unconfirmed: it passes, but there are no such tests. wrong: it fails a test.
    """
    workshop.lay_out(bug, folder, whole=True)
    git(folder, "apply", text=result["patch"].encode())
    if result["changed"] == [bug["file"]]:
        found, true = (folder / bug["file"]).read_bytes(), workshop.true_source(bug)
        if same_tree(found, true):
            return "exact"
    if not workshop.run(bug.get("check", bug["test"]), folder)[0]:
        return "wrong"
    if bug.get("group") == "real" and result["changed"] == [bug["file"]]:
        # A release holds other changes too, so only the faulty function can be compared.
        ours, theirs = (definition(source, bug["function"]) for source in (found, true))
        if ours and ours == theirs:
            return "exact"
    return "confirmed" if any(map(bug.get, ("check", "hidden", "held_back"))) else "unconfirmed"


def rank(bug, suspects, folder):
    """The faulty function's place among the distinct functions in locate_fault's list."""
    functions, trees = [], {}
    for file, line in re.findall(r"^(\S+\.py):(\d+) in ", suspects, re.MULTILINE):
        if file not in trees:
            trees[file] = ast.parse((folder / file).read_bytes())
        if (function := (file, owner(trees[file], int(line)))) not in functions:
            functions.append(function)
    faulty = (bug["file"], bug["function"])
    return functions.index(faulty) + 1 if faulty in functions else None


def from_journal(bug, events, folder):
    def first(kind, **fields):
        return next((e for e in events if e["type"] == kind and fields.items() <= e.items()), {})

    located = first("tool_call", name="locate_fault")
    seconds, ranked = located.get("seconds"), first("suspects")
    if located and ranked and events.index(ranked) < events.index(first("model_started")):
        # For a model, the ranking is made for its briefing, and its own call finds it ready.
        seconds = ranked["time"] - first("baseline")["time"]
    searches = [event for event in events if event["type"] == "offline_search"]
    return {
        "rank": rank(bug, located.get("result", ""), folder),
        "locate_seconds": seconds,
        "baseline_seconds": first("baseline").get("seconds"),
        "edits": [search.get("edits", []) for search in searches],
        "tried": sum(search["tried"] for search in searches),
        "search_seconds": sum(search["seconds"] for search in searches),
    }
