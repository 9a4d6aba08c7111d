"""The client's side of a request, with a model and a clock that the test makes."""

import pytest

from devassist import Message, Provider, ProviderError, Reply, TokenUsage, ToolCall
from devassist.agent.state import State
from devassist.events.bus import Events
from devassist.events.secrets import Secrets
from devassist.events.types import CheckpointWritten
from devassist.guard import Budget, Limits
from devassist.guard.budget import LimitReached, unsettled
from devassist.guard.time_budget import TimeBudget
from devassist.models.client import ModelClient
from devassist.models.estimate import size_of
from devassist.models.reply_limits import own_limit
from devassist.models.selection import Rung
from devassist.settings.schema import Settings

KEY = "sk-test-0123456789abcdef"
SONNET = {"name": "claude-sonnet-5-5", "price_list": "anthropic"}
CALL = ToolCall("1", "read", "{}")
ANSWER = Reply(text="Done.", usage=TokenUsage(input_tokens=20, output_tokens=10))


class Service:
    """A model that plays steps, the last for ever, and a client of it."""

    def __init__(self, *steps, name="m", limits=None, settings=None, rungs_above=0, **provider):
        self.steps, self.requests, self.waits = steps, [], []
        self.events = Events()
        self.events.secrets = Secrets([KEY])
        self.budget = Budget(limits or Limits(), lambda: sum(self.waits))
        source = Provider(name="test", create=print, **provider)
        rung = Rung(f"test:{name}", source, self, settings or Settings())
        self.client = ModelClient(
            rung, TimeBudget(self.budget), self.events, self.waits.append, rungs_above=rungs_above
        )

    @property
    def limits_sent(self):
        return [request.max_output_tokens for request in self.requests]

    def complete(self, request):
        self.requests.append(request)
        step = self.steps[min(len(self.requests), len(self.steps)) - 1]
        step = step(request) if callable(step) else step
        if isinstance(step, Exception):
            raise step
        return step

    def ask(self, history=None):
        return self.client.next_reply("", history or [Message(role="user", text="Go.")], [])


def sent_after_telling(*texts, **provider):
    state = State(history=[Message(role="tool", text="x = 1", answers=CALL)])
    for text in texts:
        state.tell(text)
    service = Service(ANSWER, **provider)
    service.ask(state.history)
    return service.requests[0]


def test_the_harness_speaks_beside_a_result_and_without_keys():
    [sent] = sent_after_telling(f"Rejected: {KEY}", "[3 turns left]", places_notices=True).messages
    assert sent.text == "x = 1" and KEY not in sent.notice
    assert sent.notice.startswith("Rejected: ") and sent.notice.endswith("\n\n[3 turns left]")


def test_a_provider_that_knows_no_notices_gets_them_in_the_text():
    [sent] = sent_after_telling("[3 turns left]").messages
    assert (sent.text, sent.notice) == ("x = 1\n\n[3 turns left]", "")


def test_a_checkpoint_keeps_a_notice_without_its_keys():
    told = Message(role="tool", text="x = 1", answers=CALL, notice=f"Rejected: {KEY}")
    event = CheckpointWritten(
        number=0, phase="plan", kept=0, messages=[told], changes=[], fields={}, unused_replies=0
    )
    secrets = Secrets([KEY])
    stored = secrets.hidden_in(event)
    assert KEY not in stored.messages[0].notice
    assert secrets.restored_in(stored).messages == [told]


def test_a_notice_counts_toward_the_input():
    told = sent_after_telling("é" * 1000, places_notices=True)
    assert size_of(told) > size_of(sent_after_telling(places_notices=True)) + 2000


def thinks_to_the_end(request):
    usage = TokenUsage(input_tokens=20, output_tokens=request.max_output_tokens)
    return Reply(cut_off=True, usage=usage)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("claude-sonnet-5-5", 128_000),
        ("claude-sonnet-4-6", 128_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 64_000),
        ("claude-sonnet-4-20250514", 64_000),
        ("anthropic/claude-haiku-4.5", 64_000),
        ("claude-opus-4-1", 32_000),
        ("claude-opus-4-8", 128_000),
        ("gpt-6.2-sol", 128_000),
        ("gpt-4o-mini", 16_384),
        ("gemini-4-hydrogen", 65_536),
        ("openai/gpt-oss-20b", None),
        ("qwen3-claude-distill", None),
    ],
)
def test_a_models_own_limit(name, limit):
    assert own_limit(name) == limit


