"""What is asked of a patch once the tests accept it: that it loses nothing and takes no shortcut."""

import re

from ..project.formats import new_parse_error
from ..project.patch import Patch
from ..runners.outcomes import COMMAND
from ..util.text import some_of
from .evidence import Evidence, Examiner
from .import_check import import_errors
from .lost_work import Loss, Losses
from .shortcuts import shortcuts_in
from .split_patch import PatchParts
from .verdict import Verdict

ASKS_FOR_LESS = re.compile(
    r"(?i)\b(remov|delet|drop|rid of|clean|prun|unused|dead code|replac|inlin|merg|rewrit|refactor)"
)


def safeguarded_fix(
    verdict: Verdict, parts: PatchParts, evidence: Evidence, examiner: Examiner
) -> Verdict:
    if not verdict.is_accepted:
        return verdict
    known = examiner.baseline.known()
    failures = [known.results[name] for name in known.with_outcome("failed")]
    if shortcut := next(shortcuts_in(parts.code, evidence.mended, failures), None):
        return verdict.held_for_a_person("needs_review", f"The patch {shortcut}.", is_final=False)
    losses = Losses(parts.code, examiner.environment.snapshot, examiner.protection.is_test_file)
    lost = [loss for loss in losses.found if loss.user]
    if losses.found and not lost:
        # A gate is content with less code, so it cannot show that any has to go.
        tests = [name for name in evidence.fixed if name != COMMAND]
        if not tests or examiner.still_pass(tests, losses.without(), parts):
            lost = losses.found
    # A patch to one file has been loaded by the tests that it mends.
    return _unless_harmful(verdict, lost, parts.code, examiner, must_load=len(parts.code) > 1)


def safeguarded_task(verdict: Verdict, examiner: Examiner, request: str) -> Verdict:
    if not verdict.is_accepted:
        return verdict
    is_test_file = examiner.protection.is_test_file
    code = tuple(change for change in verdict.patch if not is_test_file(change.path))

    def is_asked_for(loss: Loss) -> bool:
        name = re.split(r"[./]", loss.name or loss.path.rpartition(".")[0] or loss.path)[-1]
        return bool(ASKS_FOR_LESS.search(request)) or (len(name) > 2 and name in request)

    losses = Losses(code, examiner.environment.snapshot, is_test_file).found
    lost = [loss for loss in losses if loss.user or not is_asked_for(loss)]
    return _unless_harmful(verdict, lost, code, examiner, must_load=True)


def _unless_harmful(
    verdict: Verdict, lost: list[Loss], code: Patch, examiner: Examiner, must_load: bool
) -> Verdict:
    for path, before, after in code:
        if before and after and (error := new_parse_error(path, before.content, after.content)):
            return verdict.rejected("syntax_error", f"{path} no longer parses: {error}.")
    if lost:
        why = (
            f"The patch also removes {some_of([*map(str, lost)], 3)}. Nothing shows that it has to."
        )
        return verdict.held_for_a_person("removes_work", why, is_final=False)
    if must_load and (errors := import_errors(examiner.environment, code)):
        return verdict.held_for_a_person("import_broken", f"{errors[0]}.", is_final=False)
    return verdict
