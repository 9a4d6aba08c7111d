"""`devassist.guard` by itself."""

import asyncio
import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx2
import pytest

from devassist import TokenUsage
from devassist.guard import (
    Breaker,
    BreakerOpen,
    BreakerPolicy,
    Budget,
    Candidate,
    LimitReached,
    Limits,
    VerificationFailed,
    Verifier,
    is_json_object,
    listed_price,
    matches_regex,
    may_be_billed,
    non_empty,
    stated_price,
    verify,
)
from devassist.guard.budget import unsettled
from devassist.guard.meter import MeteredRequest

PRICE = stated_price(input=1, output=10, cache_write=2, cache_read=0.1)


def test_it_loads_neither_the_loop_nor_an_sdk():
    code = "import sys, devassist.guard; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"devassist.agent", "devassist_sandbox", "openai", "genai_prices"} & set(loaded)


def test_the_reply_is_shortened_to_fit():
    assert Budget(Limits(max_tokens=5000)).reserve(4000, 8000, None).output_tokens == 1000
    # 4,000 tokens written to the cache are $0.008, which leaves $0.012.
    assert Budget(Limits(max_cost=0.02)).reserve(4000, 8000, PRICE).output_tokens == 1200


def test_usage_is_booked_at_its_own_rates_and_missing_usage_in_full():
    budget = Budget(Limits())
    usage = TokenUsage(input_tokens=1000, cache_read_tokens=900, output_tokens=10)
    budget.settle(budget.reserve(2000, 500, PRICE), usage)
    assert budget.cost_usd == pytest.approx(0.00029)
    budget.settle(budget.reserve(2000, 500, PRICE), None)
    assert (budget.input_tokens, budget.output_tokens) == (3000, 510)
    budget.settle(budget.reserve(1, 1, None), usage)
    assert budget.cost_usd is None


def test_parallel_calls_cannot_share_the_same_room():
    budget = Budget(Limits(max_tokens=10_000))

    def reserve(_):
        with contextlib.suppress(LimitReached):
            return budget.reserve(500, 500, None)

    with ThreadPoolExecutor(50) as pool:
        assert len(list(filter(None, pool.map(reserve, range(50))))) == 10


def test_listed_prices():
    usage = TokenUsage(input_tokens=2000, cache_read_tokens=1000, output_tokens=100)
    assert listed_price("anthropic", "claude-sonnet-5-5")(usage) == Decimal("0.0031")
    assert listed_price("anthropic", "no-such-model") is None


def attempt(breaker, error=None):
    with contextlib.suppress(OSError, KeyError), breaker.calling(ignoring=(KeyError,)):
        if error:
            raise error
    return breaker.state


def test_a_breaker_opens_rests_and_closes():
    now = [0]
    breaker = Breaker(BreakerPolicy(successes=2), lambda: now[0])
    errors = (OSError, OSError, None, OSError, KeyError, OSError, OSError)
    assert [attempt(breaker, error) for error in errors] == ["closed"] * 6 + ["open"]
    with pytest.raises(BreakerOpen, match="30 s"):
        attempt(breaker)
    now[0] = 30
    assert (breaker.state, attempt(breaker, OSError)) == ("half_open", "open")
    now[0] = 60
    with breaker.calling(), pytest.raises(BreakerOpen):
        attempt(breaker)  # One probe at a time.
    assert (breaker.state, attempt(breaker)) == ("half_open", "closed")


@pytest.mark.parametrize(
    ("verifier", "good", "bad"),
    [
        (non_empty, "x", " \n"),
        (matches_regex(r"\d"), "a 1", "a"),
        (is_json_object, ' {"a": 1} ', "[1]"),
        (is_json_object, "{}", '{"a": NaN}'),
    ],
)
def test_built_in_verifiers(verifier, good, bad):
    assert verify([verifier], Candidate(good), strict=True)[0].passed
    with pytest.raises(VerificationFailed, match=verifier.name):
        verify([verifier], Candidate(bad), strict=True)


def test_verifiers_that_wait_raise_flood_or_hang():
    async def waits(_):
        await asyncio.sleep(0)
        return True

    release = threading.Event()
    checks = [
        waits,
        lambda _: 1 / 0,
        lambda _: "x" * 10**6,
        lambda _: None,
        lambda _: release.wait(),
    ]
    outcomes = verify([Verifier("v", check) for check in checks], Candidate(""), timeout=2)
    release.set()
    assert [outcome.passed for outcome in outcomes] == [True, False, False, False, False]
    assert "ZeroDivisionError" in outcomes[1].feedback and len(outcomes[2].feedback) < 5000
    assert "timed out" in outcomes[4].feedback


def caused_by(cause):
    error = RuntimeError()
    error.__cause__ = cause
    return error


def test_only_a_request_that_was_not_sent_or_was_turned_away_is_free():
    refusal = httpx2.HTTPStatusError("", request=None, response=httpx2.Response(429))
    free = [307, 400, 500, 503, refusal, caused_by(httpx2.ConnectError(""))]
    billed = [200, 408, 502, 504, 524, None, ValueError(), caused_by(httpx2.ReadTimeout(""))]
    assert [failure for failure in free + billed if may_be_billed(failure)] == billed


@pytest.mark.parametrize(
    ("end", "used", "held", "warning"),
    [
        (lambda request: request.settle(TokenUsage(input_tokens=7)), 7, 0, ""),
        (lambda request: request.settle(None), 100, 0, "no usage"),
        (MeteredRequest.release, 0, 0, ""),
        (MeteredRequest.hold, 0, 400, "400 tokens"),
    ],
)
def test_only_a_requests_first_ending_counts(end, used, held, warning):
    budget, warnings = Budget(Limits()), []
    request = MeteredRequest(budget, budget.reserve(100, 300, PRICE), "m", warnings.append)
    assert end(request)
    assert not any([request.release(), request.hold(), request.settle(None)])
    assert (budget.input_tokens, unsettled(budget)["tokens"]) == (used, held)
    assert len(warnings) == bool(warning) and warning in "".join(warnings)
