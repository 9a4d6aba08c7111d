"""Reading the usage out of a reply, whole or streamed."""

import json
import re
from collections.abc import Callable, Iterator

from ....messages import TokenUsage
from ..bodies import Api, Json, listed, table

EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
MATTERS = re.compile(rb'"usage"\s*:\s*\{|\[DONE\]|message_stop|response\.(?:compl|incompl|failed)')
STOPPED_AT_LIMIT = re.compile(
    rb'"(?:finish_|stop_)?reason"\s*:\s*"(?:length|max_(?:output_)?tokens)"'
)
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


def parsed(data: bytes) -> Json:
    """The JSON object in the bytes, or an empty one."""
    try:
        return table(json.loads(data))
    except ValueError:
        return {}


def usage_in(api: Api, reply: Json) -> TokenUsage | None:
    """A reply's usage, or None unless it is all there: missing usage must not be booked as nothing."""
    usage = table(reply.get("usage"))
    is_chat = api in ("chat", "embeddings")
    given, made = (
        ("prompt_tokens", "completion_tokens") if is_chat else ("input_tokens", "output_tokens")
    )
    if api == "embeddings":
        usage = usage | {made: 0}
    if not all(isinstance(usage.get(name), int) and usage[name] >= 0 for name in (given, made)):
        return None
    if api == "messages":
        # The top level leaves out some of the steps, such as compaction.
        steps = [table(step) for step in listed(usage.get("iterations"))]
        plain, output, read, written = (
            max(_count(usage, name), sum(_count(step, name) for step in steps))
            for name in (given, made, "cache_read_input_tokens", "cache_creation_input_tokens")
        )
        total = plain + read + written
    else:
        details = table(usage.get(f"{given}_details"))
        read, written = _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
        total, output = usage[given], usage[made]
    if not total:  # Some compatible servers fill in zeros.
        return None
    return TokenUsage(
        input_tokens=total, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
    )


def _count(usage: Json, name: str) -> int:
    value = usage.get(name)
    return max(0, value) if isinstance(value, int) else 0


class EventTap:
    """Passes server-sent events on. `finish` gets the reply before the caller sees its end."""

    def __init__(self, finish: Callable[[Json], None], hides_usage: bool) -> None:
        self._finish, self._hides_usage = finish, hides_usage
        self._rest = b""
        self._reply: Json = {"usage": {}}

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Take the next bytes, and yield the events that they complete."""
        data, start = self._rest + chunk, 0
        for end in EVENT_END.finditer(data, max(0, len(self._rest) - 3)):
            event, start = data[start : end.end()], end.end()
            if self._is_shown(event):
                yield event
        self._rest = data[start:]

    def flush(self) -> Iterator[bytes]:
        """Yield a last event that had no blank line after it."""
        if self._rest and self._is_shown(self._rest):
            yield self._rest

    def _is_shown(self, raw: bytes) -> bool:
        if not MATTERS.search(raw):
            return True
        data = b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:"))
        event = parsed(data)
        reply = table(event.get("response") or event.get("message")) or event
        self._reply["id"] = reply.get("id") or self._reply.get("id")
        self._reply["usage"] |= {
            k: v for k, v in table(reply.get("usage")).items() if v is not None
        }
        if event.get("type") in LAST_EVENTS or data.strip() == b"[DONE]":
            self._finish(self._reply)
        return not (self._hides_usage and event.get("usage") and not event.get("choices"))
