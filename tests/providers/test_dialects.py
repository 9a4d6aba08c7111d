"""What only one provider does."""

import json

import pytest
from provider_apis.chat import chunk, openai_error
from provider_apis.conversation import Conversation
from provider_apis.messages import Messages
from provider_apis.ollama import Ollama
from provider_apis.server import KEY, Call, Raw, Turn

from devassist import ContextOverflow, ModelConfig, ProviderError, ToolSpec, UsageError


def stream(*events):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Raw(200, text, {"Content-Type": "text/event-stream"})


def test_anthropic_caches_the_system_prompt_and_the_history(talk):
    conversation = talk("anthropic", Turn("Done."))
    conversation.turn()
    [body] = conversation.api.requests
    assert body["cache_control"] == body["system"][0]["cache_control"] == {"type": "ephemeral"}


def test_anthropic_keeps_a_count_that_the_last_event_leaves_null(talk):
    totals = {"input_tokens": None, "output_tokens": 5}
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": totals},
        {"type": "message_stop"},
    ]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    usage = talk("anthropic", Raw(200, text)).turn().usage
    assert (usage.input_tokens, usage.output_tokens) == (9, 5)


def test_anthropic_counts_what_it_would_send(talk):
    conversation = talk("anthropic", Turn("", [Call("read")]), Raw(200, {"input_tokens": 77}))
    conversation.turn()
    assert conversation.model.count_tokens(conversation.request()) == 77
    sent, counted = conversation.api.requests
    assert (counted["tools"], counted["system"]) == (sent["tools"], sent["system"])
    assert len(counted["messages"]) == 3


@pytest.mark.parametrize("answer", [Messages.rate_limit, Raw(200, {}), Raw(200, "<html>"), None])
def test_a_failed_count_is_a_provider_error(talk, answer):
    conversation = talk("anthropic", answer)
    with pytest.raises(ProviderError):
        conversation.model.count_tokens(conversation.request())
    assert len(conversation.api.requests) == 1


def test_anthropic_asks_for_a_workspace_and_sends_it(talk, monkeypatch):
    refusal = Messages.error(400, "anthropic-workspace-id is required", "invalid_request_error")
    conversation = talk("anthropic", refusal, Turn("Done."))
    with pytest.raises(ProviderError, match="Set ANTHROPIC_WORKSPACE_ID"):
        conversation.turn()
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    conversation.turn()
    assert [sent["anthropic-workspace-id"] for sent in conversation.api.headers] == [
        None,
        "wrkspc_1",
    ]


def test_anthropic_sends_a_token_as_a_bearer(providers, serve):
    api, provider = serve("anthropic", Turn("Done.")), providers["anthropic"]
    variable = provider.key_variables[1]
    config = ModelConfig(name="small", base_url=api.url, api_key=KEY, key_variable=variable)
    Conversation(provider.create(config), api).turn()
    [sent] = api.headers
    assert variable == "ANTHROPIC_AUTH_TOKEN"
    assert (sent["Authorization"], sent["X-Api-Key"]) == (f"Bearer {KEY}", None)


def test_anthropic_says_why_it_declined(talk):
    with pytest.raises(ProviderError, match=r"declined to answer \(cyber: It could do harm\)"):
        talk("anthropic", Turn("I", ending="declined")).turn()


def test_openai_keeps_one_cache_key(talk):
    conversation = talk("openai", Turn("Hm."))
    conversation.turn(), conversation.turn()
    first, second = conversation.api.requests
    assert first["prompt_cache_key"] == second["prompt_cache_key"]
    assert second["input"][:1] == first["input"]


def test_openai_drops_reasoning_that_came_unsigned(talk):
    call = {"type": "function_call", "id": "fc_9", "call_id": "a", "name": "read", "arguments": ""}
    output = [{"type": "reasoning", "id": "rs_9", "summary": []}, call]
    done = {"type": "response.completed", "response": {"status": "completed", "output": output}}
    conversation = talk("openai", stream(done), Turn("Done."))
    conversation.turn(), conversation.turn()
    kinds = [item["type"] for item in conversation.api.requests[-1]["input"]]
    assert kinds == ["message", "function_call", "function_call_output"]


