"""A refusal as an HTTP response."""

import json

from starlette.responses import Response

from ..jobs.errors import Refusal

REASONS = {
    400: ("unknown_host",),
    401: ("bad_token",),
    403: ("cross_origin", "not_allowed", "outside_root"),
    404: ("no_patch", "no_such_project", "no_such_route", "no_such_run"),
    409: ("conflict", "no_result", "not_possible", "still_running", "unproven"),
    413: ("too_large",),
    422: ("invalid_request", "usage_error"),
    429: ("too_many_runs",),
    503: ("cannot_start", "stopping"),
}
STATUSES = {reason: status for status, reasons in REASONS.items() for reason in reasons}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}


def response_for(refusal: Refusal, status: int | None = None) -> Response:
    """The JSON response, by default with the status that goes with the refusal's reason."""
    status = status or STATUSES[refusal.reason]
    body = json.dumps({"reason": refusal.reason, "detail": refusal.detail})
    return Response(body, status, HEADERS.get(status), "application/json")
