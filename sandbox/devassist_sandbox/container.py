"""The `docker` kind: the guest in a throwaway container, over its attached input and output."""

import contextlib
import dataclasses
import hashlib
import io
import os
import socket
import struct
import tarfile
import uuid
from typing import Any

import docker
from docker.errors import APIError, ImageNotFound
from docker.types import LogConfig, Mount

from . import image, janitor
from .channel import GUEST_ARGUMENTS
from .client import Sandbox
from .engine import ENGINE_ERRORS, address, connect, engine_errors, is_remote, why_foreign
from .errors import FileError, SandboxError
from .layout import Layout, layout_of
from .spec import SandboxSpec

LABEL = "devassist.sandbox"
STREAM_HEADER = struct.Struct(">BxxxI")
STDOUT = 1


class NotMountable(SandboxError):
    """The engine does not see this machine's files."""


def start(spec: SandboxSpec) -> Sandbox:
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
    """For a foreign engine. Node's packages were installed for this machine, so they stay out."""
    mounts = tuple(path for path in spec.mounts if path.name != "node_modules")
    if mounts and (is_remote(api) or os.name == "nt"):
        raise SandboxError(f"--mount: {mounts[0]} cannot be shown to the engine at {address()}")
    return dataclasses.replace(spec, mounts=mounts)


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
            transport.start(spec)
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


class ContainerTransport:
    def __init__(self, api: docker.APIClient) -> None:
        self.name = f"devassist-{uuid.uuid4().hex[:12]}"
        self._api = api
        self._stream = self._unread = 0
        self._errors = b""
        self._closed = False

    def start(self, spec: SandboxSpec) -> None:
        layout = layout_of(spec)
        if spec.image:
            self._create(spec, _fitted(layout, image.inspect(self._api, spec.image)), spec.image)
        else:
            self._create_empty(spec, layout)
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attached: Any = self._api.attach_socket(self.name, params=streams)
        self._socket: Any = getattr(self._attached, "_sock", self._attached)
        self._api.start(self.name)

    def _create_empty(self, spec: SandboxSpec, layout: Layout) -> None:
        skeleton = _skeleton(layout)
        repository, tag = "devassist-empty", hashlib.sha256(skeleton).hexdigest()[:12]
        try:
            self._create(spec, layout, f"{repository}:{tag}")
        except ImageNotFound:
            self._api.import_image_from_data(skeleton, repository=repository, tag=tag)
            self._create(spec, layout, f"{repository}:{tag}")

    def _create(self, spec: SandboxSpec, layout: Layout, image_name: str) -> None:
        uid, gid = layout.user
        options = f"rw,exec,nosuid,nodev,uid={uid},gid={gid},size={spec.memory_bytes}"
        host_config = self._api.create_host_config(
            auto_remove=True,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            network_mode="host" if spec.host_network else "none",
            mem_limit=spec.memory_bytes,
            memswap_limit=spec.memory_bytes,
            shm_size=spec.memory_bytes,
            pids_limit=spec.max_processes,
            log_config=LogConfig(type="none"),
            tmpfs=dict.fromkeys(layout.writable, options),
            mounts=[
                Mount(path, os.path.realpath(path), type="bind", read_only=True)
                for path in layout.read_only
            ],
        )
        # Without `detach`, the SDK makes the guest's input end when our connection does.
        self._api.create_container(
            image_name,
            name=self.name,
            entrypoint=["python3" if spec.image else str(spec.python)],
            command=list(GUEST_ARGUMENTS),
            user=f"{uid}:{gid}",
            hostname=None if spec.host_network else "localhost",
            working_dir="/",
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            labels={LABEL: str(spec.project)},
            host_config=host_config,
            use_config_proxy=False,
        )

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        """The engine interleaves output and errors, in frames."""
        self._socket.settimeout(timeout)
        while True:
            if not self._unread:
                header = b""
                while len(header) < STREAM_HEADER.size:
                    if not (part := self._socket.recv(STREAM_HEADER.size - len(header))):
                        return b""
                    header += part
                self._stream, self._unread = STREAM_HEADER.unpack(header)
                continue
            data: bytes = self._socket.recv(min(self._unread, 1 << 16))
            self._unread -= len(data)
            if self._stream == STDOUT or not data:
                return data
            self._errors = (self._errors + data)[-4096:]

    def last_words(self) -> str:
        return self._errors.decode("utf-8", "replace").strip().rpartition("\n")[2]

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if response := getattr(self._attached, "_response", None):
            response.close()  # Left to the collector, it complains of its closed socket.
        self._socket.close()
        try:
            self._api.wait(self.name, timeout=3, condition="removed")
            self._api.close()
        except ENGINE_ERRORS:
            self.remove()

    def remove(self) -> None:
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.remove_container(self.name, v=True, force=True)
        self._api.close()


def _fitted(layout: Layout, details: dict[str, Any]) -> Layout:
    """Covers the image's folders that would keep our user from the copy."""
    volumes = (details.get("Config") or {}).get("Volumes") or {}
    inside = tuple(f"{folder}/" for folder in layout.writable)
    covered = [path.rstrip("/") for path in volumes if path.startswith(inside)]
    if layout.user[0] and any(folder.startswith("/root/") for folder in inside):
        covered.append("/root")
    return dataclasses.replace(layout, writable=(*layout.writable, *covered))


def _skeleton(layout: Layout) -> bytes:
    """An image with only links and a user; the host's folders are mounted into it."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, text in layout.files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
        for path, target in layout.links.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return archive.getvalue()
