"""The `docker` kind: a throwaway container, with dependencies from this machine or an image."""

import contextlib
import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import docker
from docker.errors import APIError

from . import image, janitor
from .client import Sandbox
from .container_creation import Sources, create_container, holder_of
from .container_transport import ContainerTransport
from .engine import address, connect, engine_errors, is_remote, traits_of, why_foreign
from .errors import FileError, SandboxError
from .layout import Layout, layout_of
from .lender import lending
from .spec import SandboxSpec

SNAP = (
    "this Docker is the snap, whose AppArmor profile refuses to run a container that may gain no"
    " privileges. Install Docker or Podman from apt instead"
)


class NotMountable(SandboxError):
    """The engine does not see this machine's files."""


def start(spec: SandboxSpec) -> Sandbox:
    """Start a sandbox in a container. Raises `SandboxError` if no engine can."""
    api = connect()
    engine = None
    try:
        with engine_errors():
            engine = traits_of(api)
            return _start_with_dependencies(api, spec)
    except BaseException as error:
        api.close()
        if engine and engine.is_snap and isinstance(error, SandboxError):
            raise SandboxError(f"{SNAP} ({error})") from None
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
    return dataclasses.replace(spec, mounts=mounts, layers=layers, files={})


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
    engine = traits_of(api)
    # In rootless Docker, root is the user.
    is_root = engine.is_rootless and not engine.is_podman
    layout = layout_of(spec, (0, 0) if is_root else None)
    is_foreign = layout.layers and spec.image and why_foreign(api)
    can_overlay = not is_foreign and (engine.is_podman or not engine.shifts_ids)
    with lending(layout.layers if can_overlay else (), layout.user) as lent:
        # These characters would be read as part of the overlay's options.
        lowers = {path: lower for path, lower in lent.items() if not re.search(r'[,:"\\]', lower)}
        if lowers:
            with contextlib.suppress(APIError):
                return _launch(api, spec, layout, lowers)
    try:
        return _launch(api, spec, layout, {})
    except APIError as error:
        said = str(error.explanation)
        if "bind source path does not exist" in said:
            raise NotMountable(f"the engine does not see {said.rpartition(': ')[2]}") from None
        if spec.image and "python3" in said:
            raise SandboxError(
                f"the image {spec.image} needs a python3 on its PATH that any user may run"
            ) from None
        raise


def _launch(
    api: docker.APIClient, spec: SandboxSpec, layout: Layout, lowers: dict[str, str]
) -> Sandbox:
    transport = ContainerTransport(api)
    names = transport.name, holder_of(transport.name)
    texts = os.path.join(tempfile.gettempdir(), transport.name)
    with janitor.watching(names, texts):
        try:
            with _written(layout.replaced, texts) as files:
                sources = Sources(lowers, files)
                create_container(api, transport.name, spec, layout, traits_of(api), sources)
                transport.start()
        except BaseException:
            transport.remove()
            raise
        return Sandbox(transport, spec)


@contextlib.contextmanager
def _written(texts: dict[str, str], folder: str) -> Iterator[dict[str, str]]:
    """A file in the folder for each text, during the block. A mount of one outlives its name."""
    files = {path: os.path.join(folder, str(number)) for number, path in enumerate(texts)}
    with contextlib.ExitStack() as stack:
        if texts:
            os.mkdir(folder, 0o700)
            stack.callback(shutil.rmtree, folder)
        for path, file in files.items():
            Path(file).write_bytes(os.fsencode(texts[path]))
            os.chmod(file, 0o444)
        yield files
