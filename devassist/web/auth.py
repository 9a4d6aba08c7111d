"""Who may come in: the secrets, and the names that the server answers to."""

import hmac
import ipaddress
import os
import re
import secrets
from collections.abc import Iterable

from ..util.errors import UsageError

TOKEN_VARIABLE = "DEVASSIST_TOKEN"
SHORTEST_TOKEN = 16
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
EVERY_ADDRESS = ("0.0.0.0", "::")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


class Access:
    """The server's credentials and host names, and the checks of a request against them."""

    def __init__(self, given_token: str | None, hosts: Iterable[str]) -> None:
        self._token = given_token or secrets.token_urlsafe(24)
        # The link is printed, and so may be logged. A token that outlives this process is not.
        self.link_token = secrets.token_urlsafe(24) if given_token else self._token
        # The browser stores it, where the next program on this port could read it. So it ends
        # with this process.
        self.page_key = secrets.token_urlsafe(24)
        self._hosts = {*LOOPBACK_NAMES, *hosts} - {*EVERY_ADDRESS}

    def knows_host(self, header: str) -> bool:
        """Whether a Host header names this server, on any port: a tunnel or a proxy has its own."""
        return _name_in(header) in self._hosts

    def is_token(self, text: str) -> bool:
        return _same(text, self._token)

    def opens_page(self, text: str) -> bool:
        """Whether a link with this token may open the page."""
        return _same(text, self.link_token) | self.is_token(text)

    def is_page_key(self, text: str) -> bool:
        return _same(text, self.page_key)


def take_token() -> str | None:
    """Read the user's token, and remove it from the environment so that no run inherits it."""
    token = os.environ.pop(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise UsageError(
            f"{TOKEN_VARIABLE} must be {SHORTEST_TOKEN} or more ASCII characters, with no space;"
            " unset it to have one made"
        )
    return token or None


def host_name(text: str, flag: str) -> str:
    """A flag's host name or address in its normal form. Raises `UsageError` for anything else."""
    try:
        return str(ipaddress.ip_address(text.strip("[]")))
    except ValueError:
        if ":" in text or not (name := _name_in(text)):
            raise UsageError(
                f"{flag} takes a name or an address, with no scheme, port or *; not {text!r}"
            ) from None
        return name


def _name_in(header: str) -> str | None:
    match = _HOST.fullmatch(header.lower())
    return match and (match[1] or match[2])


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode("utf-8", "replace"), secret.encode())
