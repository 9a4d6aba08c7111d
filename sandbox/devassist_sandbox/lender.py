"""Shows an engine root's layers as `nobody`'s, for as long as a container takes to start.

An overlay keeps its own hold on them. A separate process makes the mounts and takes them away,
so that none is left if we are killed.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence

# The package's own imports are skipped, since every container would wait for them.
LEND = f"""\
import sys
sys.modules["{__package__}"] = package = type(sys)("{__package__}")
package.__path__ = sys.argv[1:]
from {__name__} import serve
serve()
"""


@contextlib.contextmanager
def lending(layers: Sequence[str], user: tuple[int, int]) -> Iterator[dict[str, str]]:
    """For each layer, a folder in which the user has the rights that we have in it.

    A layer is left out if the kernel refuses.
    """
    if not layers or os.getuid() == user[0]:
        yield {path: os.path.realpath(path) for path in layers}
        return
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", LEND, os.path.dirname(__file__)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as lender:
        print(json.dumps([layers, user]), file=lender.stdin, flush=True)
        yield json.loads(next(iter(lender.stdout or ()), "{}"))


def serve() -> None:
    """Mount the layers that the input names, say where, and unmount them when it closes."""
    from . import namespace_launcher as kernel

    layers, user = json.loads(input())
    with contextlib.ExitStack() as undo:
        folder = tempfile.mkdtemp(prefix="devassist-")
        undo.callback(os.rmdir, folder)
        # An engine that does not see our mounts then finds no layer, rather than an empty one.
        kernel.mount_memory(folder, "mode=700")
        undo.callback(kernel.call, "umount2", folder, kernel.DETACH)
        trees = kernel.lend_layers(layers, tuple(user))
        places = {path: os.path.realpath(path) for path in layers if path not in trees}
        for path, tree in trees.items():
            if tree:
                places[path] = f"{folder}/{tree}"
                kernel.attach(tree, places[path])
        print(json.dumps(places), flush=True)  # noqa: T201 (our answer)
        sys.stdin.read()
