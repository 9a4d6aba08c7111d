import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from support.machine import need_program
from support.projects import BUGGY, FIXED
from support.scripted import FINISH, FIX, call, write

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
    tab.on("console", lambda line: is_a_fault(line) and faults.append(line.text))
    yield tab
    assert asked and [url for url in asked if not url.startswith(f"{server.url}/")] == []
    assert faults == []


def is_a_fault(line):
    is_a_refusal = "status of 4" in line.text and "/api/v1/runs" in line.location["url"]
    return line.type == "error" and not is_a_refusal


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, project):
    expect(page.get_by_role("combobox")).not_to_have_value("")
    page.get_by_role("combobox").click()
    page.get_by_role("option", name=project, exact=True).click()


def test_a_bug_is_described_watched_applied_and_undone(server, shop, page):
    server.play(pause := server.pause(then=FIX), FINISH)
    page.goto(server.link)
    pick(page, shop.name)
    assert "token" not in page.url
    page.get_by_label("Describe the bug").fill("The mean is too low")
    press(page, "Start")
    run = page.locator("#run")
    expect(run.locator("[aria-current=step]")).to_have_text("plan")

    page.reload()
    expect(run).to_contain_text("Waiting for the model")
    expect(page.get_by_role("combobox")).to_have_value(shop.name)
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
    run.get_by_role("button", name="Undo").press("Enter")
    expect(run).to_contain_text("Undone")
    expect(run.locator(".decision")).to_be_focused()  # Not Apply, which a second Enter would press.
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
    page.locator(".steps[open] summary").click()
    done.go.set()
    expect(page.locator(".todos .done")).to_have_text("Read it")
    expect(page.locator(".steps")).to_contain_text("2 passed, 0 failed")
    expect(page.locator(".steps ol")).to_be_hidden()

    press(page, "Cancel")
    expect(page.locator(".verdict h2")).to_have_text("Interrupted")
    expect(page.locator(".decision")).to_contain_text("Not proven.")
    press(page, "Discard")
    expect(page.locator(".decision")).to_contain_text("Discarded.")
    assert (shop / "stats.py").read_text() == BUGGY
    assert page.locator(".injected").count() == 0
    run = page.locator("#run")
    expect(run).to_contain_text(f"devassist resume {page.url.rpartition('=')[2]}")
    expect(run).to_contain_text("The project is unchanged.")
    press(page, "Apply unproven patch")
    expect(run).to_contain_text("Applied to your files.")
    expect(run).not_to_contain_text(re.compile("unchanged|devassist resume"))


def test_the_form_starts_what_it_shows_and_outlasts_a_reload(server, shop, page):
    longer, unlisted = server.add_project(f"a {shop.name}"), shop / "docs"
    unlisted.mkdir()
    page.goto(server.link)
    project, test = page.get_by_role("combobox"), page.get_by_label("Test command")
    expect(project).not_to_have_value("")
    for keys, chosen in ((["Enter"], shop), (["ArrowDown", "ArrowUp", "Enter"], longer)):
        test.fill("make check")
        project.fill(shop.name[:-1])
        project.press(shop.name[-1])
        expect(page.get_by_role("option")).to_have_count(2)
        for key in keys:
            project.press(key)
        expect(test).to_have_value("")
        expect(project).to_have_value(chosen.name)
    project.fill("")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("Pick a project")

    project.fill(f"{shop.name}/docs")
    project.press("Enter")
    page.get_by_label("Ask", exact=True).check()
    page.get_by_label("Your question").fill("Why?")
    test.fill("make check")
    with page.expect_response("**/projects"):
        page.reload()
    expect(page.get_by_label("Your question")).to_have_value("Why?")
    project.click()
    expect(page.get_by_role("option", name=shop.name, exact=True)).to_be_attached()
    project.blur()
    expect(project).to_have_value(f"{shop.name}/docs")
    expect(test).to_have_value("make check")

    page.get_by_label("Your question").fill("é " * 400_000)
    with page.expect_request("**/runs") as sent:
        press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("1,048,576 bytes at most")
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_enabled()
    wish = {"project": f"{shop.name}/docs", "command": "ask", "test": "make check"}
    assert wish.items() < sent.value.post_data_json.items()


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
    expect(run.locator(".decision")).to_contain_text("stats.py changed after the run began")
    expect(run.get_by_role("button", name="Apply")).to_have_count(0)
    page.go_back()
    expect(run).to_contain_text("Number 11")
    expect(run.get_by_role("alert")).to_have_count(0)

    tiny = "".join(f"diff --git a/{n} b/{n}\n@@ -1 +1 @@\n+tiny\n" for n in range(9))
    large = "diff --git a/large b/large\n@@ -1 +1 @@\n" + "+large\n" * 5000
    killed, long = recorded(shop, None, None), recorded(shop, patch=large + tiny)
    page.locator(f"#past [data-run='{killed.id}']").click()
    expect(run).to_contain_text(f"devassist resume {killed.id}")
    page.locator(f"#past [data-run='{long.id}']").click()
    expect(run.locator("tr.added")).to_have_count(4000 - 10)
    expect(run.locator(".decision")).to_contain_text("Not all of it is shown")
    run.locator("tr.added").nth(100).scroll_into_view_if_needed()
    expect(run.locator(".decision")).to_be_in_viewport(ratio=1)


