"""Hands a request to the API or the page. Gradio's other routes cannot be reached."""

import re

from starlette.types import Receive, Scope, Send

from .api import OPENAPI, api_of
from .gateway import Gateway
from .page.layout import page_of
from .refusal import Refusal

# A list of what is open, so that a route which a later Gradio adds stays closed. Among the
# closed are those that serve files, take uploads and proxy URLs.
PAGE_NEEDS = re.compile(
    r"(GET|HEAD) /(|config|theme\.css|favicon\.ico|manifest\.json|(assets|static)(/\w[\w.-]*)+)"
    r"|POST /gradio_api/run/predict"
)


class Site:
    def __init__(self, gateway: Gateway) -> None:
        self._api, self._page = api_of(gateway), page_of(gateway)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or PAGE_NEEDS.fullmatch(
            f"{scope['method']} {scope['path']}"
        ):
            await self._page(scope, receive, send)
        elif scope["path"].startswith("/api/") or scope["path"] == OPENAPI:
            await self._api(scope, receive, send)
        else:
            refusal = Refusal(404, "no_such_route", f"Not Found. See {OPENAPI}.")
            await refusal.response()(scope, receive, send)
