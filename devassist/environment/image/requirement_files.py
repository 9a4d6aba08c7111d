"""pip's requirement files: which ones the tests need, and what they lead to."""

import os
import re
from pathlib import Path

from ...util.paths import folders_up_to_root
from .declarations import for_tests
from .dependency_files import DependencyFiles, unusable

PATTERNS = ("requirements*.txt", "*[-_]requirements.txt", "requirements/*.txt")
MAIN_NAMES = ("", "base", "common", "main", "lock")
INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[\s=]*(.+)")
FIND_LINKS = re.compile(r"(?:-f|--find-links)[\s=]*(.+)")
LOCAL_PATH = re.compile(
    r"(?:(?:-e|--editable)[\s=]*)?(?:[\w.-]+\s*@\s*)?(?:file:(?://)?)?"
    r"(\.[^\s\[;#]*|[\w.-]*/[^\s\[;#]*|[^\s:]+\.whl)(?:\[(.*?)\])?"
)


class RequirementFiles:
    """Chooses the requirement files that tests need, and sends them to the build."""

    def __init__(self, files: DependencyFiles) -> None:
        self._files = files
        self.extras: list[str] = []
        """Those that a line such as `-e .[test]` asks of the project."""
        self.local_packages: list[Path] = []
        self.chosen: list[Path] = []
        for folder in folders_up_to_root(files.project, files.root):
            self.chosen = self.chosen or self._choose(folder)
        for path in self.chosen:
            self._send(path)

    def _choose(self, folder: Path) -> list[Path]:
        found = sorted(
            p for pattern in PATTERNS for p in folder.glob(pattern) if self._files.has(p)
        )
        purposes = {path: path.stem.replace("requirements", "").strip("-_.") for path in found}
        wanted = [*MAIN_NAMES, *for_tests(purposes.values())]
        chosen = [path for name in wanted for path in found if purposes[path] == name]
        return list(dict.fromkeys(chosen)) + [
            path for path in [folder / "tests/requirements.txt"] if self._files.has(path)
        ]

    def _send(self, path: Path) -> None:
        files = self._files
        if files.name(path) in files.sent:
            return
        files.send_text(path, "")  # Files may include each other.
        text = files.text(path).replace("\\\n", " ")
        lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
        files.send_text(path, "".join(f"{x}\n" for x in lines if x and self._follow(x, path)))

    def _follow(self, line: str, source: Path) -> bool:
        """Sends what the line names. False if it is for the sandbox to install, not the build."""
        files = self._files
        if (match := INCLUDE.match(line)) and "://" not in line:
            included = source.parent / match[1].strip("\"'")
            if not files.has(included):
                raise unusable(
                    f"{files.name(source)} names {match[1]}, which is missing or withheld"
                )
            self._send(included)
        elif match := FIND_LINKS.match(line):
            for wheel in (source.parent / match[1].strip("\"'")).glob("*.whl"):
                files.send_wheel(wheel)
        elif match := LOCAL_PATH.match(line):
            path = Path(os.path.normpath(files.project / match[1]))
            if path.suffix == ".whl":
                files.send_wheel(path)
            elif path == files.project:
                self.extras += (match[2] or "").split(",")
                return False
            elif os.path.isdir(path) and path.is_relative_to(files.root):
                self.local_packages.append(path)
                return False
        return True
