"""Temporal's development server, on loopback."""

import json
import socket
import subprocess

from .machine import eventually


class DevServer:
    def __init__(self, program, database=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.program, self.address = program, f"127.0.0.1:{port}"
        self._flags = ["--headless", "--ip", "127.0.0.1", "--port", str(port)]
        self._flags += ["--db-filename", database] if database else []

    def start(self):
        command, quiet = [self.program, "server", "start-dev", *self._flags], subprocess.DEVNULL
        self._process = subprocess.Popen(command, stdout=quiet, stderr=quiet)
        assert eventually(
            lambda: self.ask("operator", "namespace", "describe", "-n", "default"), 90
        )

    def stop(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def ask(self, *words):
        command = [self.program, *words, "--address", self.address, "--output", "json"]
        done = subprocess.run(command, capture_output=True, check=False)
        return None if done.returncode else done.stdout.decode()

    def workflows(self):
        return json.loads(self.ask("workflow", "list") or "[]")
