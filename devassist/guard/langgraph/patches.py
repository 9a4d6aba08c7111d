"""Puts the wrappers on LangChain's base classes. Outside a guarded run they only pass calls on.

A callback cannot lower a reply's limit or time a tool out, and a node's model, held in a closure,
cannot be reached through the graph.
"""

import functools
import logging
import threading

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from . import models, tools

WRAPPERS = {
    BaseChatModel: (
        models.generate,
        models.agenerate,
        models.stream,
        models.astream,
        models._convert_cached_generations,
    ),
    BaseTool: (tools.run, tools.arun),
}
_lock = threading.Lock()
_wrapped: set[type] = set()


def wrap_once() -> None:
    with _lock:
        for base in WRAPPERS.keys() - _wrapped:
            for wrap in WRAPPERS[base]:
                if original := getattr(base, wrap.__name__, None):  # One is private, and may go.
                    setattr(base, wrap.__name__, functools.wraps(original)(wrap(original)))
            _wrapped.add(base)
        logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_not_a_refusal)


def _is_not_a_refusal(record: logging.LogRecord) -> bool:
    """LangChain logs our callback's way of stopping a run as an error."""
    return not record.getMessage().startswith("Error in Gate.")
