"""What a report says of a patch that should not simply be taken, and of an answer."""

import pytest

from devassist.report.answer import rendered

START = {"type": "run_started", "version": 1}
COUNTS = {"before": {"passed": 7, "failed": 2}, "after": {"passed": 7, "failed": 2}}


def ending(status, reason="", **result):
    return {"type": "loop_complete", "result": {"status": status, "reason": reason, **result}}


@pytest.mark.parametrize(("failed", "warning"), [(0, "is not proven"), (5, "More tests failed")])
def test_unchecked_edits_show_their_last_measure(failed, warning, record, reports):
    measured = {"type": "tests_run", "passed": 9 - failed, "failed": failed}
    end = ending("provider_error", changed=["a.py"], tests=COUNTS | {"still_failing": ["x", "y"]})
    markdown, page = reports(record([START, measured, end]))
    assert f"| Last measured, unchecked | {9 - failed} | {failed} |" in markdown
    assert warning in page and "Still failing" not in markdown + page


def test_a_command_that_cannot_start_is_no_failed_test(record, reports):
    baseline = {"type": "baseline", "command": "pytset", "passed": 0, "failed": 1}
    end = ending("environment_error", "tests_cannot_start")
    for text in reports(record([START, baseline, end])):
        assert "The tests did not run." in text and "1 failed" not in text


def test_a_patch_that_breaks_tests_is_warned_of_by_its_command(record, reports):
    end = ending("not_fixed", "gave_up", changed=["a.py"], tests=COUNTS | {"broken": ["x"]})
    for text in reports(record([START, end])):
        assert "The model gave up." in text and "To take the patch" not in text
        assert text.index("breaks 1 test") < text.index("devassist apply")


def test_an_answer_is_markdown_with_no_html_link_or_image():
    text = "## Why\n\n| a |\n|--:|\n| **b** |\n\n<i>c</i> [d](/d) ![e](/e) __init__ &#x202e;"
    html = rendered(text)
    assert "<h5>Why</h5>" in html and "<td><strong>b</strong></td>" in html
    assert "&lt;i&gt;c&lt;/i&gt; [d](/d) ![e](/e) __init__ &amp;#x202e;" in html
