"""What a server's follow-up may have, and how each state of one is shown."""

from types import SimpleNamespace

import pytest

from devassist.events.types import RunEnded, RunResumed, RunStarted
from devassist.jobs.errors import Refusal
from devassist.jobs.follow_up_settings import NeedsSandbox, follow_up_settings
from devassist.jobs.root import Root
from devassist.jobs.run_index import RunIndex
from devassist.journal.patch_state import KeptPatch
from devassist.journal.reader import Journal
from devassist.journal.run_record import EARLIER_PATCH
from devassist.project.patch import FileState
from devassist.report.contents import report_of
from devassist.report.markdown import as_markdown
from devassist.report.page import as_page
from devassist.result import Result, Status
from devassist.settings.schema import Settings, for_the_record
from devassist.settings.sources import load_settings
from devassist.web.page.views import Views
from support.projects import BUGGY, FIXED

TIDIED = f"{FIXED}# Tidied.\n"


def opening(project, **settings):
    return RunStarted(project=str(project), settings=for_the_record(Settings(**settings)))


def test_nothing_wider_than_the_servers_settings_is_taken(project):
    wide = {"sandbox": "none", "network": "host", "mount": ("/srv",), "env": ("TOKEN",)}
    wide |= {"base_url": "http://127.0.0.1:1", "model": "chat:other", "max_cost": 50.0}
    wide |= {"patch": "out.diff", "allow_test_edits": True, "critic": "none", "python": "py"}
    wide |= {"exclude": ("!private",), "allow": ("execute",)}
    flags = {"sandbox": "namespace", "dry_run": True, "allow": ["read"], "max_cost": 1}
    own = load_settings(flags, project, project, pytest.fail)
    assert follow_up_settings(opening(project, **wide), flags, pytest.fail) == own


def test_the_runs_checks_are_kept_but_never_run_on_the_host(project):
    run = opening(project, test="make check", target=("a.py",), gate=("mypy",), deny=("execute",))
    flags = {"sandbox": "namespace", "gate": ["ruff check"], "target": ["b.py"]}
    settings = follow_up_settings(run, flags, pytest.fail)
    assert (settings.test, settings.target) == ("make check", ("b.py",))
    assert (settings.gate, settings.deny) == (("mypy", "ruff check"), ("execute",))
    with pytest.raises(NeedsSandbox):
        follow_up_settings(run, {"sandbox": "none"}, pytest.fail)
    same = {"sandbox": "none", "test": "make check", "gate": ["mypy"]}
    assert follow_up_settings(run, same, pytest.fail).test == "make check"


@pytest.fixture
def runs(project):
    return RunIndex(Root(project), lambda _: None, print)


@pytest.fixture
def followed_up(project, recorded, runs):
    """Writes a run whose first patch is applied, and which then had a further message."""

    def write(status, after):
        record = recorded(project)
        runs.apply(record, unproven=True)
        assert runs.describe(record).patch == "applied"
        _, (change,) = record.load_patch()
        record.save_patch(project, (change,), EARLIER_PATCH)
        record.note(RunResumed(project=str(project), command="fix", message="Use <b>Decimal</b>"))
        record.save_patch(project, (change._replace(after=FileState(after.encode(), 0o644)),))
        record.note(RunEnded(result=Result(status=status, reason="", summary="Later.")))
        return record

    return write


def standing(run):
    return run.patch, run.earlier_applied, run.proven


def test_a_patch_that_waits_over_the_first_is_discarded_and_undone(project, runs, followed_up):
    record = followed_up(Status.UNVERIFIED, TIDIED)
    assert standing(runs.describe(record)) == ("waiting", True, False)
    with pytest.raises(Refusal, match="No test proves"):
        runs.apply(record, unproven=False)
    runs.discard(record)
    assert standing(runs.describe(record)) == ("discarded", True, False)
    assert (project / "stats.py").read_text() == FIXED
    runs.undo(record)
    assert standing(runs.describe(record)) == ("undone", False, False)
    assert (project / "stats.py").read_text() == BUGGY
    runs.apply(record, unproven=True)
    assert (project / "stats.py").read_text() == TIDIED


def test_an_edit_to_the_first_patch_does_not_make_the_second_applied(project, runs, followed_up):
    record = followed_up(Status.FIXED, TIDIED)
    assert standing(runs.describe(record)) == ("waiting", True, True)
    (project / "stats.py").write_text(f"{FIXED}# Mine.\n")
    assert standing(runs.describe(record)) == ("waiting", True, False)
    (project / "stats.py").write_text(BUGGY)
    assert standing(runs.describe(record))[:2] == ("waiting", False)


def test_a_follow_up_that_broke_off_shows_the_conversation_and_patch(project, runs, followed_up):
    record = followed_up(Status.INTERRUPTED, FIXED)
    service = SimpleNamespace(root=Root(project), runs=runs, model="chat:m")
    page = Views(service).run(record.id)
    assert "len(values)" in page and "Applied to your files" in page
    report = report_of(Journal.read(record), KeptPatch(record))
    assert report.headline.delivery == "The patch was applied before the follow-up."
    for html in (page, as_page(report)):
        assert html.index("Done.") < html.index("Use &lt;b&gt;Decimal")
    assert "Use <b>Decimal</b>" in as_markdown(report)
