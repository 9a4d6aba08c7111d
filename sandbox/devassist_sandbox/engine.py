"""Reaching a Docker or Podman engine."""

import contextlib
import os
from collections.abc import Iterator

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException

from .errors import SandboxError

ENGINE_ERRORS = (DockerException, OSError)  # The SDK's HTTP errors are OSErrors.


def connect() -> docker.APIClient:
    """Follows DOCKER_HOST, or else the active context, as the `docker` command does."""
    try:
        return docker.from_env(timeout=60).api
    except ENGINE_ERRORS as error:
        denied = "PermissionError" in str(error)
        problem = "this user may not use the engine" if denied else "no engine answers"
        raise SandboxError(f"{problem} at {address()}") from None


def address() -> str:
    if host := os.environ.get("DOCKER_HOST"):
        return host
    with contextlib.suppress(*ENGINE_ERRORS, ValueError):
        context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
        if context and context.Host:
            return f"{context.Host.removeprefix('http+')} (context {context.Name})"
    return "the active context"


@contextlib.contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise SandboxError(f"the engine refused: {error.explanation}") from None
    except ENGINE_ERRORS as error:
        raise SandboxError(f"the engine failed: {error}") from None
