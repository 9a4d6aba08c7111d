"""Knowing a failure again, and fitting its patch to the files as they are now."""

import contextlib
import functools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devassist.memory.edits import _change_from, edits_of, marks_of, patch_from
from devassist.memory.entries import Episode, FileEdit, Replacement
from devassist.memory.reuse import is_on_offer
from devassist.memory.signature import signature_of
from devassist.project.excluded_files import why_unwritable
from devassist.project.patch import Change, FileState
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist.runners.outcomes import COMMAND, CaseResult
from support.projects import lay_out

OLD, NEW = b"a\nb\nbug\nc\nd\n", b"a\nb\nfix\nmore\nc\nd\n"


def key(message, root="/ann/shop"):
    return signature_of([CaseResult("t.py::t", "failed", message=message)], None, Path(root))


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        ("assert <Cart object at {}> is None", "0x7f3a2c1d9e50", "0x55d0c0ffee00"),
        ("assert <shop.Cart o...{}> is None", "7f3a2c1d9e50", "x55d0c0ffee0"),
        ("No such file: '{}/a.csv'", "/tmp/pytest-of-ann/pytest-3/t0", "/var/folders/x/T/tmp1"),
        ("took {}", "0.31s", "12 ms"),
        ("invalid syntax (cart.py, line {})", "3", "41"),
        ("at cart.js:{}", "3:9", "41:2"),
        ("expired at {}", "2025-01-02T03:04:05.6", "2026-11-12 13:14:15"),
        ("<Mock id='{}'> was not called", "1402", "1399"),
    ],
)
def test_a_failure_is_the_same_whatever_passes_through_its_message(form, first, second):
    assert key(form.format(first)) == key(form.format(second))


def test_values_tell_failures_apart_and_checkouts_do_not():
    assert key("assert 2.0 == 3") != key("assert 2.5 == 3")
    assert key("cannot read /ann/shop/a.csv") == key("cannot read /bob/x/a.csv", "/bob/x")


def test_a_bare_exit_code_is_known_by_its_output():
    def of(output):
        case = CaseResult(COMMAND, "failed", "", "exit code 1", output)
        return signature_of([case], None, Path("/shop"))

    assert of("ok 1\nFAIL sum (3 ms)\n1 failed, 1 passed") == of(
        "FAIL sum (9 ms)\n1 failed, 7 passed"
    )
    assert of("FAIL sum") != of("FAIL mean")


def change(before, after, path="a.py"):
    return Change(path, *(None if c is None else FileState(c, 0o644) for c in (before, after)))


def fitted(edits, project):
    with contextlib.closing(Snapshot(scan(project, project, (), (), print))) as snapshot:
        return patch_from(edits, snapshot, functools.partial(why_unwritable, project))


def crlf(content):
    return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    ("old", "new", "now", "expected"),
    [
        (OLD, NEW, b"\xff\n" + OLD + b"end", b"\xff\n" + NEW + b"end"),
        (OLD, NEW, crlf(OLD), crlf(NEW)),
        (crlf(OLD), crlf(NEW), b"top\n" + OLD, b"top\n" + NEW),
        (b"a\nbug", b"a\nfix", b"a\nbug\nlater\n", b"a\nfix\nlater\n"),
        (OLD, NEW, OLD.replace(b"b\n", b"other\n"), None),
        (OLD, NEW, OLD + OLD, None),
        (OLD, OLD + b"e\n", OLD + b"e\n", None),
        (None, NEW, b"the user's own\n", None),
        (OLD, None, OLD + b"later work\n", None),
    ],
)
def test_a_patch_fits_only_where_its_context_is(tmp_path, old, new, now, expected):
    project = lay_out(tmp_path / "p", {"a.py": now})
    (project / "a.py").chmod(0o750)
    patch = fitted(edits_of((change(old, new),)), project)
    whole = expected and Change("a.py", FileState(now, 0o750), FileState(expected, 0o750))
    assert patch == ((whole,) if whole else ())


def test_what_is_still_in_place_is_left_out(tmp_path):
    project = lay_out(tmp_path / "p", {"a.py": OLD, "notes.md": b"Why.\n"})
    patch = change(OLD, NEW), change(None, b"Why.\n", "notes.md"), change(b"x\n", None, "gone.py")
    assert [each.path for each in fitted(edits_of(patch), project)] == ["a.py"]


FILES = st.none() | st.builds(
    FileState,
    st.lists(st.sampled_from([b"a\n", b"b\n", b"a\r\n", b"\n", b"c", b"\xff", crlf(b"")])).map(
        b"".join
    ),
    st.sampled_from([0o644, 0o755]),
)


@settings(max_examples=400, deadline=None, database=None)
@given(FILES, FILES)
def test_on_the_same_file_it_is_the_same_patch(before, after):
    if before != after:
        original = Change("a.py", before, after)
        assert _change_from(*edits_of((original,)), before) == original


def test_the_same_change_elsewhere_has_the_same_mark():
    marks = marks_of((change(OLD, NEW),))
    assert marks == marks_of((change(crlf(b"top\n" + OLD), crlf(b"top\n" + NEW)),))
    assert marks != marks_of((change(OLD, NEW.replace(b"fix", b"other")),))


def test_each_hunk_has_its_own_mark_and_blank_lines_have_none():
    (mark,) = marks_of((change(OLD, NEW),))
    assert marks_of((change(OLD, b"\n" + NEW),)) == (mark,)
    assert marks_of((change(OLD, NEW + b"DEBUG\n"),))[:-1] == (mark,)


@pytest.mark.parametrize(
    ("then", "now", "new", "applied", "model", "expected"),
    [
        ("", "", NEW + b"more\n", True, "other", True),
        ("a", "a", NEW + b"more\n", True, "other", True),
        ("a", "", NEW, True, "other", True),
        ("a", "", NEW + b"more\n", True, "offline", False),
        ("a", "b", NEW, True, "offline", False),
        ("", "b", NEW, True, "offline", False),
        ("", "", NEW, False, "offline", True),
        ("", "", NEW, False, "other", False),
        ("", "b", NEW, False, "offline", False),
    ],
)
def test_which_patches_are_on_offer(episode, then, now, new, applied, model, expected):
    past = episode("r1", asked=then, applied=applied, edits=edits_of((change(OLD, new),)))
    assert is_on_offer(past, now, model) == expected


def test_with_no_failing_test_the_request_is_the_signature():
    def of(request):
        return signature_of([], request, Path("/shop"))

    assert of("The mean is too low.") == of("the mean is  too low") != of("Sorting is slow")
    assert of(None) == ()


def test_a_stored_path_is_not_trusted(tmp_path):
    project = lay_out(tmp_path / "p", {"a.py": OLD, "pkg/b.py": OLD})
    (project / "link").symlink_to("pkg")

    def creating(*paths):
        whole = (Replacement((), (), ("x\n",), ()),)
        return fitted([FileEdit(path, "create", whole) for path in paths], project)

    assert creating("pkg/new.py")
    outside = ["../x", f"{tmp_path}/x", ".GIT/config", ".env", "link/x", "./a.py", "", "."]
    for path in [*outside, "pkg", "a.py/x", "x\0", "\ud800", "x" * 300]:
        assert creating("pkg/new.py", path) == (), path
    assert creating("x", "x") == creating("x", "x/y") == ()


@pytest.mark.parametrize(("model", "is_offered"), [("offline", False), ("chat:any", True)])
def test_an_earlier_releases_offline_edit_is_not_reused(model, is_offered):
    stored = Episode(run="1", time=1, command="fix", model=model, status="fixed", applied=True)
    assert is_on_offer(stored, "", model) == is_offered
