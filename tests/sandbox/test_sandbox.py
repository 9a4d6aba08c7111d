"""One suite for every kind of sandbox. It aims only at files and listeners that it made."""

import dataclasses
import os
import socket
import stat
import sys
import uuid
from pathlib import Path

import pytest

from devassist.environment.interpreter import find_interpreter
from devassist_builtin.sandboxes import devassist_sandboxes
from devassist_sandbox import FileEntry, FileError, SandboxError, SandboxSpec
from support.machine import containers_of, eventually, need_sandbox, processes_with

KINDS = {kind.name: kind for kind in devassist_sandboxes()}


@pytest.fixture
def start(tmp_path):
    root = tmp_path / "my projéct, v1:2"
    python = find_interpreter(root, root, sys.executable)
    spec = SandboxSpec(root=root, project=root, python=python.path, mounts=tuple(python.mounts))
    started = []

    def begin(kind, mounts=(), **changes):
        own = dataclasses.replace(spec, mounts=(*spec.mounts, *mounts), **changes)
        started.append(KINDS[kind].start(own))
        started[-1].load([FileEntry("a.txt", stat.S_IFREG | 0o755, 3, 10**18)], [b"a", b"bc"])
        return started[-1]

    begin.root = root
    yield begin
    for sandbox in started:
        sandbox.close()


def output(sandbox, command):
    return sandbox.run(command, timeout=30).output.strip()


def test_files_arrive_with_their_bytes_mode_and_time(start, any_sandbox):
    sandbox = start(any_sandbox)
    assert output(sandbox, "cat a.txt; stat -c ' %a %Y' a.txt") == "abc 755 1000000000"
    assert output(sandbox, "pwd") == str(start.root)
    every_byte = bytes(range(256)) * 5000
    sandbox.write_bytes("new/b.bin", every_byte)
    assert sandbox.read_bytes(str(start.root / "new/b.bin")) == every_byte
    assert [(e.name, e.is_dir) for e in sandbox.list_dir()] == [("a.txt", False), ("new", True)]
    assert not start.root.exists()


def test_changes_are_those_of_commands(start, any_sandbox):
    sandbox = start(any_sandbox)
    sandbox.write_bytes("written.txt", b"")
    output(sandbox, "rm a.txt; echo > made.txt")
    assert sandbox.changes() == {"a.txt": 0, "made.txt": stat.S_IFREG | 0o644}
    assert sandbox.changes() == {}


def test_what_cargo_builds_in_a_new_folder_is_no_change(start):
    sandbox = start("none")
    sandbox.write_bytes("old/target/kept.rs", b"")
    output(
        sandbox, "mkdir target; for d in . old; do touch $d/Cargo.toml $d/target/CACHEDIR.TAG; done"
    )
    assert set(sandbox.changes()) == {"Cargo.toml", "old/Cargo.toml", "old/target/CACHEDIR.TAG"}


def test_the_guest_starts_with_the_library_path(start, any_sandbox, tmp_path):
    python = tmp_path / "bin/python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = /given ] && exec {sys.executable} "$@"')
    python.chmod(0o755)
    sandbox = start(any_sandbox, [python.parent], python=python, env={"LD_LIBRARY_PATH": "/given"})
    assert output(sandbox, "python -c 'print(1)'") == "1"


def test_file_calls_stay_in_the_copy(start, any_sandbox, tmp_path):
    canary = tmp_path / "canary.txt"
    canary.write_text("canary")
    sandbox = start(any_sandbox)
    output(sandbox, f"ln -s {canary} link; mkfifo pipe")
    for path in (str(canary), "../canary.txt", "link", "pipe", ".", "a\0b"):
        with pytest.raises(FileError):
            sandbox.read_bytes(path)
        with pytest.raises(FileError):
            sandbox.write_bytes(path, b"changed")
    assert canary.read_text() == "canary"


def test_a_command_that_ignores_sigterm_dies_with_its_tree(start, any_sandbox):
    marker = uuid.uuid4().hex
    stubborn = f"trap '' TERM; setsid sh -c 'sleep 99; : {marker}' & echo began; sleep 99"
    result = start(any_sandbox).run(stubborn, timeout=1)
    assert (result.timed_out, result.output) == (True, "began\n")
    assert processes_with(marker) == []


def test_a_stray_child_neither_delays_nor_survives(start, any_sandbox):
    marker = uuid.uuid4().hex
    result = start(any_sandbox).run(f"setsid sh -c 'sleep 600; : {marker}' & exit 3", timeout=60)
    assert (result.exit_code, result.timed_out) == (3, False)
    assert processes_with(marker) == []


