"""What a run says of its models' prices. No request is made."""

import pytest

from devassist.models.keys import Keys
from devassist.models.selection import choose_models, warn_of_missing_prices
from devassist.settings.schema import Settings
from devassist_builtin.providers import devassist_providers

ELSEWHERE = "https://models.invalid/v1"


def warnings_for(**settings):
    providers, warnings = {provider.name: provider for provider in devassist_providers()}, []
    models = choose_models(Settings(**settings), providers, Keys(providers), "fix", None)
    warn_of_missing_prices(models, warnings.append)
    return warnings


def test_each_model_that_the_cost_cap_cannot_hold_is_named():
    first, second = warnings_for(model="chat:a", critic="chat:b", base_url=ELSEWHERE)
    assert "cost cap does not apply" in first and '[prices."chat:a"]' in first
    assert "chat:b" in second


@pytest.mark.parametrize("host", ["localhost", "127.0.0.2", "[::1]", "0.0.0.0"])
def test_a_model_on_this_machine_is_not(monkeypatch, host):
    assert warnings_for(model="chat:a", base_url=f"http://{host}:8080") == []
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}:8080")
    assert warnings_for(model="openai:unheard-of") == []


def test_nor_is_one_that_is_free_or_has_a_price():
    prices = {"a": {"input": 1, "output": 1}}
    assert warnings_for(model="chat:a", base_url=ELSEWHERE, prices=prices) == []
    assert warnings_for(model="ollama:a", base_url=ELSEWHERE) == []