def test_a_request_has_the_models_limit_the_time_to_use_it_and_the_effort():
    limits, settings = Limits(max_seconds=10_000), Settings(effort="low")
    service = Service(ANSWER, limits=limits, settings=settings, **SONNET)
    service.ask()
    [request] = service.requests
    assert (request.max_output_tokens, request.effort) == (128_000, "low")
    assert request.timeout > 3600


def test_twenty_turns_and_some_broken_replies_fit_the_default_caps():
    turn = Reply(text="On.", usage=TokenUsage(input_tokens=15_000, output_tokens=2000))
    dropped = ProviderError("dropped", transient=True, may_be_billed=True)
    service = Service(*[dropped, turn] * 4, turn, **SONNET)
    for _ in range(20):
        service.ask()
    assert min(service.limits_sent) == 32_000


def test_the_limit_shrinks_to_the_money_that_is_left():
    service = Service(thinks_to_the_end, limits=Limits(max_cost=0.5), **SONNET)
    with pytest.raises(LimitReached, match="max_cost"):
        for _ in range(9):
            service.ask()
    assert service.limits_sent[0] == 32_000 and 0.49 < service.budget.cost_usd <= 0.5


def test_a_limit_that_is_refused_is_halved_for_good():
    refusal = ProviderError("max_tokens: 128000 > 64000, which is the maximum allowed")
    service = Service(refusal, ANSWER, **SONNET)
    service.ask()
    service.ask()
    assert (service.limits_sent, service.waits) == ([128_000, 64_000, 64_000], [])


@pytest.mark.parametrize(("stated", "second"), [(None, 32_000), (8192, 8192)])
def test_an_unknown_model_that_ran_out_thinking_gets_more_room(stated, second):
    service = Service(thinks_to_the_end, settings=Settings(max_reply_tokens=stated))
    service.ask()
    service.ask()
    assert service.limits_sent == [8192, second]


def test_a_service_is_waited_for_as_long_as_it_asks_and_at_no_cost():
    refusals = [ProviderError("slow down", transient=True, retry_after=s) for s in [40] * 7 + [300]]
    service = Service(*refusals, ANSWER, **SONNET)
    assert service.ask().text == "Done."
    assert service.waits == [40] * 7 + [300]
    assert unsettled(service.budget) == {"tokens": 0, "cost_usd": 0}


def test_a_declined_reply_is_booked_at_its_stated_usage():
    service = Service(ProviderError("declined", may_be_billed=True, usage=ANSWER.usage), **SONNET)
    with pytest.raises(ProviderError, match="declined"):
        service.ask()
    assert (service.budget.output_tokens, unsettled(service.budget)["tokens"]) == (10, 0)


@pytest.mark.parametrize(
    ("busy", "rungs_above", "seconds", "waited"),
    [(True, 0, 1800, 91.5), (True, 0, 60, 31.5), (True, 1, 1800, 7.5), (False, 0, 1800, 7.5)],
)
def test_patience_with_a_service_that_names_no_wait(busy, rungs_above, seconds, waited):
    error = ProviderError("overloaded", transient=True, busy=busy)
    service = Service(error, limits=Limits(max_seconds=seconds), rungs_above=rungs_above)
    with pytest.raises(ProviderError, match="overloaded"):
        service.ask()
    assert sum(service.waits) == waited


@pytest.mark.parametrize(
    ("url", "name", "is_priced"),
    [
        ("https://api.groq.com/openai/v1", "openai/gpt-oss-120b", True),
        ("https://API.deepseek.com:443", "deepseek-chat", True),
        ("https://api.moonshot.ai/v1", "kimi-k2.5", True),
        ("https://api.deepseek.com", "unlisted", False),
        ("http://localhost:8080/v1", "gpt-4o", False),
        ("https://llm.example.org/v1", "gpt-4o", False),
        ("https://api.deepseek.com.example.org", "deepseek-chat", False),
        ("https://api.deepseek.com@example.org", "deepseek-chat", False),
    ],
)
def test_a_compatible_server_is_priced_by_its_host(url, name, is_priced):
    rung = Rung(f"chat:{name}", Provider(name="chat", create=print), None, Settings(), url)
    assert (rung.price is not None) == is_priced
    assert rung.max_reply_tokens == 8192