def test_gemini_gets_references_inlined_and_refused_keywords_dropped(talk):
    labels = {"type": "object", "propertyNames": {"pattern": "^a"}, "additionalProperties": False}
    node = {
        "type": "object",
        "properties": {"labels": labels, "next": {"$ref": "#/$defs/a~1node"}},
        "required": ["labels", "undescribed"],
    }
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"a/node": node},
        "type": "object",
        "properties": {
            "nodes": {"type": "array", "items": {"$ref": "#/$defs/a~1node", "description": "One."}},
            "propertyNames": {"oneOf": [{"const": "x"}, {"type": "array", "uniqueItems": True}]},
            "both": {"allOf": [{"properties": {"a": True}}, {"properties": {"b": {"default": 1}}}]},
            "lost": {"$ref": "#/$defs/missing"},
        },
    }
    conversation = talk("gemini", Turn("Done."))
    conversation.turn(tools=[ToolSpec("plant", "Plant a tree.", schema)])
    [sent] = conversation.api.schemas(conversation.api.requests[0])
    inlined = {
        "type": "object",
        "description": "One.",
        "properties": {"labels": {"type": "object"}, "next": {"type": "object"}},
        "required": ["labels"],
    }
    assert sent["properties"] == {
        "nodes": {"type": "array", "items": inlined},
        "propertyNames": {"anyOf": [{"enum": ["x"]}, {"type": "array", "items": {}}]},
        "both": {"properties": {"a": {}, "b": {}}},
        "lost": {},
    }


@pytest.mark.parametrize("reason", ["CONTINUATION", "MALFORMED_FUNCTION_CALL"])
def test_gemini_neither_continues_nor_trusts_an_unfinished_reply(talk, reason):
    conversation = talk("gemini", Turn("So", ending=reason))
    assert conversation.turn().cut_off
    assert len(conversation.api.requests) == 1


def test_gemini_names_a_blocked_prompt(talk):
    with pytest.raises(ProviderError, match=r"declined.*BLOCKLIST"):
        talk("gemini", stream({"promptFeedback": {"blockReason": "BLOCKLIST"}})).turn()


@pytest.mark.parametrize(
    ("name", "setting", "version"),
    [("flash-latest", "", "v1beta"), ("3.1-pro-preview", "", "v1beta"), ("3.5-flash", "v1", "v1")],
)
def test_gemini_uses_the_version_that_has_every_model(talk, monkeypatch, name, setting, version):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_GENAI_API_VERSION", setting)
    conversation = talk("gemini", Turn("Done."), name=f"gemini-{name}")
    conversation.turn()
    assert conversation.api.paths[0].startswith(f"/{version}/models/gemini-{name}:")


@pytest.mark.parametrize(("setting", "length"), [("", 64_000), ("8192", 8192)])
def test_ollama_gets_a_long_context_and_may_not_truncate(talk, monkeypatch, setting, length):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", setting)
    conversation = talk("ollama", Turn("Done."))
    conversation.turn()
    [body] = conversation.api.requests
    assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (length, False, False)


@pytest.mark.parametrize("is_longer", [True, False])
def test_ollama_tries_the_servers_own_length_before_history_is_lost(talk, is_longer):
    steps = [Ollama.overflow, Turn("Done.") if is_longer else Ollama.overflow, Ollama.overflow]
    conversation, overflows = talk("ollama", *steps), []
    for _ in range(4):
        try:
            conversation.turn()
        except ProviderError as error:
            overflows.append(isinstance(error, ContextOverflow))
    lengths = [body["options"].get("num_ctx") for body in conversation.api.requests]
    assert lengths == [64_000, None] + [None if is_longer else 64_000] * 2
    assert overflows == [False] + [True] * (2 if is_longer else 3)


def test_a_bad_context_length_is_named(providers, monkeypatch):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "8k")
    with pytest.raises(UsageError, match="OLLAMA_CONTEXT_LENGTH"):
        providers["ollama"].create(ModelConfig(name="small"))


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_chat_tells_calls_apart_without_their_index(talk, index):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    first = {"id": "a", "function": {"name": "read", "arguments": {"path": "a"}}, **signed}
    second = {"id": "b", "function": {"name": "read", "arguments": '{"path": "b"}'}}
    chunks = [chunk({"tool_calls": [call | index]}) for call in (first, second)]
    conversation = talk("chat", stream(*chunks, chunk({}, "tool_calls")))
    arguments = [call.arguments for call in conversation.turn().calls]
    assert arguments == ['{"path": "a"}', '{"path": "b"}']
    conversation.turn()
    returned = conversation.api.requests[-1]["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in returned] == [signed["extra_content"], None]


def test_chat_reads_content_in_parts_and_usage_in_other_places(talk):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Done."}]
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 17}
    end = chunk({}, "stop") | {"x_groq": {"usage": usage}}
    reply = talk("chat", stream(chunk({"content": parts}), end)).turn()
    assert (reply.text, reply.usage.input_tokens, reply.usage.output_tokens) == ("Done.", 10, 7)


