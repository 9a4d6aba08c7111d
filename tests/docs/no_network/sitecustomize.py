"""On an example's PYTHONPATH: Python may reach only a loopback server of the same process."""

import os
import sys
from contextlib import suppress

LOOPBACK = ("127.0.0.1", "::1", "localhost")
LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
bound = []


def is_ours(address):
    if isinstance(address, tuple) and address[0] in LOOPBACK:
        for server in bound:
            with suppress(OSError):
                if server.getsockname()[1] == address[1]:
                    return True
    return False


def refuse(target):
    """Not by an exception, which a client would catch and retry."""
    os.write(2, f"An example may not reach {target!r}.\n".encode())
    os._exit(1)


def watch(event, arguments):
    if event == "socket.bind":
        bound.append(arguments[0])
    elif event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if arguments[1] is not None and not is_ours(arguments[1]):
            refuse(arguments[1])
    elif event in LOOK_UPS:
        host = arguments[0]
        if host and os.fsdecode(host) not in LOOPBACK:
            refuse(host)


sys.addaudithook(watch)
