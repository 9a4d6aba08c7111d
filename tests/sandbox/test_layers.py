"""Layers: the user's folders, which each sandbox may change for itself alone."""

import os
import sys

import pytest

from devassist.environment.interpreter import find_interpreter
from devassist_sandbox import SandboxSpec, start_builtin

LONG_AGO = 10**9
CHANGE = """set -e
cd node_modules
echo changed > pkg/deep/index.js; touch -d @5 pkg/deep/index.js; mkdir .vite-temp pkg/deep/new
rm -r old; mkdir old; ls old; cat pkg/deep/index.js
echo built >> "$CACHE/entry"; cat "$CACHE/entry"
echo new > ../target/made; echo through > absolute; cat ../packages/a/node_modules/file
"""


def state(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def spec(tmp_path):
    root, cache = tmp_path / "my projéct", tmp_path / "cache"
    modules, inner = root / "node_modules", root / "packages/a/node_modules"
    names = ("pkg/deep/index.js", "old/file", "secret.txt", "secrets/key")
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
        env={"CACHE": str(cache)},
    )


def output(sandbox, command):
    return sandbox.run(command, timeout=30).output.split()


def check_layers(kind, spec):
    before = state(spec.root.parent)
    with start_builtin(kind, spec) as one, start_builtin(kind, spec) as other:
        assert output(one, CHANGE) == ["changed", "warm", "built", "through"]
        assert not [path for path in one.changes() if "node_modules" in path or "target" in path]
        look = 'cd node_modules; cat pkg/deep/index.js old/file "$CACHE/entry"; ls ../target'
        assert output(other, f"{look}; stat -c %Y old/file") == [*["warm"] * 3, str(LONG_AGO)]
        other.write_bytes("packages/a/source.js", b"patched")
        assert output(other, "cat node_modules/a/source.js") == ["patched"]
        if one.is_isolated:
            hidden = "cd node_modules; mv secrets moved; cat secret.txt */key /.layers/$PWD/*/key"
            assert "warm" not in output(other, hidden)
        assert state(spec.root.parent) == before
        return output(one, "stat -f -c %T node_modules; id -u")


def test_a_layer_is_warm_writable_and_private(spec, any_sandbox):
    print(check_layers(any_sandbox, spec))
