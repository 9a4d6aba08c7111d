"""Redis, on loopback."""

import contextlib
import socket
import subprocess
import tempfile

from .machine import eventually, need_program


@contextlib.contextmanager
def running_redis():
    """Yields the server's process, with its `address`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [need_program("redis-server"), "--port", str(port), "--bind", "127.0.0.1"]

    def answers():
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, "--save", ""], cwd=folder, stdout=subprocess.DEVNULL) as server,
    ):
        server.address = f"redis://127.0.0.1:{port}/0"
        try:
            assert eventually(answers)
            yield server
        finally:
            server.kill()
