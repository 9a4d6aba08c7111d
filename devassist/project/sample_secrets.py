"""Files that look like secrets and are the tests' own samples."""

import contextlib
import functools
import re
from pathlib import Path

from ..util.git import is_object, tracked_objects

TEST_FOLDER = re.compile(r"(?i)(^|/)(tests?|testing|__tests__|test_?data|fixtures|specs?)/")
LARGEST_SAMPLE = 1024**2


class Samples:
    """The paths of a project's sample secrets.

    A sample lies under a test folder, and is as git tracks it: everyone with a clone has it.
    """

    def __init__(self, root: Path, project: Path) -> None:
        self._root, self._project = root, project

    @functools.cached_property
    def _tracked(self) -> dict[str, str]:
        return tracked_objects(self._root, self._project) if (self._root / ".git").exists() else {}

    def __contains__(self, path: str) -> bool:
        if TEST_FOLDER.search(path) and (name := self._tracked.get(path)):
            with contextlib.suppress(OSError):
                file = self._project / path
                if (
                    not file.is_symlink()
                    and file.is_file()
                    and file.stat().st_size < LARGEST_SAMPLE
                ):
                    return is_object(file.read_bytes(), name)
        return False
