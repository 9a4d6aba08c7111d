"""The diff's lines, and the `suspects` event."""

from devassist.project.patch import Change, FileState, unified_diff
from devassist.report.diff import files_of
from devassist_repair.suspect_text import recorded_excerpts
from devassist_repair.suspects import Location, Suspect


def parsed(before, after):
    change = Change("a b.sql", FileState(before, 0o644), FileState(after, 0o644))
    [file] = files_of(unified_diff((change,), "shop/").decode(), [change.path])
    return file


def test_lines_that_look_like_headers_are_lines():
    file = parsed(b"-- a\ndiff --git x y\n", b"diff --git x y\n++ b\n")
    assert file.path == "a b.sql"
    assert [(line.kind, line.text, line.old, line.new) for line in file.lines[1:]] == [
        ("removed", "-- a", 1, None),
        ("context", "diff --git x y", 2, 1),
        ("added", "++ b", None, 2),
    ]


def test_the_changed_part_of_a_line_is_marked():
    _, *lines = parsed(b"if a < 10:\n", b"if a >= 10:\n").lines
    assert [line.text[slice(*line.differs)] for line in lines] == ["<", ">="]


def test_the_event_has_the_documented_shape():
    suspects = [
        Suspect("a.py", line, "f", 2, 3, score)
        for line, score in ((3, 0.91234), (3, 0.8), (2, 0.5))
    ]
    assert recorded_excerpts(Location(suspects), lambda _: "import x\ndef f():\n    x.go()\n") == [
        {
            "path": "a.py",
            "name": "f",
            "first_line": 2,
            "source": ["def f():", "    x.go()"],
            "ranked": [
                {"line": 3, "rank": 1, "score": 0.912},
                {"line": 2, "rank": 2, "score": 0.5},
            ],
        }
    ]


def test_the_event_is_small_and_holds_no_line_twice():
    lines = [100, 115, 85, *range(200, 900, 30)]
    location = Location([Suspect("a.py", line, "f", 1, 1000, 1 / line) for line in lines])
    excerpts = recorded_excerpts(location, lambda _: ("x" * 500 + "\n") * 1000)
    shown = [n for each in excerpts for n, _ in enumerate(each["source"], each["first_line"])]
    assert len(shown) == len({*shown}) and {*lines[:6]} <= {*shown}
    assert [each["ranked"][0]["rank"] for each in excerpts] == [1, 2, 3, 4, 5, 6]
    assert len(str(excerpts)) < 25_000
