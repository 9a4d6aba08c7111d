"""Turning what a third party's code may raise into the failures that a run expects."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator

from devassist_sandbox import Sandbox, SandboxError, SandboxSpec

from ..errors import UsageError
from ..guard.verifiers import Verifier
from ..hooks import SandboxKind, VerifierKind
from ..models.protocol import Model, ModelConfig, Provider, Reply
from ..tools.definition import Tool

MAX_CAUSE_CHARACTERS = 500


def described(error: BaseException) -> str:
    words = " ".join(str(error).split())[:MAX_CAUSE_CHARACTERS]
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def contained(offer: Tool | Provider | VerifierKind | SandboxKind) -> object:
    match offer:
        case Provider():
            return dataclasses.replace(offer, create=functools.partial(_create_model, offer))
        case VerifierKind():
            return dataclasses.replace(offer, create=functools.partial(_create_verifier, offer))
        case SandboxKind():
            return dataclasses.replace(offer, start=functools.partial(_start_sandbox, offer))
    return offer


def checked_reply(reply: Reply) -> Reply:
    """Raises `TypeError`, which `ModelClient` reports like any other fault of a provider."""
    _check_type(reply, Reply)
    texts = [reply.text, *(part for c in reply.calls for part in (c.id, c.name, c.arguments))]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("a Reply's text, and each call's id, name and arguments, must be str")
    if reply.usage is not None and not all(type(n) is int for n in vars(reply.usage).values()):
        raise TypeError("a Reply's usage must be None, or a TokenUsage of whole numbers")
    return reply


@contextlib.contextmanager
def _failing_as(expected: type[Exception], subject: str) -> Iterator[None]:
    try:
        yield
    except expected:
        raise
    except (Exception, SystemExit) as error:
        raise expected(f"{subject} raised {described(error)}") from None


def _check_type(value: object, expected: type) -> None:
    if not isinstance(value, expected):
        raise TypeError(f"it must return a {expected.__name__}, not {type(value).__name__}")


def _start_sandbox(kind: SandboxKind, spec: SandboxSpec) -> Sandbox:
    with _failing_as(SandboxError, "its plugin"):
        sandbox = kind.start(spec)
        _check_type(sandbox, Sandbox)
    return sandbox


def _create_verifier(kind: VerifierKind, argument: str) -> Verifier:
    try:
        verifier = kind.create(argument)
    except SystemExit as error:
        raise RuntimeError(f"it raised {described(error)}") from None
    _check_type(verifier, Verifier)
    return verifier


def _create_model(provider: Provider, config: ModelConfig) -> Model:
    with _failing_as(UsageError, f"--model: the provider {provider.name}"):
        return provider.create(config)
