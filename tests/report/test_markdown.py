import re

import pytest
from markdown_it import MarkdownIt

GITHUB_LIMIT = 65_536


def outside_code(markdown):
    """Each piece that is not code, as a Markdown parser sees it."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    pieces = [piece for token in tokens for piece in token.children or [token]]
    return [(p.type, p.content) for p in pieces if p.type not in ("fence", "code_inline")]


def test_no_text_of_the_run_leaves_its_code_block(full_journal, hostile, record, reports):
    markdown, _ = reports(record(full_journal(hostile)))
    plain, _ = reports(record(full_journal("line\n" * hostile.count("\n") + "line")))
    assert "@octocat" in markdown and "<img src=x id=injected>" in markdown
    assert outside_code(markdown) == outside_code(plain)
    assert "`" * 80 not in markdown


def test_control_characters_are_spelt_out(full_journal, hostile, record, cli):
    printed = cli("report", record(full_journal(hostile)), text=False).stdout.decode()
    assert r"\x1b[2J\x07\u202e\ud800" in printed
    assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", printed)


@pytest.mark.parametrize("piece", ["x", "\x00", "a line\n", "`" * 32 + " "], ids=ascii)
@pytest.mark.slow
def test_the_longest_run_fits_in_a_comment(piece, full_journal, record, reports):
    events = full_journal(piece * (2000 // len(piece)), times=60)
    events[-1]["result"]["summary"] *= 500
    markdown, page = reports(record(events))
    assert len(markdown) < GITHUB_LIMIT and len(page) < 5_000_000
    assert "characters fit here" in markdown and "and 50 more" in markdown
    titles = [content for _, content in outside_code(markdown)]
    assert {"Summary", "Patch", "Tests", "Verifiers"} <= {*titles}
