"""Why a request was not carried out. The page shows its `detail`."""

import json

from starlette.responses import Response


class Refusal(Exception):
    def __init__(self, status: int, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.reason, self.detail = status, reason, detail

    def response(self) -> Response:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}.get(self.status)
        body = json.dumps({"reason": self.reason, "detail": self.detail})
        return Response(body, self.status, headers, "application/json")
