"""Puts the wrappers on LangChain's base classes. Outside a guarded run they only pass calls on.

A callback cannot lower a reply's limit or time a tool out, and a node's model, held in a closure,
cannot be reached through the graph.
"""

import functools
import logging
import threading

import langchain_core
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from . import models, tools
from .gate import AttemptGate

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


def install() -> None:
    """Wrap the methods, once. Raises `ImportError`, and wraps none, if LangChain lacks one."""
    with _lock:
        for base, wrappers in WRAPPERS.items():
            for wrap in wrappers:
                if not hasattr(base, wrap.__name__):
                    raise ImportError(
                        f"langchain-core {langchain_core.__version__} cannot be guarded:"
                        f" it has no {base.__name__}.{wrap.__name__}. Use 1.9."
                    )
        for base in WRAPPERS.keys() - _wrapped:
            for wrap in WRAPPERS[base]:
                original = getattr(base, wrap.__name__)
                setattr(base, wrap.__name__, functools.wraps(original)(wrap(original)))
            _wrapped.add(base)
        logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_not_a_refusal)


def _is_not_a_refusal(record: logging.LogRecord) -> bool:
    """A log filter, since LangChain logs our callback's way of stopping a run as an error."""
    return not record.getMessage().startswith(f"Error in {AttemptGate.__name__}.")
