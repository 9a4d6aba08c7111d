"""The model is too small to fix anything, which makes it a good source of nonsense."""

import json
import subprocess
from dataclasses import replace

import pytest
from live_servers import CONTEXT_LENGTH, MODEL

from devassist import (
    ContextOverflow,
    Message,
    ModelConfig,
    ModelRequest,
    ProviderError,
    ToolCall,
    ToolSpec,
)
from devassist_builtin.providers import devassist_providers
from support.machine import COMMAND
from support.projects import BUGGY, TESTS, lay_out, tree

KEY = "unchecked-by-local-servers"
ROUTES = {
    "ollama": ("ollama", "ollama_url", ""),
    "ollama-chat": ("chat", "ollama_url", "/v1"),
    "ollama-responses": ("openai", "ollama_url", "/v1"),
    "ollama-messages": ("anthropic", "ollama_url", ""),
    "llama-server": ("chat", "llama_server_url", "/v1"),
}
READ = ToolSpec(
    "read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
)
CALL = ToolCall("call00001", "read", '{"path": "story.txt"}')
REQUEST = ModelRequest(
    system="You tell long stories.",
    messages=[
        Message(role="user", text="Read story.txt, and go on with the story at length."),
        Message(role="assistant", calls=(CALL,)),
        Message(role="tool", text="Once upon a time", answers=CALL),
    ],
    tools=[READ],
    max_output_tokens=16,
    timeout=120,
)


@pytest.fixture(params=ROUTES)
def route(request):
    vendor, server, path = ROUTES[request.param]
    return vendor, request.getfixturevalue(server) + path


def model_at(route, name=MODEL):
    vendor, url = route
    provider = next(provider for provider in devassist_providers() if provider.name == vendor)
    return provider.create(ModelConfig(name=name, base_url=url, api_key=KEY))


def test_a_history_with_calls_gets_a_counted_reply_that_can_be_sent_back(route):
    model = model_at(route)
    reply = model.complete(REQUEST)
    assert reply.text and 0 < reply.usage.output_tokens <= REQUEST.max_output_tokens
    said = Message(role="assistant", text=reply.text, raw=reply.raw)
    longer = replace(
        REQUEST, messages=[*REQUEST.messages, said, Message(role="user", text="More.")]
    )
    assert model.complete(longer).usage.input_tokens > reply.usage.input_tokens


@pytest.mark.parametrize("route", [name for name in ROUTES if "ollama" in name], indirect=True)
def test_an_unknown_model_is_final(route):
    with pytest.raises(ProviderError, match="No model absent") as caught:
        model_at(route, "absent").complete(REQUEST)
    assert not caught.value.transient


@pytest.mark.parametrize("route", ["ollama", "llama-server"], indirect=True)
def test_too_long_a_prompt_is_an_overflow(route):
    too_long = Message(role="user", text="word " * 2 * CONTEXT_LENGTH)
    with pytest.raises(ContextOverflow):
        model_at(route).complete(replace(REQUEST, messages=[too_long]))


def test_a_run_ends_cleanly_and_leaves_the_project_alone(route, tmp_path, monkeypatch):
    vendor, url = route
    project = lay_out(tmp_path / "project", {"stats.py": BUGGY, "test_stats.py": TESTS})
    before = tree(project)
    monkeypatch.setenv("DEVASSIST_API_KEY", KEY)
    command = [COMMAND, "fix", project, "--model", f"{vendor}:{MODEL}", "--base-url", url]
    command += ["--max-iterations", "2", "--max-reply-tokens", "100", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    result = json.loads(done.stdout)
    print({name: result[name] for name in ("status", "reason", "iterations", "usage")})
    assert (done.returncode, result["status"]) in ((1, "not_fixed"), (3, "limit")), done.stderr
    assert "Traceback" not in done.stderr
    assert tree(project) == before
