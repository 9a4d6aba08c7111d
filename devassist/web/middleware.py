"""What every request passes first, whether it is for the API or for Gradio."""

import re
from importlib import resources

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..jobs.errors import Refusal
from .auth import Access
from .errors import STATUSES, response_for

MAX_BODY_BYTES = 2**20
# Gradio's own scripts are inline, and compile its templates.
POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval';"
    " style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none';"
    " base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
# Gradio's code and our icon. A browser fetches them with no header of ours, and they tell nothing.
PUBLIC_FILES = re.compile(r"/(theme\.css|favicon\.ico|manifest\.json|pwa_icon|(assets|static)/.*)")
NO_TOKEN = (
    "Open the link that `devassist serve` printed, or send the header Authorization: Bearer TOKEN."
)


class AuthMiddleware:
    """Checks each request's host, token, origin and size, and adds the security headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._door = (resources.files(__package__) / "door.html").read_text("utf-8")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":  # Nothing here needs a websocket.
            return await send({"type": "websocket.close", "code": 1008})
        request, answer = Request(scope, receive), self._app
        is_a_person = "text/html" in request.headers.get("accept", "")
        is_for_the_page = request.method == "GET" and scope["path"] == "/"
        try:
            self._check_host(request)
            if is_for_the_page and "token" in request.query_params:
                answer = self._door_with(self._key_for(request.query_params["token"]))
            elif is_for_the_page and is_a_person and "authorization" not in request.headers:
                answer = self._door_with("")
            else:
                self._check_sender(request)
                receive = replaying(await _bounded_body(request), receive)
        except Refusal as refusal:
            in_words = PlainTextResponse(refusal.detail, STATUSES[refusal.reason])
            answer = in_words if is_a_person else response_for(refusal)
        except ClientDisconnect:
            return None
        return await answer(scope, receive, _with_headers(send, scope["path"]))

    def _check_host(self, request: Request) -> None:
        """Refuse a request for a name that is not ours.

        A hostile site can point its own name at this machine, but cannot hide that name.
        """
        if not self._access.knows_host(request.headers.get("host", "")):
            detail = "This server does not answer to that name; start it with --allow-host NAME."
            raise Refusal("unknown_host", detail)

    def _key_for(self, token: str) -> str:
        if not self._access.opens_page(token):
            raise Refusal("bad_token", f"This link is wrong or out of date. {NO_TOKEN}")
        return self._access.page_key

    def _door_with(self, key: str) -> Response:
        """A script that loads the page with this key, or with the one that the browser has stored."""
        return HTMLResponse(self._door.replace("$KEY", key))

    def _check_sender(self, request: Request) -> None:
        """Refuse a request without the token, or the page's key sent from our own page."""
        if request.method in ("GET", "HEAD") and PUBLIC_FILES.fullmatch(request.scope["path"]):
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if self._access.is_token(token):
            return
        if not self._access.is_page_key(token):
            raise Refusal("bad_token", NO_TOKEN)
        if not _is_from_our_page(request):
            detail = "Another site sent this request. To open the page, type its address."
            raise Refusal("cross_origin", detail)


def _is_from_our_page(request: Request) -> bool:
    """Whether the request has our origin. To a browser, another port is the same site."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site not in (None, "same-origin", "none"):
        return False
    if origin is not None:
        return origin.partition("://")[2].lower() == request.headers["host"].lower()
    return request.method in ("GET", "HEAD")


async def _bounded_body(request: Request) -> bytes:
    """Read the request's body, and refuse one that is too large.

    It is read whole before any route runs, so that one which ignores its body is refused too.
    """
    too_large = Refusal("too_large", f"A request may hold {MAX_BODY_BYTES:,} bytes at most.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def replaying(body: bytes, receive: Receive) -> Receive:
    """An ASGI `receive` that gives again a body which has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _with_headers(send: Send, path: str) -> Send:
    async def send_guarded(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(HEADERS)
            if not path.startswith("/assets/"):  # All else may quote the user's code.
                headers["Cache-Control"] = "no-store"
        await send(message)

    return send_guarded
