"""The clouds' clients against loopback servers. Credentials are static, so none is looked for."""

import os
import sys

import pytest
from provider_apis import clouds
from provider_apis.conversation import Conversation
from provider_apis.server import INPUT, KEY, Call, Turn

from devassist import ModelConfig, ProviderError, UsageError
from devassist.guard.prices import listed_price

ROUTES = [
    ("bedrock", "claude-small", clouds.Bedrock),
    ("vertex", "claude-small", clouds.VertexClaude),
    ("vertex", "small", clouds.VertexGemini),
    ("azure", "small", clouds.Azure),
    ("foundry", "claude-small", clouds.Foundry),
]


@pytest.fixture(autouse=True)
def accounts(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "CLOUD_ML_")):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    monkeypatch.setitem(sys.modules, "azure.identity", None)


@pytest.fixture
def reach(serve, providers):
    def start(cloud, server, *steps, name="claude-small", **config):
        api = serve(server, *steps)
        model = providers[cloud].create(ModelConfig(name=name, base_url=api.url, **config))
        return Conversation(model, api)

    return start


@pytest.mark.parametrize(("cloud", "name", "server"), ROUTES)
def test_a_conversation_goes_through_the_clouds_client(reach, monkeypatch, cloud, name, server):
    for variable in (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
    ):
        monkeypatch.setenv(variable, "private")
    steps = Turn("", [Call("read")]), Turn("Done.")
    conversation = reach(cloud, server, *steps, name=name, api_key=KEY)
    first, second, api = conversation.turn(), conversation.turn(effort="low"), conversation.api
    assert (first.calls[0].name, second.text, second.usage.input_tokens) == ("read", "Done.", INPUT)
    assert api.returned_signatures(api.requests[1]) == api.signatures[:1]
    assert api.effort(api.requests[1]) == "low"
    assert "private" not in str(api.headers[0])


def test_bedrock_signs_with_aws_credentials_and_waits_when_throttled(reach, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    conversation = reach("bedrock", clouds.Bedrock, Turn("So", fault="error"))
    with pytest.raises(ProviderError) as caught:
        conversation.turn()
    assert caught.value.busy
    assert "Credential=AKIDEXAMPLE/" in conversation.api.headers[0]["Authorization"]


def test_credentials_that_cannot_be_read_are_final_and_free(reach, monkeypatch, tmp_path):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    with pytest.raises(ProviderError, match=r"absent\.json.*gcloud auth") as caught:
        reach("vertex", clouds.VertexClaude, Turn("Done.")).turn()
    assert not (caught.value.transient or caught.value.may_be_billed)


def test_azure_sends_a_token_as_a_bearer(reach):
    token = {"api_key": KEY, "key_variable": "AZURE_OPENAI_AD_TOKEN"}
    conversation = reach("azure", clouds.Azure, Turn("Done."), **token)
    conversation.turn()
    [sent] = conversation.api.headers
    assert (sent["Authorization"], sent["api-key"]) == (f"Bearer {KEY}", None)


@pytest.mark.parametrize(
    ("cloud", "settings", "advice"),
    [
        ("bedrock", {"AWS_REGION": ""}, "set AWS_REGION"),
        ("bedrock", {"AWS_REGION": "", "AWS_PROFILE": "absent"}, "profile .absent"),
        ("vertex", {"GOOGLE_CLOUD_PROJECT": ""}, "set GOOGLE_CLOUD_PROJECT"),
        ("vertex", {"GOOGLE_CLOUD_LOCATION": "a/b"}, "GOOGLE_CLOUD_LOCATION must be"),
        ("azure", {}, "set AZURE_OPENAI_ENDPOINT"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1"}, r"API_KEY.*agent\[azure\]"),
        ("foundry", {}, "set ANTHROPIC_FOUNDRY_RESOURCE"),
    ],
)
def test_a_missing_setting_is_named(providers, monkeypatch, cloud, settings, advice):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=advice):
        providers[cloud].create(ModelConfig(name="small"))


@pytest.mark.parametrize(
    ("cloud", "name"),
    [
        ("bedrock", "global.anthropic.claude-sonnet-5-6"),
        ("vertex", "claude-sonnet-5-6"),
        ("vertex", "gemini-4-hydrogen"),
        ("azure", "gpt-6.2-sol"),
        ("foundry", "claude-sonnet-5-6"),
    ],
)
def test_a_cloud_has_prices_and_is_never_the_default(providers, cloud, name):
    assert listed_price(providers[cloud].price_list, name)
    assert providers[cloud].default_model is None
