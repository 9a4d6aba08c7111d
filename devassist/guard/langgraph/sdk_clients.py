"""The clients of OpenAI's or Anthropic's SDK inside a chat model."""

from typing import Any

PLACES = ("root_client", "root_async_client", "client", "async_client", "_client", "_async_client")


class SdkClients:
    """The host and the retries of a model's SDK clients, and copies of them that never retry."""

    def __init__(self, model: object) -> None:
        self.host, self.retries = "", 0
        self.without_retries: dict[str, Any] = {}
        """Attributes for a copy of the model. They share the original's connections."""
        copies: dict[int, Any] = {}
        for name in PLACES:
            held: Any = getattr(model, name, None)
            # `ChatOpenAI.client` is a resource of a client.
            client: Any = held if _is_client(held) else getattr(held, "_client", None)
            if not _is_client(client):
                continue
            self.host = client.base_url.host
            self.retries = max(self.retries, client.max_retries)
            if client.max_retries:
                copy = copies.get(id(client)) or client.with_options(max_retries=0)
                copies[id(client)] = copy
                self.without_retries[name] = copy if held is client else type(held)(copy)


def _is_client(value: object) -> bool:
    is_sdks = (
        k.__module__ in ("openai._base_client", "anthropic._base_client")
        for k in type(value).__mro__
    )
    return any(is_sdks) and hasattr(value, "with_options")
