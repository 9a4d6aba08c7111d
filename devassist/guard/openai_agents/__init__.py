"""A guard's caps, breakers, verifier retries and spans, inside an OpenAI Agents SDK run."""

import importlib.util

from ...util.extras import needs

if importlib.util.find_spec("agents") is None:
    raise ImportError(f"{__name__} {needs('openai-agents')}")

from .runner import GuardedRunner, GuardedRunResult, GuardedStream

__all__ = ["GuardedRunResult", "GuardedRunner", "GuardedStream"]
