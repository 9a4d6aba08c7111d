import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from support.machine import need_program
from support.projects import BUGGY, FIXED
from support.scripted import FINISH, FIX, call

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
CHROMIUM_FLAGS += ["--disable-background-networking", "--disable-component-update"]
HOSTILE = (
    '"><img src=x class=injected onerror="document.title=1"><script>document.title=1</script>'
    " ![a](/x.png) **b** ${7*7} {{7}} \u202e"
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=need_program("chromium"), args=CHROMIUM_FLAGS
        )


@pytest.fixture
def tab(chromium):
    with chromium.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def page(tab, server):
    """Whatever the test does, nothing may fail in the page, or be asked of another host."""
    asked, faults = [], []
    tab.on("request", lambda request: asked.append(request.url))
    tab.on("pageerror", lambda error: faults.append(error))
    # A request that the policy blocks is an error here.
    tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
    yield tab
    assert asked and [url for url in asked if not url.startswith(f"{server.url}/")] == []
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, project):
    expect(page.get_by_label("Project")).not_to_have_value("")
    page.get_by_label("Project").click()
    page.get_by_role("option", name=project, exact=True).click()


def test_a_bug_is_described_watched_applied_and_undone(server, shop, page):
    server.play(pause := server.pause(then=FIX), FINISH)
    page.goto(server.link)
    assert "token" not in page.url
    pick(page, shop.name)
    page.get_by_label("Describe the bug").fill("The mean is too low")
    press(page, "Start")
    run = page.locator("#run")
    expect(run.locator("[aria-current=step]")).to_have_text("plan")

    page.reload()
    expect(run).to_contain_text("Waiting for the model")
    expect(page.get_by_label("Project")).to_have_value(shop.name)
    pause.go.set()
    expect(run.locator("tr.added")).to_contain_text("return sum(values) / len(values)")
    expect(run).to_contain_text("Proven by your tests.")
    assert "The mean is too low" in server.model.briefing
    assert (shop / "stats.py").read_text() == BUGGY

    with page.expect_download() as download:
        run.get_by_role("link", name="Download").click()
    assert download.value.path().read_text().startswith("diff --git a/stats.py")
    run.get_by_role("button", name="Apply").dblclick(delay=300)
    expect(page.locator("#past [aria-current]")).to_contain_text("patch applied")
    assert (shop / "stats.py").read_text() == FIXED
    press(page, "Undo")
    expect(run).to_contain_text("Undone")
    assert (shop / "stats.py").read_text() == BUGGY


def test_a_task_shows_its_to_dos_and_is_cancelled(server, shop, page):
    plan = call("create_todos", descriptions=["Read it", HOSTILE])
    done = server.pause(then=[call("mark_complete", index=1, completion_notes="Read."), FIX])
    server.play(plan, done, server.pause())
    page.goto(server.link)
    pick(page, shop.name)
    page.get_by_label("Do a task").check()
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("needs a task")
    page.get_by_label("The task").fill("Tidy up")
    press(page, "Start")
    expect(page.locator(".todos .open")).to_have_count(2)
    expect(page.locator("#refusal")).to_be_hidden()
    done.go.set()
    expect(page.locator(".todos .done")).to_have_text("Read it")
    expect(page.locator(".steps")).to_contain_text("2 passed, 0 failed")

    press(page, "Cancel")
    expect(page.locator("#run h2")).to_have_text("Interrupted")
    expect(page.locator(".decision")).to_contain_text("Not proven.")
    press(page, "Discard")
    expect(page.locator(".decision")).to_contain_text("Discarded.")
    assert (shop / "stats.py").read_text() == BUGGY
    assert page.locator(".injected").count() == 0


def test_past_runs_open_and_their_text_stays_text(server, shop, page, recorded):
    odd = server.add_project("<img src=x class=injected>")
    tool = {"type": "tool_call", "name": HOSTILE, "result": HOSTILE, "is_error": True}
    events = [{"type": "warning", "message": HOSTILE}, tool]
    old = recorded(odd, "unverified", HOSTILE, HOSTILE, events, summary=f"{HOSTILE} `{'w' * 300}`")
    latest = [recorded(shop, request=f"Number {number}") for number in range(12)][-1]
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.link}&run={latest.id}")
    run = page.locator("#run")
    expect(run).to_contain_text("Number 11")
    press(page, "Show older")
    page.locator(f"#past [data-run='{old.id}']").click()
    expect(run.locator(".decision")).to_contain_text("Not proven.")
    assert run.inner_text().count(HOSTILE.replace("\u202e", "\\u202e")) == 4
    pick(page, odd.name)
    assert page.locator(".injected, #columns img").count() == 0 and page.title() == "DevAssist"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert run.locator("article").evaluate("it => it.scrollWidth") <= 360

    (odd / "stats.py").write_text("mine")
    press(page, "Apply unproven patch")
    expect(run.get_by_role("alert")).to_contain_text("stats.py changed after the run began")
    assert (odd / "stats.py").read_text() == "mine"
    page.go_back()
    expect(run).to_contain_text("Number 11")


def test_the_page_recovers_from_a_lost_connection(server, shop, tab, recorded):
    tab.goto(server.link)
    expect(tab.locator("#run")).to_contain_text("Pick a project")
    tab.context.set_offline(True)
    expect(tab.get_by_text("Connection to the server was lost")).to_be_visible()
    recorded(shop, request="Made meanwhile")
    tab.context.set_offline(False)
    expect(tab.locator("#past")).to_contain_text("Made meanwhile")


@pytest.fixture
def neighbour(server):
    """Another program's page, on another port of the same host."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{server.link}">Open</a>'.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{other.server_port}/"
        other.shutdown()


def test_another_page_can_link_to_ours_but_not_use_its_cookie(
    server, shop, tab, recorded, neighbour
):
    tab.goto(neighbour)
    tab.get_by_role("link").click()
    expect(tab).to_have_url(f"{server.url}/")
    expect(tab.locator("#run")).to_contain_text("Pick a project")

    tab.goto(neighbour)
    apply = f"{server.url}/api/v1/runs/{recorded(shop).id}/apply"
    tab.set_content(f'<form method="post" action="{apply}"><button>Go</button></form>')
    press(tab, "Go")
    expect(tab.locator("body")).to_have_text(re.compile("Another site sent this request"))
    assert (shop / "stats.py").read_text() == BUGGY
