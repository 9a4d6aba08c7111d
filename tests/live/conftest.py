import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

import live_servers


@pytest.fixture(scope="session")
def ollama():
    with live_servers.ollama() as url_and_gguf:
        yield url_and_gguf


@pytest.fixture(scope="session")
def ollama_url(ollama):
    return ollama[0]


@pytest.fixture(scope="session")
def llama_server_url(ollama):
    with live_servers.llama_server(ollama[1]) as url:
        yield url


@pytest.fixture(scope="module")
def small_model_url():
    with live_servers.small_model() as (url, _):
        yield url


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No server sees the developer's keys, and no run their config."""
    for name in list(os.environ):
        is_setting = name.startswith(("DEVASSIST_", "OPENAI_", "ANTHROPIC_", "OLLAMA_"))
        if name.endswith("_API_KEY") or (is_setting and name != "DEVASSIST_SANDBOX"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DEVASSIST_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)
