import pytest

from devassist.cli.commands.report import write_report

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
def test_events_with_fields_of_the_wrong_type_are_passed_over(wrong, full_journal, record, reports):
    start, *middle, end = full_journal("text")
    for depth in range(1, 6):
        events = [replaced(event, wrong, depth) for event in middle]
        run = record([start, *events, wrong, {"type": wrong}, end])
        assert all(run in text and "Partial" in text for text in reports(run))


def test_a_result_that_is_none_is_damage(record, refusal):
    assert "damaged" in refusal(record([START, {"type": "loop_complete", "result": 7}]))
