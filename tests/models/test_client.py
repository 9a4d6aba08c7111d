"""The client's side of a request, with a model and a clock that the test makes."""

from devassist import Message, Provider, Reply, TokenUsage, ToolCall
from devassist.agent.state import State
from devassist.events.bus import Events
from devassist.events.secrets import Secrets
from devassist.guard import Budget, Limits
from devassist.guard.time_budget import TimeBudget
from devassist.models.client import ModelClient
from devassist.models.estimate import size_of
from devassist.models.selection import Rung
from devassist.settings.schema import Settings

KEY = "sk-test-0123456789abcdef"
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


def test_a_notice_counts_toward_the_input():
    told = sent_after_telling("é" * 1000, places_notices=True)
    assert size_of(told) > size_of(sent_after_telling(places_notices=True)) + 2000
