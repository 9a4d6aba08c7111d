import asyncio
import json
import re
from urllib.parse import quote

import pytest

from devassist.web.auth import Access
from devassist.web.middleware import MAX_BODY_BYTES, AuthMiddleware
from support.projects import BUGGY


@pytest.fixture
def browser(server):
    """A client with the page's key and no token."""
    with server.client() as client:
        key = re.search(r'\("([\w-]{32})"\)', client.get(server.link).text)[1]
        client.headers["Authorization"] = f"Bearer {key}"
        yield client


@pytest.fixture
def whole(server):
    with server.client(Authorization=f"Bearer {server.token}") as client:
        yield client


def test_nothing_answers_without_the_token(server):
    paths = ["/", "/config", "/openapi.json", "/api/v1/runs", "/gradio_api/run/predict"]
    wrong = [{}, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {server.token}x"}]
    wrong += [{"Authorization": b"Bearer \xff"}]
    with server.client() as client:
        for headers in wrong:
            answers = [
                client.request(m, p, headers=headers) for p in paths for m in ("GET", "POST")
            ]
            assert {answer.status_code for answer in answers} == {401}
        assert answers[0].headers["www-authenticate"] == "Bearer"
        assert client.get("/?token=wrong").status_code == 401
        assert client.get(f"/api/v1/runs?token={server.token}").status_code == 401
        door = client.get("/", headers={"Accept": "text/html"}).text
        assert "Open the link" in door and '})("");' in door


def test_the_link_gives_a_key_and_no_cookie(server, browser):
    assert browser.get("/config").status_code == 200
    key = browser.headers["Authorization"].removeprefix("Bearer ")
    assert key not in server.printed + server.token and server.token not in server.printed
    assert key in browser.get(f"/?token={server.token}").text
    assert not browser.cookies


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(name, 200) for name in ("localhost:1", "[::1]:80", "127.0.0.1", "DEVBOX.test:443")],
        *[(name, 400) for name in ("other.test", "localhost.other.test", "localhost:1@other.test")],
        *[(name, 400) for name in ("0.0.0.0", "")],
    ],
)
def test_the_host_is_checked(server, whole, host, status):
    for path in ("/api/v1/projects", "/"):
        assert whole.get(path, headers={"Host": host}).status_code == status
    assert (whole.get(server.link, headers={"Host": host}).status_code == 400) == (status == 400)


def test_the_key_serves_only_our_own_page(server, browser, shop, recorded):
    apply = f"/api/v1/runs/{recorded(shop).id}/apply"
    for headers in (
        {},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": server.url, "Sec-Fetch-Site": "same-site"},
    ):
        assert browser.post(apply, headers=headers).json()["reason"] == "cross_origin"
    for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}):
        assert browser.get("/config", headers=headers).status_code == 403
    assert (shop / "stats.py").read_text() == BUGGY
    assert browser.post(apply, headers={"Origin": server.url}).status_code == 200


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_any_route_runs(whole, shop, recorded, chunked):
    def post(path, size):
        return whole.post(path, content=iter([b" " * size]) if chunked else b" " * size)

    apply = f"/api/v1/runs/{recorded(shop).id}/apply"
    for path in (apply, "/api/v1/runs", "/gradio_api/run/predict"):
        answer = post(path, MAX_BODY_BYTES + 1)
        assert (answer.status_code, answer.json()["reason"]) == (413, "too_large")
    assert (shop / "stats.py").read_text() == BUGGY
    assert post(apply, MAX_BODY_BYTES).status_code == 200


def test_gradio_s_other_routes_are_closed(server, whole, shop):
    file, url = shop / "stats.py", quote(server.model.url, safe="")
    paths = [f"/gradio_api/file={file}", f"/gradio_api/file={url}", f"/gradio_api/proxy={url}"]
    paths += [f"/static/{'%2e%2e/' * 12}{file}", f"/assets/{file}", "/gradio_api/info", "/docs"]
    paths += ["/monitoring", "/gradio_api/deep_link?session_hash=x", "/gradio_api/vibe-code"]
    paths += [f"/assets/{'a' * 400}", f"/static/{'é' * 150}", f"/assets{'/abcdefgh' * 600}"]
    answers = [whole.get(path) for path in paths]
    answers.append(whole.post("/gradio_api/upload", files={"files": ("a.txt", b"text")}))
    answers.append(whole.post("/gradio_api/queue/join", json={"data": [], "session_hash": "x"}))
    assert {(a.status_code, a.json()["reason"]) for a in answers} == {(404, "no_such_route")}


def test_gradio_fetches_no_input_and_reports_to_nobody(server, whole):
    config = whole.get("/config").json()
    assert config["analytics_enabled"] is False
    assert not config["connect_heartbeat"]
    as_a_file = {"path": server.model.url, "meta": {"_type": "gradio.FileData"}}
    call = {"fn_index": 0, "data": [as_a_file], "event_data": as_a_file}
    server.play()
    assert "Pick a project" in whole.post("/gradio_api/run/predict", json=call).text
    assert not server.model.requests
    assert re.search(r'"deep_link_state": *"none"', whole.get("/?deep_link=absent").text)


def test_a_wrong_call_never_reaches_gradio(whole):
    calls = [{"fn_index": index, "data": [{}]} for index in (None, -1, 1, 999, "a")]
    calls += [{"fn_index": 0, "data": data} for data in ([], [7], [{}, {}], [{"pages": 0}])]
    bodies = [*map(json.dumps, calls), "[" * 100_000, b"\xff"]
    answers = [whole.post("/gradio_api/run/predict", content=body) for body in bodies]
    assert {(a.status_code, a.json()["reason"]) for a in answers} == {(422, "invalid_request")}


def test_the_manifest_s_icon_is_served(whole):
    [icon] = whole.get("/manifest.json").json()["icons"]
    assert whole.get(icon["src"]).text.startswith("<svg")


def test_no_answer_may_be_framed_or_load_from_elsewhere(server, whole):
    with server.client() as stranger:
        answers = [whole.get("/"), whole.get("/api/v1/runs"), stranger.get("/")]
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy and "default-src 'self'" in policy
        assert answer.headers["x-frame-options"] == "DENY"
        assert answer.headers["cache-control"] == "no-store"


def test_a_websocket_never_reaches_the_app():
    sent = []

    async def send(message):
        sent.append(message["type"])

    asyncio.run(AuthMiddleware(None, Access(None, []))({"type": "websocket"}, None, send))
    assert sent == ["websocket.close"]
