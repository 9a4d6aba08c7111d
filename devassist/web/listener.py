"""The socket, opened before anything slow so that a port in use is told at once."""

import errno
import ipaddress
import os
import socket

from ..util.errors import UsageError


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket, by IPv4 if the host has both. Raises `UsageError`."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise UsageError(f"--host: cannot find the address of {host}") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(f"port {port} is in use; give another --port, or 0 for any") from None
        cause = os.strerror(error.errno) if error.errno else error
        raise UsageError(f"cannot listen on {host}, port {port}: {cause}") from None


def is_loopback(address: str) -> bool:
    """Whether only this machine can reach the address."""
    return ipaddress.ip_address(address).is_loopback
