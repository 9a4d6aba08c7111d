"""Reaching a Docker or Podman engine."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.utils.config import find_config_file
from urllib3.exceptions import HTTPError

from .errors import SandboxError

# The SDK's HTTP errors are OSErrors, except in the middle of a stream.
ENGINE_ERRORS = (DockerException, OSError, HTTPError)
LOCAL_SOCKETS = ("http+docker://localhost", "http+docker://localnpipe")


class NoEngine(SandboxError):
    """No engine could be reached."""

    advice = "Start Docker or Podman, join the docker group, or set DOCKER_HOST."


@dataclass(frozen=True)
class Traits:
    """How an engine differs from a plain Docker that runs as root."""

    is_podman: bool
    is_rootless: bool
    shifts_ids: bool
    """Whether a container's user ids are others on the host."""
    is_snap: bool


_traits: dict[str, Traits] = {}


def traits_of(api: docker.APIClient) -> Traits:
    """The engine's traits. It is asked once, since Podman is slow to answer."""
    where = address()
    if where not in _traits:
        info = api.info()
        security = info.get("SecurityOptions") or ()
        _traits[where] = Traits(
            is_podman="BuildahVersion" in info,
            is_rootless="name=rootless" in security,
            shifts_ids="name=rootless" in security or "name=userns" in security,
            is_snap=str(info.get("DockerRootDir")).startswith("/var/snap/"),
        )
    return _traits[where]


def connect() -> docker.APIClient:
    """Connect to DOCKER_HOST, or else to the active context, as the `docker` command does."""
    where = address()
    environment = {**os.environ, "DOCKER_CONTEXT": _active_context()}
    try:
        return docker.from_env(timeout=60, environment=environment).api
    except (*ENGINE_ERRORS, ValueError) as error:
        if "paramiko" in str(error):
            raise SandboxError(f"{where} needs `pip install 'docker[ssh]'`") from None
        denied = "PermissionError" in str(error)
        problem = "this user may not use the engine" if denied else "no engine answers"
        raise NoEngine(f"{problem} at {where}") from None


def address() -> str:
    """The engine's address, for a message."""
    if host := os.environ.get("DOCKER_HOST"):
        return host
    name = _active_context()
    with contextlib.suppress(Exception):  # The SDK raises a bare one for a damaged context.
        context = ContextAPI.get_context(name)
        if context and context.Host:
            return f"{context.Host.removeprefix('http+')} (context {name})"
    # The SDK would quietly use the default engine.
    raise SandboxError(f"the context {name} is missing or damaged; see `docker context ls`")


def _active_context() -> str:
    if name := os.environ.get("DOCKER_CONTEXT"):
        return name
    with contextlib.suppress(OSError, ValueError, AttributeError):
        config = json.loads(Path(str(find_config_file() or "")).read_bytes())
        return str(config.get("currentContext") or "default")
    return "default"


def is_remote(api: docker.APIClient) -> bool:
    """Whether the engine is reached over a network."""
    return api.base_url not in LOCAL_SOCKETS


def why_foreign(api: docker.APIClient) -> str | None:
    """Why this machine's programs cannot be mounted into the engine's containers."""
    if is_remote(api):
        return f"the engine at {address()} is remote"
    if sys.platform != "linux":
        return "this machine does not run Linux"
    if "Docker Desktop" in str(api.version().get("Platform")):
        return "Docker Desktop runs in a virtual machine"
    return None


@contextlib.contextmanager
def engine_errors() -> Iterator[None]:
    """Turn the Docker SDK's errors into `SandboxError`."""
    try:
        yield
    except APIError as error:
        raise SandboxError(f"the engine refused: {error.explanation}") from None
    except ENGINE_ERRORS as error:
        raise SandboxError(f"the engine failed: {error}") from None
