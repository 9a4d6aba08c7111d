"""What every provider does with a service that works."""

import dataclasses
import json

import pytest
from provider_apis.server import ANSWER, INPUT, KEY, REASONING, Call, Turn

import devassist
from devassist import Message, ProviderError, TokenUsage, ToolCall, ToolSpec
from support.projects import FIXED

READ_A, READ_B = Call("read", '{"path": "a"}', "call_a"), Call("read", '{"path": "é"}', "call_b")


def test_text_and_calls_are_put_together_from_the_stream(talk, vendor):
    """The calls count although the finish reason is a plain stop."""
    reply = talk(vendor, Turn("Two\u2028files.", [READ_A, READ_B])).turn()
    assert (reply.text, reply.cut_off) == ("Two\u2028files.", False)
    assert reply.calls == tuple(ToolCall(c.id, c.name, c.arguments) for c in (READ_A, READ_B))


def test_one_request_carries_the_prompt_the_tools_and_the_limit(talk, vendor):
    conversation = talk(vendor, Turn("Done."))
    conversation.turn()
    [body] = conversation.api.requests
    assert conversation.api.reply_limit(body) == 4321
    assert all(text in json.dumps(body) for text in ("Be brief.", "Fix it.", "Read a file."))


def test_a_request_may_have_no_tools(talk, vendor):
    assert talk(vendor, Turn("Done.")).turn(tools=[]).text == "Done."


def test_usage_includes_the_cache_and_the_reasoning(talk, vendor):
    conversation = talk(vendor, Turn("Done."))
    assert conversation.turn().usage == TokenUsage(
        input_tokens=INPUT,
        output_tokens=ANSWER + REASONING,
        cache_read_tokens=conversation.api.cache_read,
        cache_write_tokens=conversation.api.cache_write,
    )


def test_missing_usage_is_not_zero(talk, vendor):
    assert talk(vendor, Turn("Done.", has_usage=False)).turn().usage is None


def test_signed_reasoning_returns_in_every_later_request(talk, vendor):
    conversation = talk(vendor, Turn("", [READ_A, READ_B]), Turn("Hm."), Turn("So.", [READ_A]))
    for _ in range(4):
        reply = conversation.turn()
        assert json.loads(json.dumps(reply.raw)) == reply.raw
    api = conversation.api
    returned = [api.returned_signatures(body) for body in api.requests]
    assert returned == [api.signatures[:count] for count in range(4)]


@pytest.mark.parametrize("call_id", ["", "same"])
def test_repaired_ids_replace_those_that_came(talk, vendor, call_id):
    calls = [Call("read", c.arguments, call_id) for c in (READ_A, READ_B)]
    conversation = talk(vendor, Turn("", calls))
    made = [call for _ in range(3) for call in conversation.turn().calls]
    api = conversation.api
    assert len({call.id for call in made}) == 6
    assert api.returned_signatures(api.requests[-1]) == api.signatures[:2]


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "chat"])
def test_broken_arguments_reach_the_core_and_are_never_sent_back(talk, vendor):
    conversation = talk(vendor, Turn("", [Call("read", '{"path": "unfinis')], "cut_off"))
    assert conversation.turn().calls[0].arguments == '{"path": "unfinis'
    conversation.turn()
    assert "unfinis" not in json.dumps(conversation.api.requests[-1])


def test_a_call_written_as_text_goes_back_as_a_call(talk, vendor):
    conversation = talk(vendor, Turn('{"name": "read", "arguments": {"path": "a"}}'), Turn("Ok."))
    [call] = conversation.turn().calls
    conversation.turn()
    assert f"result of {call.id}" in json.dumps(conversation.api.requests[-1])


def test_a_reply_cut_off_while_reasoning_can_be_followed(talk, vendor):
    conversation = talk(vendor, Turn(ending="cut_off"), Turn("Done."))
    assert conversation.turn().cut_off
    assert conversation.turn().text == "Done."


def test_half_a_character_does_not_spoil_the_history(talk, vendor):
    conversation = talk(vendor, Turn("Half \ud83d of it."), Turn("Done."))
    assert conversation.turn().text.startswith("Half ")
    assert conversation.turn().text == "Done."


@pytest.mark.parametrize("vendor", ["gemini", "openai", "anthropic", "chat"])
def test_a_filtered_reply_is_final(talk, vendor):
    with pytest.raises(ProviderError, match="declined") as caught:
        talk(vendor, Turn("I", ending="declined")).turn()
    assert not caught.value.transient and caught.value.usage.input_tokens == INPUT


def test_a_notice_and_a_follow_up_only_add_to_the_history(talk, providers, vendor):
    """The servers check the order of roles."""
    conversation = talk(vendor, Turn("", [READ_A, READ_B]), Turn("Done."))
    conversation.turn()
    result = dataclasses.replace(conversation.history[-1], notice="[2 turns left]")
    conversation.history[-1] = result if providers[vendor].places_notices else result.folded()
    conversation.model.complete(conversation.request())
    conversation.history += [Message(role="user", text=t) for t in ("Use Decimal.", "And round.")]
    conversation.turn()
    before, after = (
        json.dumps(body.get("messages") or body.get("input") or body["contents"])
        for body in conversation.api.requests[1:]
    )
    assert after.startswith(before.rstrip("]}"))
    assert after.index("[2 turns left]") < after.index("Use Decimal.") < after.index("And round.")
    is_apart = '"[2 turns left]"' in after
    assert is_apart == (vendor in ("openai", "anthropic"))


def test_a_schema_of_alternatives_is_sent_as_one_object(talk, vendor):
    text, number = {"type": "string"}, {"type": "integer"}
    schema = {
        "type": "object",
        "$defs": {
            "by_name": {"properties": {"id": text, "name": text}, "required": ["id", "name"]}
        },
        "oneOf": [{"$ref": "#/$defs/by_name"}, {"properties": {"id": number}, "required": ["id"]}],
        "allOf": [{"properties": {"page": number}, "required": ["page"]}],
    }
    conversation = talk(vendor, Turn("Done."))
    conversation.turn(tools=[ToolSpec("find", "Find one.", schema)])
    sent = json.dumps(conversation.api.requests[0], sort_keys=True)
    merged = {"id": {"anyOf": [text, number]}, "name": text, "page": number}
    assert f'"properties": {json.dumps(merged)}, "required": ["id", "page"]' in sent


def test_a_bug_is_fixed_from_end_to_end(serve, providers, vendor, project, monkeypatch):
    write = Call("write_file", json.dumps({"file_path": "stats.py", "content": FIXED}))
    finish = Call("finish", '{"summary": "One too many."}')
    api = serve(vendor, Turn("", [write, Call("no_such_tool")]), Turn("", [finish]))
    monkeypatch.setenv((*providers[vendor].key_variables, "DEVASSIST_API_KEY")[0], KEY)
    result = devassist.fix(project, model=f"{vendor}:small", base_url=api.url)
    assert (result.status, result.iterations) == ("fixed", 2)
    assert (project / "stats.py").read_text() == FIXED
    assert result.usage.input_tokens == 2 * INPUT
    assert api.returned_signatures(api.requests[-1]) == api.signatures[:1]
