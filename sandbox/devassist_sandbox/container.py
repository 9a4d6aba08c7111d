"""The `docker` kind: the guest in a throwaway container, over its attached input and output."""

import contextlib
import hashlib
import io
import os
import socket
import struct
import tarfile
import uuid
from typing import Any

import docker
from docker.errors import ImageNotFound
from docker.types import LogConfig, Mount

from . import janitor
from .channel import GUEST_ARGUMENTS
from .client import Sandbox
from .engine import ENGINE_ERRORS, connect, engine_errors
from .errors import SandboxError
from .layout import Layout, layout_of
from .spec import SandboxSpec

LABEL = "devassist.sandbox"
STREAM_HEADER = struct.Struct(">BxxxI")
STDOUT = 1


def start(spec: SandboxSpec) -> Sandbox:
    transport = ContainerTransport(connect())
    with janitor.watching(transport.name):
        try:
            with engine_errors():
                transport.start(spec)
        except BaseException:
            transport.remove()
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
        skeleton = _skeleton(layout)
        image = spec.image or f"devassist-empty:{hashlib.sha256(skeleton).hexdigest()[:12]}"
        try:
            self._create(spec, layout, image)
        except ImageNotFound:
            if spec.image:
                raise SandboxError(f"no image {image}; run `docker pull {image}`") from None
            repository, tag = image.split(":")
            self._api.import_image_from_data(skeleton, repository=repository, tag=tag)
            self._create(spec, layout, image)
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attached: Any = self._api.attach_socket(self.name, params=streams)
        self._socket: Any = getattr(self._attached, "_sock", self._attached)
        self._api.start(self.name)

    def _create(self, spec: SandboxSpec, layout: Layout, image: str) -> None:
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
            image,
            name=self.name,
            entrypoint=["python3" if spec.image else str(spec.python)],
            command=list(GUEST_ARGUMENTS),
            user=f"{uid}:{gid}",
            hostname=None if spec.host_network else "localhost",
            working_dir="/",
            stdin_open=True,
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
