import pytest

from devassist.cli.commands.report import write_report
from devassist.report.contents import report_of
from devassist.report.journal import Journal
from devassist.report.markdown import as_markdown
from devassist.report.page import as_page

START = {"type": "run_started", "version": 1}


@pytest.fixture
def refusal(capsys):
    def of(run, output=None):
        assert write_report(run, output) == 2
        out, error = capsys.readouterr()
        assert out == "" and error.count("\n") == 1
        return error

    return of


def test_a_run_that_is_not_there(refusal):
    assert "no run was made in this folder" in refusal(None)
    assert "there is no run '../x'" in refusal("../x")


def test_a_newer_journal_is_refused_and_nothing_is_written(record, refusal, tmp_path):
    assert "newer DevAssist" in refusal(record([START | {"version": 2}]), "run.html")
    assert not (tmp_path / "cwd/run.html").exists()


def test_a_journal_without_its_first_event(record, refusal):
    assert "damaged" in refusal(record([{"type": "warning"}]))


@pytest.mark.parametrize("output", ["", ".", "missing/run.html"])
def test_a_file_that_cannot_be_written(output, record, refusal):
    assert "--output: cannot write" in refusal(record([START]), output)


def replaced(value, wrong, depth):
    if depth == 0:
        return wrong
    if isinstance(value, dict):
        kept = ("type", "version")
        return {k: v if k in kept else replaced(v, wrong, depth - 1) for k, v in value.items()}
    if isinstance(value, list):
        return [replaced(item, wrong, depth - 1) for item in value]
    return value


@pytest.mark.parametrize(
    "wrong", [None, "x", -1, 1e14, 10**400, float("nan"), [[]], {"a": 1}], ids=type
)
def test_fields_of_the_wrong_type_are_passed_over(wrong, full_journal):
    for depth in range(1, 6):
        events = [replaced(event, wrong, depth) for event in full_journal("text")]
        report = report_of(Journal("the-run", [*events, wrong, {"type": wrong}]))
        assert "the-run" in as_markdown(report) and "the-run" in as_page(report)
