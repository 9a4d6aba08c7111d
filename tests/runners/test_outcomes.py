"""How failures are described to a model."""

from devassist.runners.outcomes import CaseResult, describe_failures


def failed(name, message, origin):
    return CaseResult(f"t.py::{name}", "failed", "t.py", message, f"trace of {name}", origin)


def test_many_failures_with_one_cause_are_shown_once_and_hide_no_other():
    same = [failed(f"t{n}", f"KeyError: <Cart at 0x7f00{n:04}>", "cart.py") for n in range(200)]
    text = describe_failures([*same, failed("other", "KeyError: 'b'", "cart.py")], 6000)
    assert text.count("FAILED") == 2 and "trace of t0" in text and "trace of other" in text
    assert "199 more fail in the same way: t.py::t1, " in text


def test_the_same_words_are_not_always_the_same_cause():
    for message, origin in [("assert False", "t.py"), ("wrong", "t.py"), ("Failed", "")]:
        failures = [failed(name, message, origin) for name in "abc"]
        assert describe_failures(failures, 6000).count("trace of") == 3
    rows = [failed(f"a[{n}]", "assert False", "t.py") for n in range(3)]
    assert describe_failures(rows, 6000).count("FAILED") == 1
