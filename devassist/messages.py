"""What a provider implements, and the messages that pass to and from a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol


@dataclass(frozen=True)
class ToolCall:
    """A model's call of one tool."""

    id: str
    name: str
    arguments: str
    """JSON. In a reply it may be broken; in the history it is always an object."""


@dataclass(frozen=True, kw_only=True)
class Message:
    """One entry of the history: the user's words, a model's turn or a tool's result."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    """An assistant's calls. Their ids are unique within the history."""
    answers: ToolCall | None = None
    """The call whose result this is."""
    is_error: bool = False
    raw: Any = None
    """An assistant message's `Reply.raw`."""
    notice: str = ""
    """The harness's own words, which follow a turn's last result. See `Provider.places_notices`."""

    def folded(self) -> "Message":
        """The message with its notice at the end of its text."""
        if not self.notice:
            return self
        return replace(self, text=f"{self.text}\n\n{self.notice}", notice="")


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is told of it."""

    name: str
    description: str
    schema: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """All that a model is sent for one turn."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    max_output_tokens: int
    timeout: float
    effort: str | None = None
    """`none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`. None leaves it to the model."""

    @property
    def max_reply_bytes(self) -> int:
        """The most of a streamed reply to read. Past it, stop and return `Reply(cut_off=True)`."""
        # A stream wraps each token in some hundred bytes, and its last event may repeat the tools.
        return 1024**2 + 1024 * self.max_output_tokens


@dataclass(frozen=True, kw_only=True)
class TokenUsage:
    """The tokens that one request was billed for."""

    input_tokens: int = 0
    """All of the input, with what was read from a cache or written to one."""
    output_tokens: int = 0
    """With reasoning."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A model's answer to one request."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: TokenUsage | None = None
    """None if the service did not say."""
    cut_off: bool = False
    """The reply ended early or malformed, so none of its calls is run."""
    raw: Any = None
    """JSON that the provider needs back with this turn, such as signed reasoning."""


class ProviderError(Exception):
    """The model could not be reached, or refused. A `transient` error is tried again.

    One that `may_be_billed` keeps its room in the budget. `devassist.guard.may_be_billed` tells.
    A service that is `busy`, with a rate limit or an overload, is waited for longer.
    If the service said what the failed request used, that `usage` is booked.
    """

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        retry_after: float | None = None,
        may_be_billed: bool = False,
        busy: bool = False,
        usage: TokenUsage | None = None,
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after
        self.may_be_billed = may_be_billed
        self.busy = busy
        self.usage = usage


class ContextOverflow(ProviderError):
    """The request is longer than the model takes."""


class Model(Protocol):
    """One language model, ready to be asked."""

    def complete(self, request: ModelRequest) -> Reply:
        """Make one request, with no retries. Raise `ProviderError` if it fails."""


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """What a provider is given to make a model."""

    name: str
    """What follows the colon in `--model`."""
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    key_variable: str | None = None
    """The variable that the key came from."""
    command: str = "fix"
    request: str | None = None


@dataclass(frozen=True, kw_only=True)
class Provider:
    """A source of language models that `--model` can name."""

    name: str
    create: Callable[[ModelConfig], Model]
    """Should be quick and make no request. It raises `UsageError` for what it cannot do."""
    key_variables: tuple[str, ...] = ()
    """Where its key is usually kept. One that is exported makes this the default provider."""
    default_model: str | None = None
    imports: tuple[str, ...] = ()
    """Slow modules, which the run imports in the background while its sandbox starts."""
    price_list: str | None = None
    """The genai-prices provider id that holds its prices. None if they are unknown."""
    is_free: bool = False
    """True if a call costs nothing, as on the user's own machine."""
    places_notices: bool = False
    """True if its models send each `Message.notice` themselves. Else it is added to the text."""
