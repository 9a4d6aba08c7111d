"""Seeded properties of snapshot, patch and apply."""

import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from devassist.project import textfile
from devassist.project.apply import apply_patch
from devassist.project.patch import Change, FileState, unified_diff
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from devassist_sandbox import SandboxSpec, plain
from support.projects import git, lay_out, tree

seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
names = st.text(' aB\u00e9\u65e5"\\\t-', min_size=1, max_size=4)
paths = st.builds(
    lambda up, name: "".join(f"d{d}/" for d in up) + name, st.lists(names, max_size=2), names
)
pieces = [b"a", b"\n", b"\r\n", b"\r", b"\xe9", b"\xef\xbb\xbf", b"--- a", b"\\", b" ", b"\x0c"]
contents = st.lists(st.sampled_from(pieces), max_size=25).map(b"".join)
states = st.builds(FileState, contents, st.sampled_from([0o644, 0o755]))
edits = st.dictionaries(paths, st.tuples(st.none() | states, st.none() | states), max_size=5)


def lay_out_states(root, files):
    root.mkdir()
    for path, state in files.items():
        if state:
            (lay_out(root, {path: state.content}) / path).chmod(state.mode)
    return root


def files_of(root):
    return {path: entry for path, entry in tree(root).items() if entry[0] is not False}


@settings(seeded, max_examples=80)
@given(edits)
@pytest.mark.slow
def test_apply_and_git_apply_both_reach_the_new_tree(files):
    patch = tuple(Change(path, *pair) for path, pair in files.items() if pair[0] != pair[1])
    with tempfile.TemporaryDirectory() as folder:
        ours = lay_out_states(Path(folder, "ours"), {p: pair[0] for p, pair in files.items()})
        wanted = lay_out_states(Path(folder, "new"), {p: pair[1] for p, pair in files.items()})
        theirs, original = shutil.copytree(ours, Path(folder, "git")), files_of(ours)
        apply_patch(ours, patch)
        assert files_of(ours) == files_of(wanted)
        if patch:
            Path(folder, "diff").write_bytes(unified_diff(patch))
            git(theirs, "apply", "../diff")
        assert files_of(theirs) == files_of(wanted)
        apply_patch(ours, tuple(Change(path, after, before) for path, before, after in patch))
        assert files_of(ours) == original


@settings(seeded, max_examples=25)
@given(st.dictionaries(paths, states, max_size=6))
def test_a_snapshot_arrives_whole(files):
    with tempfile.TemporaryDirectory() as folder:
        root = lay_out_states(Path(folder, "project"), files)
        spec = SandboxSpec(root=root, project=root, python=Path(sys.executable))
        with (
            closing(Snapshot(scan(root, root, (), (), print))) as snapshot,
            plain.start(spec) as box,
        ):
            box.load(snapshot.entries, snapshot.contents())
            assert tree(Path(box.scratch_path("copy/project"))) == tree(root)
            assert {path: snapshot.file(path) for path in snapshot.paths} == files


@settings(seeded, max_examples=500)
@given(contents)
def test_writing_back_what_was_read_changes_no_byte(content):
    assert textfile.encode("f.txt", textfile.decode("f.txt", content), content) == content


@settings(seeded, max_examples=500)
@given(contents, contents)
def test_an_edit_changes_only_its_own_bytes(head, tail):
    content = head + b"OLD" + tail
    edited = textfile.decode("f.txt", content).replace("OLD", "NEW")
    assert textfile.encode("f.txt", edited, content) == head + b"NEW" + tail


def test_a_name_that_is_not_utf8_survives(tmp_path):
    name = os.fsdecode(b"caf\xe9.txt")
    apply_patch(tmp_path, (Change(name, None, FileState(b"x", 0o644)),))
    assert os.listdir(os.fsencode(tmp_path)).count(b"caf\xe9.txt") == 1
