"""Choosing and configuring a provider, which makes no request."""

import subprocess
import sys

import pytest
from provider_apis.conversation import Conversation
from provider_apis.server import KEY, Turn

from devassist import ModelConfig, UsageError

URL_VARIABLES = {
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "ollama": "OLLAMA_HOST",
}


def test_vendors_come_in_order_with_a_default_model_and_prices(providers):
    vendors = [provider for provider in providers.values() if provider.default_model]
    assert [provider.name for provider in vendors] == ["gemini", "openai", "anthropic"]
    assert all(provider.key_variables and provider.price_list for provider in vendors)
    assert {name for name, p in providers.items() if p.is_free} == {"ollama"}


@pytest.mark.parametrize("vendor", ["gemini", "openai", "anthropic"])
def test_a_missing_key_is_named(providers, vendor):
    with pytest.raises(UsageError, match=f"{vendor.upper()}_API_KEY"):
        providers[vendor].create(ModelConfig(name="small"))


@pytest.mark.parametrize(("vendor", "name"), [("chat", "small"), ("chat", ""), ("ollama", "")])
def test_a_missing_name_or_server_is_a_usage_error(providers, vendor, name):
    with pytest.raises(UsageError, match=f"--model {vendor}:NAME"):
        providers[vendor].create(ModelConfig(name=name))


@pytest.mark.slow
def test_no_sdk_is_imported_until_it_is_preloaded():
    script = """
import importlib, sys
from devassist import ModelConfig
from devassist_builtin.providers import devassist_providers
providers = [provider for provider in devassist_providers() if provider.imports]
for provider in providers[:5]:  # The clouds need settings.
    provider.create(ModelConfig(name="small", base_url="http://127.0.0.1:1", api_key="key"))
print(*sorted({"openai", "anthropic", "google.genai", "httpx2"} & set(sys.modules)), end="")
for provider in providers:
    for module in provider.imports:
        importlib.import_module(module)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("vendor", URL_VARIABLES)
def test_the_usual_variable_sets_the_endpoint(providers, serve, vendor, monkeypatch):
    api = serve(vendor, Turn("Done."))
    monkeypatch.setenv(URL_VARIABLES[vendor], api.url)
    model = providers[vendor].create(ModelConfig(name="small", api_key=KEY))
    assert model.endpoint.url == api.url
    assert Conversation(model, api).turn().text == "Done."


@pytest.mark.parametrize("vendor", URL_VARIABLES)
def test_a_bad_endpoint_variable_is_named(providers, vendor, monkeypatch):
    monkeypatch.setenv(URL_VARIABLES[vendor], "localhost:port")
    with pytest.raises(UsageError, match=URL_VARIABLES[vendor]):
        providers[vendor].create(ModelConfig(name="small", api_key=KEY))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://localhost:11434"),
        ("0.0.0.0", "http://localhost:11434"),
        (":9000", "http://localhost:9000"),
        ("http://0.0.0.0:9000/", "http://localhost:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("box/ollama", "http://box:11434/ollama"),
        ("https://box/v1", "https://box"),
    ],
)
def test_the_forms_of_ollama_host(providers, monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert providers["ollama"].create(ModelConfig(name="small")).endpoint.url == url


def test_a_local_server_is_reached_without_the_proxy(talk, serve, vendor, monkeypatch):
    proxy = serve(vendor, Turn("From the proxy."))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    assert talk(vendor, Turn("Done.")).turn().text == "Done."
