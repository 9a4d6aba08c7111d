import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from provider_apis import APIS
from provider_apis.conversation import Conversation
from provider_apis.server import KEY

from devassist import ModelConfig
from devassist_builtin.providers import devassist_providers


@pytest.fixture
def providers():
    return {provider.name: provider for provider in devassist_providers()}


@pytest.fixture(params=APIS)
def vendor(request):
    return request.param


@pytest.fixture
def serve():
    """Starts an API, by its vendor or class. The test fails if any request broke one of its rules."""
    started = []

    def start(vendor, *steps):
        started.append(APIS.get(vendor, vendor)(*steps))
        return started[-1]

    yield start
    for api in started:
        api.stop()
    assert [rule for api in started for rule in api.broken_rules] == []


@pytest.fixture
def talk(serve, providers):
    def start(vendor, *steps, name="small"):
        api = serve(vendor, *steps)
        config = ModelConfig(name=name, base_url=api.url, api_key=KEY)
        return Conversation(providers[vendor].create(config), api)

    return start
