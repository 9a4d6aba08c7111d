"""A guard's caps, breakers, verifiers and spans, inside a compiled LangGraph graph."""

from ...util.extras import needs

try:
    import langchain_core  # noqa: F401
    import langgraph.pregel  # noqa: F401
except ModuleNotFoundError:
    raise ImportError(f"{__name__} {needs('langgraph')}") from None

from .graph import guard_graph

__all__ = ["guard_graph"]
