"""The page, in Chromium."""

import base64
import re

import pytest

OPEN_EVERYTHING = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture
def page(full_journal, hostile, record, reports):
    reports(record(full_journal(f"{hostile} {'unbroken' * 40}")))
    return "run.html"


def background(browser, selector):
    found = f"document.querySelector({selector!r})"
    colour = browser.evaluate(f"getComputedStyle({found}).backgroundColor")
    return [float(number) for number in re.findall(r"[\d.]+", colour)]


def test_text_stays_text_and_nothing_is_requested(browser, page):
    browser.open(page)
    browser.evaluate(OPEN_EVERYTHING)
    assert browser.evaluate("document.querySelectorAll('script, img, a, [style]').length") == 0
    for section in ("warnings", "patch", "tests", "verifiers", "suspects", "timeline", "turns"):
        shown = browser.evaluate(f"document.getElementById('{section}').innerText")
        assert "<img src=x id=injected>" in shown
    [request] = browser.heard("Network.requestWillBeSent")
    assert request["request"]["url"].endswith(page)
    assert browser.heard("Log.entryAdded") == []


def test_the_policy_would_stop_a_script(browser, page):
    with open(page, "a") as file:
        file.write("<script>document.title = 'ran'</script>")
    browser.open(page)
    assert browser.evaluate("document.title").startswith("Partial")
    assert "Content Security Policy" in browser.heard("Log.entryAdded")[0]["entry"]["text"]


def test_it_follows_the_readers_colour_scheme(browser, page):
    pictures = set()
    for scheme, is_dark in (("light", False), ("dark", True)):
        browser.open(page, scheme=scheme)
        assert (max(background(browser, "body")) < 60) == is_dark
        pictures.add(base64.b64decode(browser.send("Page.captureScreenshot")["data"]))
    assert len(pictures) == 2


def test_a_better_rank_has_a_deeper_shade(browser, page):
    browser.open(page)
    twentieth, first, unranked = (
        background(browser, f"#suspects tr:nth-child({row})")[3] for row in (1, 2, 3)
    )
    assert first > twentieth > unranked == 0


@pytest.mark.parametrize("width", [320, 700, 1100])
def test_nothing_runs_off_the_side(width, browser, page):
    browser.open(page, width=width)
    browser.evaluate(OPEN_EVERYTHING)
    boxes = "[...document.querySelectorAll('html, .card:not(.scrolls)')]"
    assert browser.evaluate(f"{boxes}.filter(box => box.scrollWidth > box.clientWidth).length") == 0


def test_code_in_an_answer_is_set_as_code(browser, full_journal, record, reports):
    events = full_journal("text")
    events[-1]["result"]["summary"] = "Use `<b>`:\n```python\nif a:\n    b\n```\nThat is **all**."
    reports(record(events))
    browser.open("run.html")
    codes = "[...document.querySelectorAll('.prose code')].map(code => code.innerText)"
    assert browser.evaluate(codes) == ["<b>", "if a:\n    b"]
    assert "That is **all**." in browser.evaluate("document.body.innerText")