def test_what_set_up_starts_lives_as_long_as_the_sandbox(start, any_sandbox):
    marker, sandbox = uuid.uuid4().hex, start(any_sandbox)
    daemon = f"setsid sh -c 'while echo {marker}; do sleep 0.01; done' &"
    sandbox.run(daemon, timeout=30, keep_running=True)
    output(sandbox, "sleep 0.1")
    assert processes_with(marker)
    sandbox.close()
    assert eventually(lambda: not processes_with(marker))


def test_a_prompt_gets_end_of_file(start, any_sandbox):
    assert "EOFError" in output(start(any_sandbox), "python -c 'input()'")


def test_a_flood_keeps_its_start_and_end(start, any_sandbox):
    text = output(start(any_sandbox), "echo first; head -c 50000000 /dev/zero; echo last")
    assert text.startswith("first") and text.endswith("last") and "bytes cut" in text
    assert len(text) < 100_000


def test_only_given_variables_arrive(start, any_sandbox, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "canary")
    text = output(start(any_sandbox, env={"GIVEN": "yes"}), "env")
    assert "GIVEN=yes" in text and "canary" not in text


def test_our_modules_survive_a_script_that_sets_pythonpath(start, any_sandbox):
    sandbox = start(any_sandbox)
    sandbox.add_modules({"ours.py": "print('found')"})
    sandbox.write_bytes("t.sh", b"export PYTHONPATH=src\npython -c 'import ours'")
    assert output(sandbox, "sh t.sh") == "found"
    assert output(sandbox, f"PYTHONPATH=src {sys.executable} -c 'import ours'") == "found"


def test_a_closed_sandbox_says_so(start, any_sandbox):
    sandbox = start(any_sandbox)
    sandbox.close()
    with pytest.raises(SandboxError):
        sandbox.list_dir()


def test_the_temporary_copy_is_removed(start):
    sandbox = start("none")
    copy = Path(sandbox.scratch_path(""))
    output(sandbox, "mkdir -p locked/inner; chmod 0 locked")
    assert copy.exists()
    sandbox.close()
    assert not copy.exists()


def test_the_container_is_removed(start):
    sandbox = start(need_sandbox("docker"))
    (container,) = containers_of(start.root)
    assert container["State"] == "running"
    sandbox.close()
    assert containers_of(start.root) == []


def test_host_files_are_absent_or_read_only(start, isolated_sandbox, tmp_path):
    for name in ("hidden", "shown"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "canary").write_text(name)
        (tmp_path / name / "canary").chmod(0o666)
    sandbox = start(isolated_sandbox, mounts=[tmp_path / "shown"])
    assert output(sandbox, f"cat {tmp_path}/*/canary") == "shown"
    assert "Read-only" in output(sandbox, f"echo x > {tmp_path}/shown/canary")


@pytest.mark.parametrize("host_network", [False, True])
def test_the_network_is_closed_unless_opened(start, isolated_sandbox, host_network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = (
            f"import socket; socket.create_connection(('localhost', {listener.getsockname()[1]}))"
        )
        sandbox = start(isolated_sandbox, host_network=host_network)
        assert (sandbox.run(["python", "-c", code], timeout=30).exit_code == 0) == host_network


def test_its_own_loopback_works(start, isolated_sandbox):
    code = (
        "import socket; s = socket.create_server(('localhost', 0));"
        " socket.create_connection(s.getsockname()); print(socket.gethostbyname(socket.gethostname()))"
    )
    assert output(start(isolated_sandbox), ["python", "-c", code]) == "127.0.0.1"


def test_privileges_and_kernel_controls_by_their_flags(start, isolated_sandbox):
    sandbox = start(isolated_sandbox)
    status = dict(
        line.split(":\t") for line in output(sandbox, "cat /proc/self/status").split("\n")
    )
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")} == {0}
    assert status["NoNewPrivs"] == "1"
    assert output(sandbox, "id -u") == str(os.getuid() or 65534)
    flags = "import os, sys; print(*(os.statvfs(p).f_flag & os.ST_RDONLY for p in sys.argv[1:]))"
    assert (
        output(sandbox, ["python", "-c", flags, "/", "/usr", "/proc/sys", sys.prefix]) == "1 1 1 1"
    )


def test_namespace_limits_by_reading_them(start):
    sandbox = start(need_sandbox("namespace"), memory_bytes=2**30, max_processes=300)
    code = "from resource import *; print(getrlimit(RLIMIT_DATA), getrlimit(RLIMIT_NPROC))"
    assert output(sandbox, ["python", "-c", code]) == f"{(2**30, 2**30)} (300, 300)"


def test_container_limits_by_reading_them(start):
    import docker

    start(need_sandbox("docker"), memory_bytes=2**30, max_processes=300)
    (container,) = containers_of(start.root)
    with docker.from_env().api as api:
        limits = api.inspect_container(container)["HostConfig"]
    assert (limits["Memory"], limits["PidsLimit"], limits["AutoRemove"]) == (2**30, 300, True)
