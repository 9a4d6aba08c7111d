import json

import pytest

from devassist import UsageError
from devassist.batch import jobs
from devassist.batch.jobs import read_jobs

CLEAN = '{"path": "a", "request": "é"}\n{"repo": "git@host:x/y.git", "ref": "main"}\n'


@pytest.fixture
def read(tmp_path):
    def read(content, test=None):
        path = tmp_path / "jobs.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_jobs(str(path), test)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff\n \t\n" + CLEAN.replace("\n", "  \n\u00a0\n").strip(),
        CLEAN.replace('"path": "a"', '" Path ": " ./a/ ", "ref": "", "test": null'),
        CLEAN.replace("\n", "\n\ufeff", 1),  # Two files, joined.
    ],
)
def test_a_file_as_people_save_it_gives_the_same_jobs(read, saved):
    assert [(job.id, job.fault) for job in read(saved)] == [(job.id, None) for job in read(CLEAN)]


def test_relative_paths_start_at_the_file(read, tmp_path):
    by_path, by_address, by_folder = read(CLEAN + '{"repo": "b"}')
    assert by_path.path == str(tmp_path / "a")
    assert (by_address.repo, by_folder.repo) == ("git@host:x/y.git", str(tmp_path / "b"))


def test_a_line_separator_inside_a_request_is_text(read):
    (job,) = read('{"path": "a", "request": "one\u2028two"}')
    assert job.request == "one\u2028two"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{not json", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('[{"path": "a"}]', "one JSON object"),
        ('{"path": "C:\\Users"}', "backslash twice"),
        ('"a"', "one JSON object"),
        ("{}", "either path or repo"),
        ('{"path": "a", "repo": "b"}', "either path or repo"),
        ('{"path": "a", "ref": "main"}', "ref goes with repo"),
        ('{"path": 3}', "path must be text"),
        ('{"path": "a\\u0000"}', "path must be text"),
        ('{"path": "\\ud800"}', "path must be text"),
        ('{"path": "a", "PATH": "b"}', "twice"),
        ('{"path": "a", "sandbox": "none"}', "no field 'sandbox'"),
        (json.dumps({"path": "a", "request": "x" * 100_001}), "over 100,000"),
        ('{"repo": "a", "ref": "--upload-pack=x"}', "branch, a tag or a commit"),
        ('{"repo": "a", "ref": "main:other"}', "branch, a tag or a commit"),
        ('{"repo": "https://hunter2@host/x"}', "credential helper"),
        ('{"repo": "ssh://me:hunter2@host/x"}', "credential helper"),
        (b'{"path": "caf\xe9"}', "not UTF-8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_line_names_its_number_and_cause(read, line, cause):
    line = line if isinstance(line, bytes) else line.encode()
    bad, good = read(b"\n\n" + line + b'\n{"path": "a"}')
    assert bad.fault.startswith("line 3: ") and cause in bad.fault
    assert "hunter2" not in repr(bad)
    assert (good.line, good.fault) == (4, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\r\n", "no jobs"),
        ('\ufeff[\n {"path": "a"}\n]\n', "JSON array"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_file_that_cannot_hold_jobs_is_refused(read, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_past_a_limit_the_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_JOBS", 3)
    monkeypatch.setattr(jobs, "MOST_MEGABYTES", 1)
    assert len(read("{}\n" * 3)) == 3
    with pytest.raises(UsageError, match="over 3 jobs"):
        read("{}\n" * 4)
    with pytest.raises(UsageError, match="over 1 MB"):
        read(" " * (1024**2 + 1))


def test_a_job_is_known_by_what_it_asks(read):
    first, twin, own_test = read('{"path": "a"}\n{"path": "a"}\n{"path": "a", "test": "x"}')
    assert len({first.id, twin.id, own_test.id}) == 3
    assert read('{"path": "b"}\n{"path": "a"}')[1].id == first.id
    assert read('{"path": "a"}', test="x")[0].id == own_test.id