@pytest.mark.parametrize(
    ("refusal", "field", "value"),
    [
        ("Extra inputs are not permitted: stream_options", "stream_options", None),
        ("Unknown field cache_control", "cache_control", None),
        ("'max_tokens' is not supported. Use 'max_completion_tokens'", "max_tokens", None),
        ("`max_tokens` must be less than or equal to `4096`", "max_tokens", 4096),
        ("'max_tokens' is too large. The maximum context length is 4096", "max_tokens", 2160),
    ],
)
def test_chat_leaves_out_of_the_retry_what_the_server_refused(talk, refusal, field, value):
    conversation = talk("chat", openai_error(400, refusal), Turn("Done."), name="anthropic/small")
    with pytest.raises(ProviderError) as caught:
        conversation.turn()
    assert caught.value.transient and conversation.turn().text == "Done."
    refused, accepted = conversation.api.requests
    assert field in refused and accepted.get(field) == value
    assert conversation.api.reply_limit(accepted) <= 4321


@pytest.mark.parametrize(
    "error",
    [
        {"code": 400, "type": "exceed_context_size_error", "message": "Too long."},
        {"code": 400, "message": "This model's maximum context length is 4096 tokens."},
        {"code": 400, "message": "However, the model's context length is only 4096 tokens"},
    ],
)
def test_chat_knows_the_overflow_of_local_servers(talk, error):
    with pytest.raises(ContextOverflow):
        talk("chat", Raw(400, {"error": error})).turn()


@pytest.mark.parametrize("thought", [{"reasoning": "Hm."}, {"reasoning_content": ""}])
def test_chat_returns_reasoning_as_it_came(talk, thought):
    conversation = talk("chat", stream(chunk(thought), chunk({"content": "So."}, "stop")))
    conversation.turn(), conversation.turn()
    returned = conversation.api.requests[-1]["messages"][2]
    assert returned == {"role": "assistant", "content": "So.", **thought}


def test_chat_gives_deepseek_reasoning_in_the_turns_that_had_none(talk):
    thought = stream(chunk({"reasoning_content": "Hm.", "content": "So."}, "stop"))
    conversation = talk("chat", thought, stream(chunk({"content": "And."}, "stop")))
    conversation.turn(), conversation.turn(), conversation.turn()
    said = conversation.api.requests[-1]["messages"][2::2]
    assert [message["reasoning_content"] for message in said] == ["Hm.", ""]


def test_chat_keeps_reasoning_from_a_server_that_will_not_take_it_back(talk):
    thought = stream(chunk({"reasoning": "Hm.", "content": "So."}, "stop"))
    refusal = openai_error(400, "'messages.2' : property 'reasoning' is unsupported")
    conversation = talk("chat", thought, refusal, Turn("Done."))
    conversation.turn()
    with pytest.raises(ProviderError) as caught:
        conversation.turn()
    assert caught.value.transient and conversation.turn().text == "Done."
    assert "Hm." not in json.dumps(conversation.api.requests[-1])


def refused_call(written, is_streamed):
    error = {"type": "invalid_request_error", "code": "tool_use_failed", "message": "Failed"}
    body = {"error": error | {"failed_generation": written}}
    return stream(body) if is_streamed else Raw(400, body)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    "written",
    ['{"name": "read", "arguments": {"path": 1}}', '<function=read{"path": 1}></function>'],
)
def test_chat_passes_on_a_call_that_groq_refuses(talk, written, is_streamed):
    [call] = talk("chat", refused_call(written, is_streamed)).turn().calls
    assert (call.name, call.arguments) == ("read", '{"path": 1}')


def test_chat_asks_again_if_the_refused_call_is_no_call(talk):
    with pytest.raises(ProviderError) as caught:
        talk("chat", refused_call("I will mend credit_balance.", False)).turn()
    assert caught.value.transient


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
def test_chat_keeps_the_query_of_its_url_after_the_path(providers, serve, path):
    api = serve("chat", Turn("Done."))
    config = ModelConfig(name="m", base_url=f"{api.url}{path}?api-version=2024-10-21", api_key=KEY)
    Conversation(providers["chat"].create(config), api).turn()
    assert api.paths == ["/v1/chat/completions?api-version=2024-10-21"]
    assert api.headers[0]["api-key"] == KEY


def test_chat_sends_its_own_key(talk):
    conversation = talk("chat", Turn("Done."))
    conversation.turn()
    assert conversation.api.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_chat_sends_nothing_that_is_meant_for_openai(providers, serve, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: private")
    api = serve("chat", Turn("Done."))
    Conversation(providers["chat"].create(ModelConfig(name="small", base_url=api.url)), api).turn()
    assert "private" not in str(api.headers[0])
