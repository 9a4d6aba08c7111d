"""Engines that this machine lacks, each stood in for as its source or its users describe it."""

import dataclasses
import struct
from unittest.mock import Mock

import pytest

from devassist_sandbox import SandboxError, SandboxSpec, container, engine
from devassist_sandbox.channel import Channel
from devassist_sandbox.container_creation import Sources, create_container
from devassist_sandbox.container_transport import ContainerTransport
from devassist_sandbox.layout import layout_of


class PipeError(Exception):
    """Like `pywintypes.error`, it is no `OSError`."""


class Pipe:
    """The SDK's `NpipeSocket`. It gives the pieces, then raises `end`."""

    def __init__(self, pieces, end, *, is_broken=False):
        self.pieces, self.end, self.is_broken = list(pieces), end, is_broken

    def settimeout(self, seconds):
        pass

    def sendall(self, data):
        if self.is_broken:
            raise self.end

    def recv(self, size):
        pytest.fail("this would ignore the timeout")

    def recv_into(self, buffer):
        if not self.pieces:
            raise self.end
        piece = self.pieces.pop(0)
        buffer[: len(piece)] = piece
        return len(piece)


def api_with(pipe):
    return Mock(**{"attach_socket.return_value": pipe})


def errors(text):
    return [struct.pack(">BxxxI", 2, len(text)), text]


@pytest.mark.parametrize(
    ("pipe", "message"),
    [
        (Pipe([], TimeoutError()), "gave no answer"),
        (Pipe(errors(b"last words"), PipeError(109)), "stopped: last words"),
        (Pipe(errors(b"last words"), PipeError(232), is_broken=True), "stopped: last words"),
    ],
)
def test_windows_pipe_times_out_and_ends_like_a_socket(pipe, message):
    transport = ContainerTransport(api_with(pipe))
    transport.start()
    with pytest.raises(SandboxError, match=message):
        Channel(transport).call("changes", {})


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_traits", {})
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    return SandboxSpec(root=tmp_path, project=tmp_path, python=tmp_path / "python")


def test_snap_docker_is_named_as_the_cause_and_not_given_more_rights(spec, monkeypatch):
    pipe = Pipe(errors(b"exec python: operation not permitted"), ConnectionResetError())
    pipe.shutdown = pipe.close = Mock()
    api = api_with(pipe)
    api.base_url = engine.LOCAL_SOCKETS[0]
    api.info.return_value = {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}
    monkeypatch.setattr(container, "connect", lambda: api)
    with pytest.raises(
        SandboxError, match=r"the snap.*from apt.*operation not permitted"
    ) as raised:
        container.start(spec)
    assert raised.value.advice == ""
    (config,) = api.create_host_config.call_args_list
    assert "no-new-privileges" in config.kwargs["security_opt"]


def test_selinux_labels_are_off_only_where_the_hosts_folders_are_mounted(spec):
    def is_unlabelled(spec):
        api = Mock(**{"info.return_value": {}, "inspect_image.return_value": {}})
        create_container(api, "name", spec, layout_of(spec), engine.traits_of(api), Sources({}, {}))
        return "label=disable" in api.create_host_config.call_args.kwargs["security_opt"]

    assert is_unlabelled(spec)
    assert not is_unlabelled(dataclasses.replace(spec, image="python"))
