"""Layers: the user's folders, which each sandbox may change for itself alone."""

import dataclasses
import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import docker
import pytest

from devassist.environment.interpreter import find_interpreter
from devassist_sandbox import SandboxError, SandboxSpec, start_builtin
from devassist_sandbox.guest import layers
from support.machine import containers_of, eventually, for_tests, need_sandbox

LONG_AGO = 10**9
CHANGE = """set -e
cd node_modules
echo changed > pkg/deep/index.js; touch -d @5 pkg/deep/index.js; mkdir .vite-temp pkg/deep/new
rm -r old; mkdir old; ls old; cat pkg/deep/index.js
echo built >> "$CACHE/entry"; cat "$CACHE/entry"
echo new > ../target/made; echo through > absolute; cat ../packages/a/node_modules/file
"""
LOOK = """cd node_modules
cat pkg/deep/index.js old/file "$CACHE/entry"; ls ../target; stat -c %Y old/file
"""
HIDDEN = """cd node_modules
for base in . "/.layers$PWD"; do cat "$base/secret.txt" "$base/secrets/key"; done 2>/dev/null
mkdir secrets/new; cat settings "$CACHE/../home/settings"
"""


def spec_in(folder, name="my projéct"):
    root, cache = folder / name, folder / "cache"
    modules, inner = root / "node_modules", root / "packages/a/node_modules"
    names = ("pkg/deep/index.js", "old/file", "secret.txt", "secrets/key", "settings")
    for path in (*(modules / name for name in names), inner / "file", cache / "entry"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("warm\n")
        os.utime(path, (LONG_AGO, LONG_AGO))
    (modules / "a").symlink_to("../packages/a")
    (modules / "absolute").symlink_to(inner / "file")
    python = find_interpreter(root, root, sys.executable)
    own = modules, inner, cache, root / "target"
    return SandboxSpec(
        root=root,
        project=root,
        python=python.path,
        mounts=(*python.mounts, *own),
        layers=own,
        masked=(modules / "secret.txt", modules / "secrets"),
        files={modules / "settings": "clean\n", folder / "home/settings": "added\n"},
        env={"CACHE": str(cache)},
    )


def state(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def output(sandbox, command):
    return sandbox.run(command, timeout=30).output.split()


def check_layers(kind, spec):
    """Check all that layers promise. Returns their file system's type, and the user's id."""
    before = state(spec.root.parent)
    with start_builtin(kind, spec) as one, start_builtin(kind, spec) as other:
        assert output(one, CHANGE) == ["changed", "warm", "built", "through"]
        assert not [path for path in one.changes() if "node_modules" in path or "target" in path]
        assert output(other, LOOK) == ["warm", "warm", "warm", str(LONG_AGO)]
        other.write_bytes("packages/a/source.js", b"patched")
        assert output(other, "cat node_modules/a/source.js") == ["patched"]
        assert not one.is_isolated or output(other, HIDDEN) == ["clean", "added"]
        assert state(spec.root.parent) == before
        return output(one, "stat -f -c %T node_modules; id -u")


def in_python(code, spec):
    """A command that runs code, with `spec` and this module's names."""
    preamble = f"import sys; sys.path[:] = {[str(Path(__file__).parent), *sys.path]!r}"
    given = f"from test_layers import *; spec = pickle.loads({pickle.dumps(spec)!r})"
    return [sys.executable, "-c", f"{preamble}\n{given}\n{code}"]


def test_a_layer_is_warm_writable_and_private(tmp_path, any_sandbox):
    found = check_layers(any_sandbox, spec_in(tmp_path))
    assert any_sandbox == "none" or found == ["overlayfs", str(os.getuid() or 65534)]


def test_an_ordinary_user_gets_an_overlay(tmp_path):
    command = in_python("print(*check_layers('namespace', spec))", spec_in(tmp_path))
    need_sandbox("namespace")
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    assert subprocess.check_output([*as_user, *command], text=True) == "overlayfs 1000\n"


def test_a_layer_that_the_kernel_will_not_overlay_is_copied(tmp_path):
    need_sandbox("namespace")
    spec = spec_in(tmp_path)
    inner = shlex.quote(str(spec.root / "node_modules/pkg"))
    command = shlex.join(in_python("print(*check_layers('namespace', spec))", spec))
    script = f"mount --bind {inner} {inner} && {command}"
    said = subprocess.check_output(["unshare", "-rm", "sh", "-c", script], text=True)
    assert said == "tmpfs 0\n"


def test_a_layer_that_docker_cannot_name_is_copied(tmp_path, monkeypatch):
    spec = spec_in(tmp_path, "a,upperdir=b:c")
    # For `nobody`, the layers would be lent under plain names.
    monkeypatch.setattr("devassist_sandbox.layout._user", lambda _: (os.getuid(), os.getgid()))
    assert check_layers(need_sandbox("docker"), spec)[0] == "tmpfs"


def test_of_large_layers_only_packages_are_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "MAX_CACHE_BYTES", 3)
    for name in ("target/file", "node_modules/file", "py311/pyvenv.cfg"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("large")
    copied = {path.name for path in tmp_path.iterdir() if layers.worth_copying(str(path))}
    assert copied == {"node_modules", "py311"}


@pytest.mark.parametrize("moment", ["inspect_container", "start", "close"])
def test_a_kill_leaves_no_volume_mount_or_file(tmp_path, monkeypatch, moment):
    need_sandbox("docker")
    spec = spec_in(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    code = f"""
def die(*_):
    mounts = [m for c in containers_of(spec.root) for m in c["Mounts"] if m["Type"] == "volume"]
    print(*(mount["Name"] for mount in mounts), flush=True)
    os.kill(os.getpid(), 9)
if {moment != "close"}:
    docker.APIClient.{moment} = die
die(start_builtin("docker", spec))
"""
    volumes = subprocess.run(in_python(code, spec), capture_output=True, text=True).stdout.split()
    assert volumes
    with closing(docker.from_env()) as engine:
        assert eventually(lambda: not containers_of(spec.root))
        assert eventually(lambda: not any(name in str(engine.api.volumes()) for name in volumes))
    assert eventually(lambda: not list((tmp_path / "tmp").iterdir()))


@pytest.fixture
def podman(monkeypatch):
    """A Podman with a store and a socket of its own. Their paths must be short."""
    programs = for_tests("podman") / "bin"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        places = [f"--{name}={home}/{name}" for name in ("root", "runroot", "tmpdir")]
        command = [programs / "podman", *places, "--cgroup-manager=cgroupfs"]
        env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
        serve = ["--events-backend=file", "system", "service", "-t0", f"unix://{home}/socket"]
        with subprocess.Popen([*command, *serve], env=env) as service:
            try:
                assert eventually(lambda: os.path.exists(f"{home}/socket"))
                monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/socket")
                yield
            finally:
                service.terminate()
        subprocess.run(["umount", "-q", f"{home}/root/overlay"], check=False)


@pytest.mark.slow
def test_podman(tmp_path, podman):
    spec = spec_in(tmp_path)
    assert check_layers("docker", spec) == ["overlayfs", str(os.getuid() or 65534)]
    assert eventually(lambda: not containers_of(spec.root))
    with pytest.raises(SandboxError, match="colon"):
        start_builtin("docker", dataclasses.replace(spec, files={tmp_path / "a:rw": ""}))