def test_the_page_follows_the_files(server, shop, page, recorded):
    record = recorded(shop)
    page.goto(f"{server.link}&run={record.id}")
    decision, apply = page.locator(".decision"), f"**/runs/{record.id}/apply"
    page.route(apply, lambda route: route.fulfill(status=409, json={"detail": "Refused."}), times=1)
    press(page, "Apply")
    expect(decision).to_contain_text("Refused.")
    assert server.shell("apply", record.id).returncode == 0
    expect(decision).to_contain_text("Applied to your files.")
    expect(decision).not_to_contain_text("Refused.")

    (shop / "stats.py").write_text(BUGGY)
    expect(decision).to_contain_text("no longer hold the patch")
    expect(decision).to_contain_text("Proven by your tests.")
    (shop / "rates.py").write_text("")
    expect(decision).to_contain_text("Not proven: rates.py changed")
    expect(page.locator(".verdict")).to_contain_text("no longer proven")
    expect(decision.get_by_role("button", name="Apply unproven patch")).to_be_visible()


def test_an_answer_is_rendered_whole(server, shop, page, recorded):
    answer = f"## Why\n\n| a |\n|---|\n| b |\n\n{HOSTILE}" + "\n\nMore." * 80
    record = recorded(shop, "done", None, reason="answered", summary=answer)
    page.goto(f"{server.link}&run={record.id}")
    shown = page.locator(".answer")
    expect(shown.get_by_role("heading")).to_have_text("Why")
    expect(shown.get_by_role("cell", name="b")).to_be_visible()
    expect(shown).to_contain_text("<script>document.title=1</script> ![a](/x.png) b ${7*7} {{7}}")
    assert shown.locator("img, a, script").count() == 0
    assert shown.evaluate("it => it.scrollHeight == it.clientHeight")


def test_the_page_recovers_from_a_lost_connection_and_a_new_token(server, shop, tab, recorded):
    tab.goto(server.link)
    expect(tab.locator("#run")).to_contain_text("Pick a project")
    tab.context.set_offline(True)
    expect(tab.get_by_text("Connection to the server was lost")).to_be_visible()
    recorded(shop, request="Made meanwhile")
    tab.get_by_label("Describe the bug").fill("Typed meanwhile")

    tab.evaluate("localStorage.setItem('key', 'that of an earlier server')")
    tab.context.set_offline(False)
    expect(tab.get_by_role("alert").filter(has_text="Open the new link")).to_be_visible()
    expect(tab.get_by_text("Attempting reconnection")).to_be_hidden()
    other = tab.context.new_page()
    other.goto(server.link)
    expect(other.locator("#run")).to_contain_text("Pick a project")
    other.close()
    expect(tab.locator("#past")).to_contain_text("Made meanwhile")
    expect(tab.get_by_label("Describe the bug")).to_have_value("Typed meanwhile")
    expect(tab.locator("#locked-out")).to_be_hidden()


@pytest.fixture
def neighbour(server):
    """Another program's page, on another port of the same host. It shows the headers it gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{server.link}">Open</a>{self.headers}'.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{other.server_port}/"
        other.shutdown()


def test_another_page_can_link_to_ours_but_never_gets_its_key(
    server, shop, tab, recorded, neighbour
):
    tab.goto(neighbour)
    tab.get_by_role("link").click()
    expect(tab).to_have_url(f"{server.url}/")
    expect(tab.locator("#run")).to_contain_text("Pick a project")

    tab.goto(neighbour)
    assert not re.search("(?i)cookie|bearer", tab.content())
    assert tab.evaluate("localStorage.length") == 0
    apply = f"{server.url}/api/v1/runs/{recorded(shop).id}/apply"
    tab.set_content(f'<form method="post" action="{apply}"><button>Go</button></form>')
    press(tab, "Go")
    expect(tab.locator("body")).to_have_text(re.compile("Open the link"))
    assert (shop / "stats.py").read_text() == BUGGY


def test_a_follow_up_is_sent_watched_and_applied_over_the_first_patch(server, shop, page):
    run_id = server.finish(shop.name, [FIX, FINISH], request="The mean is too low")
    server.play(pause := server.pause(then=[write("stats.py", f"{FIXED}# Tidied.\n"), FINISH]))
    page.goto(f"{server.link}&run={run_id}")
    run, box = page.locator("#run"), page.get_by_label("Follow up")
    box.fill(f"Tidy it. {HOSTILE}")
    press(page, "Apply")
    expect(run).to_contain_text("Applied to your files.")
    expect(box).to_have_value(f"Tidy it. {HOSTILE}")

    (shop / "stats.py").write_text(f"{FIXED}# Mine.\n")
    expect(run).to_contain_text("changed since")
    press(page, "Send")
    expect(run.locator(".follow-up")).to_contain_text("so have you since")
    (shop / "stats.py").write_text(FIXED)
    expect(run).to_contain_text("Applied to your files.")
    box.press("Control+Enter")
    expect(run.locator(".said")).to_contain_text("Tidy it.")
    expect(run).to_contain_text("Waiting for the model")
    expect(box).to_be_hidden()
    refused = server.api.post(f"/runs/{run_id}/messages", json={"message": "And more."})
    assert (refused.status_code, refused.json()["reason"]) == (409, "still_running")

    pause.go.set()
    expect(run.locator("tr.added")).to_contain_text(["len(values)", "# Tidied."])
    expect(run.locator(".decision")).to_contain_text(re.compile("Proven.*earlier patch", re.S))
    expect(box).to_have_value("")
    assert (shop / "stats.py").read_text() == FIXED and not page.locator(".injected").count()
    report = server.shell("report", run_id).stdout
    assert "Tidy it." in report and "holds the patch from before the follow-up" in report
    press(page, "Apply")
    expect(run).to_contain_text("Applied to your files.")
    assert "Tidied" in (shop / "stats.py").read_text()
    press(page, "Undo")
    expect(run).to_contain_text("Undone")
    assert (shop / "stats.py").read_text() == BUGGY
