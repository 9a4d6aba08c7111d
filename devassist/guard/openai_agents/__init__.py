"""A guard's caps, breakers, verifier retries and spans, inside an OpenAI Agents SDK run."""

import importlib.util

if importlib.util.find_spec("agents") is None:
    raise ImportError(
        "devassist.guard.openai_agents needs: pip install 'devassist-agent[openai-agents]'"
    )

from .runner import GuardedRunner, GuardedRunResult, GuardedStream

__all__ = ["GuardedRunResult", "GuardedRunner", "GuardedStream"]
