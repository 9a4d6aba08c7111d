"""From what the user gave to the request that the model and the journal get."""

import os
from collections.abc import Callable

from ..util.errors import UsageError
from .cleanup import clean_up
from .condenser import condense
from .source import MAX_BYTES, TOO_LARGE, name_of, read_request


def prepare_request(
    text: str | None, file: str | os.PathLike[str] | None, warn: Callable[[str], None]
) -> str | None:
    """The request, from its text or its file, cleaned up and condensed. None if there is none."""
    if file is None:
        request = _given(text or "")
    elif text and text.strip():
        raise UsageError("give either a request or --request-file, not both")
    elif not (request := clean_up(read_request(file, warn))):
        raise UsageError(f"{name_of(file)} is empty")
    condensed = condense(request)
    if condensed != request:
        warn(f"The request is condensed from {len(request):,} to {len(condensed):,} characters.")
    return condensed or None


def _given(text: str) -> str:
    if len(text) > MAX_BYTES:
        raise UsageError(f"the request {TOO_LARGE}")
    return clean_up(text)
