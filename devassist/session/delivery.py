"""What becomes of a run's patch: it is always kept, and applied only if it was proven."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path

from ..environment.run_environment import RunEnvironment
from ..journal.receipt import Receipt, apply_with_receipt, drop_receipt, receipt_for
from ..journal.run_record import RunRecord
from ..project.patch import Patch, step_between, unified_diff
from ..result import Status
from ..settings.schema import Settings
from ..util.errors import Conflict, EnvironmentProblem, UsageError
from .status import Ending, ending_of_failure


def patch_file_of(settings: Settings) -> Path | None:
    """The file that `--patch` names, checked now so that no work is lost to a mistyped path."""
    if not settings.patch:
        return None
    path = Path(os.path.expanduser(settings.patch)).absolute()
    writable = os.access(path if os.path.exists(path) else path.parent, os.W_OK)
    if os.path.isdir(path) or not os.path.isdir(path.parent) or not writable:
        raise UsageError(f"--patch: cannot write {settings.patch}")
    return path


def diff_bytes(patch: Patch, project: Path, root: Path) -> bytes:
    """The patch for `git apply`, with paths from the repository's root."""
    prefix = "".join(f"{part}/" for part in project.relative_to(root).parts)
    return unified_diff(patch, prefix)


def diff_text(patch: Patch, project: Path, root: Path) -> str:
    """The patch as a diff to show. Bytes that are not UTF-8 are replaced."""
    return diff_bytes(patch, project, root).decode("utf-8", "replace")


def deliver(
    ending: Ending,
    environment: RunEnvironment,
    record: RunRecord,
    patch_file: Path | None,
    earlier: Patch,
    before_applying: Callable[[Ending, Receipt], None],
) -> Ending:
    """Keep the patch, and apply it if it is proven and the settings allow.

    `earlier` is what the project holds of the run already. The patch takes its place.
    """
    settings, project = environment.settings, environment.project
    try:
        if not earlier:
            drop_receipt(record)  # That of a patch which is no longer in place.
        if ending.patch or (earlier and ending.status.is_success):
            record.save_patch(project, ending.patch)
        if patch_file:
            _write(patch_file, diff_bytes(ending.patch, project, environment.root))
        has_nothing = not (ending.patch or earlier)
        if has_nothing or not ending.status.is_success or settings.dry_run or settings.check:
            found = settings.check and ending.status is Status.FIXED
            return dataclasses.replace(ending, reason="fix_found") if found else ending
        applied = dataclasses.replace(ending, applied=True)
        receipt = receipt_for(record, project, earlier, ending.patch)
        before_applying(applied, receipt)
        apply_with_receipt(record, project, step_between(earlier, ending.patch), receipt)
    except (Conflict, EnvironmentProblem, KeyboardInterrupt) as error:
        status, reason, summary = ending_of_failure(error)
        return dataclasses.replace(ending, status=status, reason=reason, summary=summary)
    return applied


def _write(patch_file: Path, diff: bytes) -> None:
    try:
        patch_file.write_bytes(diff)
    except OSError as error:
        raise EnvironmentProblem(f"--patch: {error.strerror}", "cannot_record") from None
