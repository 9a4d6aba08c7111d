"""Runs an MCP server, and ends all that it started when it or DevAssist is gone.

A script for the standard library alone. The SDK starts it as the leader of a process group.
"""

import os
import signal
import subprocess
import sys
import time


def supervise(parent: int, command: list[str]) -> None:
    """Run the command until it or the parent ends, then kill the whole process group."""
    signal.signal(signal.SIGTERM, lambda *_: None)  # The server gets it too; outlive it.
    try:
        server = subprocess.Popen(command)
        while server.poll() is None and os.getppid() == parent:
            time.sleep(0.05)
    except OSError as error:
        os.write(2, f"{command[0]}: {error.strerror}\n".encode())
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    supervise(int(sys.argv[1]), sys.argv[2:])
