"""`litellm:MODEL`: any model that LiteLLM reaches."""

from devassist import Provider, hookimpl

from .model import LiteLlmModel


@hookimpl
def devassist_providers() -> list[Provider]:
    """Offer the `litellm` provider."""
    return [Provider(name="litellm", create=LiteLlmModel, imports=("devassist_litellm.sdk",))]
