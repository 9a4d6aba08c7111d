"""Proxies and certificates. Every server and proxy here is on loopback."""

import os
import ssl
import subprocess

import pytest
from provider_apis import APIS
from provider_apis.conversation import Conversation
from provider_apis.server import KEY, Turn

from devassist import ModelConfig, ProviderError
from devassist_builtin.providers._http import proxy_for

PROXY = "http://127.0.0.1:3128"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


def ask(provider, url):
    model = provider.create(ModelConfig(name="small", base_url=url, api_key=KEY))
    return Conversation(model, None).turn().text


def behind_socks(server):
    """A server that is its own SOCKS5 proxy, whatever address is asked for."""

    class Proxy(server):
        def finish_request(self, connection, address):
            connection.recv(64)
            connection.sendall(b"\x05\x00")
            connection.recv(512)
            connection.sendall(b"\x05\x00\x00\x01" + bytes(6))
            super().finish_request(connection, address)

    return Proxy


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_socks_proxy_is_used(providers, serve, vendor, scheme, monkeypatch):
    proxy = serve(behind_socks(APIS[vendor]), Turn("Done."))
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_port}/")
    assert ask(providers[vendor], proxy.url.replace("127.0.0.1", "127.0.0.2")) == "Done."


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(providers, serve, monkeypatch):
    api = serve("chat", Turn("Done."))
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1080")
    with pytest.raises(ProviderError, match="ALL_PROXY must look like") as caught:
        ask(providers["chat"], api.url.replace("127.0.0.1", "127.0.0.2"))
    error = caught.value
    assert not (error.transient or error.may_be_billed or "hunter2" in str(error))
    assert ask(providers["chat"], api.url) == "Done."


@pytest.mark.parametrize(
    ("exempt", "url", "proxy"),
    [
        ("*", "https://api.corp.test", None),
        ("other.test, .CORP.test", "https://api.corp.test", None),
        ("*.corp.test:443", "https://api.corp.test", None),
        ("10.0.0.0/8", "https://10.1.2.3", None),
        ("[fd00::1]", "https://[fd00::1]", None),
        ("orp.test,corp.test:80,10.0.0.0/8", "https://api.corp.test", PROXY),
    ],
)
def test_the_forms_of_no_proxy(monkeypatch, exempt, url, proxy):
    monkeypatch.setenv("HTTPS_PROXY", PROXY.removeprefix("http://"))
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1080")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert proxy_for(url) == proxy


def test_a_custom_certificate_is_trusted_on_this_machine_too(
    providers, serve, tmp_path, monkeypatch
):
    certificate, key = tmp_path / "server.pem", tmp_path / "server.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    class Encrypted(APIS["chat"]):
        def server_activate(self):
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            super().server_activate()

    url = serve(Encrypted, Turn("Done.")).url.replace("http:", "https:")
    with pytest.raises(ProviderError, match="set SSL_CERT_FILE") as caught:
        ask(providers["chat"], url)
    assert not caught.value.transient
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(ProviderError, match="SSL_CERT_FILE cannot be read"):
        ask(providers["chat"], url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert ask(providers["chat"], url) == "Done."
