"""Routing a request to the API or the page. Gradio's other routes cannot be reached."""

import re

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from ..jobs.errors import Refusal
from ..jobs.service import JobService
from .api import OPENAPI, api_of
from .errors import response_for
from .middleware import replaying
from .page.calls import checked
from .page.layout import page_of

# A list of what is open, so that a route which a later Gradio adds stays closed. Among the
# closed are those that serve files, take uploads and proxy URLs.
PAGE_FILES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|pwa_icon)"
    r"|/(assets|static)(/\w[\w.-]{0,200}){1,8}"  # Gradio fails on a name too long for a file.
    r"|/gradio_api/app_id",  # By which a page that lost its connection finds us again.
    re.ASCII,
)
PAGE_CALLS = "/gradio_api/run/predict"


class App:
    """The ASGI app that joins the API and the page."""

    def __init__(self, service: JobService) -> None:
        self._api, self._page = api_of(service), page_of(service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._page(scope, receive, send)
        method, path = scope["method"], scope["path"]
        if path.startswith("/api/") or path == OPENAPI:
            return await self._api(scope, receive, send)
        try:
            if (method, path) == ("POST", PAGE_CALLS):
                receive = replaying(checked(await Request(scope, receive).body()), receive)
            elif method not in ("GET", "HEAD") or not PAGE_FILES.fullmatch(path):
                raise Refusal("no_such_route", f"Not Found. See {OPENAPI}.")
        except Refusal as refusal:
            return await response_for(refusal)(scope, receive, send)
        # Only the browser reads the query. Given `deep_link`, Gradio would load a page from /tmp.
        return await self._page({**scope, "query_string": b""}, receive, send)
