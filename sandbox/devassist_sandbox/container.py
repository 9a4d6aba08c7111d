"""The `docker` kind: a throwaway container, with dependencies from this machine or an image."""

import contextlib
import dataclasses
import os

import docker
from docker.errors import APIError

from . import image, janitor
from .client import Sandbox
from .container_creation import create_container
from .container_transport import ContainerTransport
from .engine import address, connect, engine_errors, is_remote, why_foreign
from .errors import FileError, SandboxError
from .layout import layout_of
from .spec import SandboxSpec


class NotMountable(SandboxError):
    """The engine does not see this machine's files."""


def start(spec: SandboxSpec) -> Sandbox:
    """Start a sandbox in a container. Raises `SandboxError` if no engine can."""
    api = connect()
    try:
        with engine_errors():
            return _start_with_dependencies(api, spec)
    except BaseException:
        api.close()
        raise


def _start_with_dependencies(api: docker.APIClient, spec: SandboxSpec) -> Sandbox:
    foreign = why_foreign(api)
    if spec.build_image or spec.image:
        spec = _with_usable_mounts(api, spec) if foreign else spec
        return _start_in(api, spec, image.built(api, spec) if spec.build_image else str(spec.image))
    if not foreign:
        try:
            return _start(api, spec)
        except NotMountable as error:  # Its socket was forwarded, or shared with a container.
            foreign = str(error)
    if spec.in_image and (name := image.cached(api, spec.in_image)):
        return _start_in(api, _with_usable_mounts(api, spec.in_image), name)
    raise SandboxError(
        f"{foreign}, so the project's dependencies must come from an image:"
        " pass --build-image to build one, or --image NAME"
    )


def _with_usable_mounts(api: docker.APIClient, spec: SandboxSpec) -> SandboxSpec:
    """The spec, with the mounts that a foreign engine can use.

    Node's packages were installed for this machine, so they stay out.
    """
    mounts = tuple(path for path in spec.mounts if path.name != "node_modules")
    if mounts and (is_remote(api) or os.name == "nt"):
        raise SandboxError(f"--mount: {mounts[0]} cannot be shown to the engine at {address()}")
    layers = tuple(path for path in spec.layers if path in mounts)
    return dataclasses.replace(spec, mounts=mounts, layers=layers)


def _start_in(api: docker.APIClient, spec: SandboxSpec, name: str) -> Sandbox:
    # The image has no entry for our user, and `getpass.getuser` looks here first.
    env = {"USER": "devassist", **spec.env}
    sandbox = _start(api, dataclasses.replace(spec, image=name, env=env))
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(sandbox.close)
        try:
            sandbox.run(":", timeout=60)
        except FileError as error:
            raise SandboxError(f"the image {name} cannot run /bin/sh ({error})") from None
        on_failure.pop_all()
    return sandbox


def _start(api: docker.APIClient, spec: SandboxSpec) -> Sandbox:
    transport = ContainerTransport(api)
    with janitor.watching(transport.name):
        try:
            create_container(api, transport.name, spec, layout_of(spec))
            transport.start()
        except BaseException as error:
            transport.remove()
            said = str(error.explanation) if isinstance(error, APIError) else ""
            if "bind source path does not exist" in said:
                missing = said.rpartition(": ")[2]
                raise NotMountable(f"the engine does not see {missing}") from None
            if spec.image and "python3" in said:
                raise SandboxError(
                    f"the image {spec.image} needs a python3 on its PATH that any user may run"
                ) from None
            raise
        return Sandbox(transport, spec)
