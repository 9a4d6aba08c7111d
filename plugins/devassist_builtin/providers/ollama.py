"""`ollama:NAME`: Ollama's own API, the only one of its protocols that can set the context length.

The `ollama` package cannot turn truncation off and drops parts of tool schemas, so it is not used.
"""

import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from devassist import (
    ContextOverflow,
    Message,
    ModelConfig,
    ModelRequest,
    Provider,
    ProviderError,
    Reply,
    UsageError,
)

from ._failures import Endpoint, ErrorReply, Unfinished
from ._messages import alternating, as_function, received_call
from ._streamed_model import Events, Json, StreamingModel, checked_url, token_usage

if TYPE_CHECKING:
    import httpx2

PORT = 11434
# What Ollama advises for agents. Its default can be 4096, which the first request may fill alone.
CONTEXT_LENGTH = 64_000


class OllamaModel(StreamingModel):
    """A model behind Ollama's own API."""

    efforts = ("none", "low", "medium", "high", "max")

    def __init__(self, endpoint: Endpoint, context_length: int | None) -> None:
        super().__init__(endpoint)
        self._context_length: int | None = context_length or CONTEXT_LENGTH
        """None leaves it to the server."""
        self._is_length_settled = context_length is not None

    def adapt_to(self, error: ProviderError, sent: ModelRequest) -> bool:
        """At the first overflow, try the server's own length. It may be longer, and is not told."""
        if isinstance(error, ContextOverflow) and not self._is_length_settled:
            if self._context_length:
                self._context_length = None
                return True
            self._context_length, self._is_length_settled = CONTEXT_LENGTH, True
        return super().adapt_to(error, sent)

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        system = {"role": "system", "content": request.system}
        body: Json = {
            "model": self.endpoint.model,
            "messages": [system, *map(_message, alternating(request.messages))],
            "tools": [{"type": "function", "function": as_function(t)} for t in request.tools],
            "options": {"num_predict": request.max_output_tokens},
            "stream": True,
            # Or what does not fit is dropped without a word.
            "truncate": False,
            "shift": False,
        }
        if self._context_length:
            body["options"]["num_ctx"] = self._context_length
        if request.effort:
            body["think"] = False if request.effort == "none" else request.effort
        with http.stream("POST", f"{self.endpoint.root}/api/chat", json=body) as response:
            if response.status_code != 200:
                raise ErrorReply(_json_or_text(response.read()), response)
            # Not `iter_lines`, which also splits at the Unicode line ends inside a string.
            pending = b""
            for piece in response.iter_bytes():
                *lines, pending = (pending + piece).split(b"\n")
                yield from map(json.loads, filter(bytes.strip, lines))
            if pending.strip():
                yield json.loads(pending)

    def read(self, events: Iterator[Json]) -> Reply:
        pieces = []
        for event in events:
            if event.get("error"):
                raise ErrorReply(event)
            pieces.append(event.get("message") or {})
            if event.get("done"):
                self._is_length_settled |= self._context_length is None
                return _reply(pieces, event)
        raise Unfinished

    def is_output(self, event: Json) -> bool:
        return "message" in event


def _json_or_text(body: bytes) -> object:
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace")


def _message(message: Message) -> Json:
    wire: Json = {"role": message.role, "content": message.text, **(message.raw or {})}
    if message.answers:
        wire |= {"tool_call_id": message.answers.id, "tool_name": message.answers.name}
    if message.calls:
        wire["tool_calls"] = [
            {"id": c.id, "function": {"name": c.name, "arguments": json.loads(c.arguments)}}
            for c in message.calls
        ]
    return wire


def _reply(pieces: list[Json], end: Json) -> Reply:
    thinking = "".join(piece.get("thinking") or "" for piece in pieces)
    calls = [call for piece in pieces for call in piece.get("tool_calls") or ()]
    return Reply(
        text="".join(piece.get("content") or "" for piece in pieces),
        calls=tuple(
            received_call(c.get("id"), c["function"].get("name"), c["function"].get("arguments"))
            for c in calls
        ),
        usage=token_usage(end.get("prompt_eval_count"), end.get("eval_count", 0)),
        cut_off=end.get("done_reason") == "length",
        raw={"thinking": thinking} if thinking else None,
    )


def _url_from_environment() -> str:
    """The URL for OLLAMA_HOST, which the server listens on too, so it may be `0.0.0.0`."""
    host = os.environ.get("OLLAMA_HOST", "").strip()
    if "://" in host:
        return checked_url(host.replace("//0.0.0.0", "//localhost"), "OLLAMA_HOST")
    address, slash, path = host.removeprefix("0.0.0.0").partition("/")
    address = f"localhost{address}" if address[:1] in ("", ":") else address
    has_port = urlsplit(checked_url(f"http://{address}", "OLLAMA_HOST")).port
    return f"http://{address}{'' if has_port else f':{PORT}'}{slash}{path}"


def create(config: ModelConfig) -> OllamaModel:
    """Make the model. Raises `UsageError` without a name."""
    if not config.name:
        raise UsageError("ollama needs a model: --model ollama:NAME, as `ollama list` shows it")
    length = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip() or "0"
    if not length.isdecimal():
        raise UsageError("OLLAMA_CONTEXT_LENGTH must be a number of tokens")
    endpoint = Endpoint(
        url=(config.base_url or _url_from_environment()).rstrip("/").removesuffix("/v1"),
        model=config.name,
        key=None,
        key_variable="DEVASSIST_API_KEY, and use chat:NAME, since ollama:NAME sends none",
        if_unreachable="start it with `ollama serve`, or set OLLAMA_HOST",
        if_unknown_model=f"run `ollama pull {config.name}`",
    )
    return OllamaModel(endpoint, int(length) or None)


PROVIDER = Provider(name="ollama", create=create, imports=("httpx2",), is_free=True)
