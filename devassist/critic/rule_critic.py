"""The default critic. It needs no model, and only parses: nothing of the patch runs here."""

from collections import Counter
from collections.abc import Iterable

from ..environment.run_environment import RunEnvironment
from ..project.outline import outline_of
from ..project.patch import text_of
from ..project.syntax_trees import language_of
from ..proof.checks import Checks
from ..proof.split_patch import split_patch
from ..proof.verdict import Verdict
from ..runners.outcomes import COMMAND
from .confidence import MOST_FINDINGS, Author, PatchFacts, confidence_in
from .examples import Examples, examples_from
from .finding import EditedFile
from .review import Review
from .rules.all_rules import MOST_CHARACTERS, examine

MOST_FAILURE_TEXT = 50_000


def review_by_rules(
    verdict: Verdict,
    environment: RunEnvironment,
    checks: Checks,
    *,
    request: str | None,
    author: Author,
) -> Review:
    """Apply the rules to the patch's code, and rate the patch."""
    edits = [
        EditedFile(path, text_of(before), text_of(after)) for path, before, after in verdict.patch
    ]
    protection = checks.protection()
    code = [edit for edit in edits if not protection.is_test_file(edit.path)]
    findings = examine(code, _examples(verdict, environment, checks, edits), request or "")
    facts = PatchFacts(
        lines_changed=sum(map(_lines_changed, code)),
        files_changed=len(code),
        changed_tests=split_patch(verdict.patch, protection, True).proposed.revised,
        has_request=bool(request),
        author=author,
    )
    objections = [str(finding) for finding in findings if finding.rejects]
    return Review(tuple(objections[:MOST_FINDINGS]), confidence_in(verdict, findings, facts))


def _lines_changed(edit: EditedFile) -> int:
    """Estimate how many lines changed, in linear time, which a diff does not take."""
    old, new = Counter(edit.old.splitlines()), Counter(edit.new.splitlines())
    return max((old - new).total(), (new - old).total())


def _examples(
    verdict: Verdict, environment: RunEnvironment, checks: Checks, edits: list[EditedFile]
) -> Examples:
    """Gather the values of the tests that the patch repairs."""
    fixed = verdict.tests.fixed if verdict.tests else []
    results, is_test = checks.start().known().results, checks.protection().is_test_file
    cases = [results[name] for name in fixed if name in results]
    patched = {edit.path: edit.new for edit in edits}
    files = [case.file for case in cases if case.file in environment.snapshot]
    files += (path for path in patched if is_test(path) or _tests_within(path, patched[path]))
    if not files:  # The runner names none.
        files = [path for path in environment.snapshot.paths if is_test(path)]
    texts = _within_bounds(
        (path, patched.get(path) or environment.snapshot.text(path))
        for path in dict.fromkeys(files)
    )
    failures = "\n".join(case.detail if case.id == COMMAND else case.message for case in cases)
    tests = {path: text for path, text in texts.items() if is_test(path) or "def test" in text}
    tests = {path: _tests_within(path, text) for path, text in texts.items()} | tests
    documented = _within_bounds((edit.path, edit.old) for edit in edits) | texts
    return examples_from(tests, fixed, failures[:MOST_FAILURE_TEXT], documented.values())


def _tests_within(path: str, text: str) -> str:
    """The tests that lie in a source file, as Rust's do."""
    if not language_of(path):
        return ""
    blocks, code = outline_of(path, text)
    rows = {number for block in blocks if block.is_test for number in block.lines}
    return "\n".join(code[number] for number in sorted(rows))


def _within_bounds(files: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The text files that fit the size limit together, by path."""
    texts, room = {}, MOST_CHARACTERS // 2
    for path, text in files:
        if len(text) <= room and "\0" not in text:
            texts[path] = text
            room -= len(text)
    return texts
