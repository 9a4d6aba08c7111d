"""Running Ruff on text from the sandbox. It sees no file or setting of the real project."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from devassist import ToolContext, ToolError

OPTIONS = "check --isolated --no-cache --exit-zero --target-version py314 --output-format json"


@dataclass(frozen=True)
class RuleSelection:
    """The Ruff rule codes to select and to ignore."""

    select: tuple[str, ...] = ("E9", "F")
    ignore: tuple[str, ...] = ()

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Read the plugin's settings. Raises `ValueError` for a wrong one."""
        for key, codes in settings.items():
            if key not in ("select", "ignore"):
                raise ValueError(f"there is no setting {key!r}; use select or ignore")
            if not isinstance(codes, list) or not all(isinstance(code, str) for code in codes):
                raise ValueError(f"{key} must be a list of rule codes")
        return cls(**{key: tuple(codes) for key, codes in settings.items()})

    def check(self) -> None:
        """Raise `ValueError` if Ruff does not know one of the codes."""
        with tempfile.TemporaryDirectory() as empty:
            _ruff(empty, self, timeout=30)


def findings(ctx: ToolContext, paths: Iterable[str], rules: RuleSelection) -> list[str]:
    """Lint the Python files among `paths`, and return a line for each finding."""
    sources = [path for path in paths if path.endswith((".py", ".pyi"))]
    unread = []
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(sources):
            try:
                text = ctx.sandbox.read_text(path)
            except ToolError as error:
                unread.append(f"{path}: not checked: {error}")
                continue
            # Numbered, since a path may start with `../`. Some rules go by the file's own name.
            copy = Path(folder, str(number), Path(path).name)
            copy.parent.mkdir()
            copy.write_text(text, "utf-8", "replace")
        found = sorted(
            (sources[int(Path(f["filename"]).parent.name)], f["location"]["row"], _words(f))
            for f in _ruff(folder, rules, ctx.timeout)
        )
    return [f"{path}:{row}: {words}" for path, row, words in found] + unread


def _words(finding: Mapping[str, Any]) -> str:
    return f"{finding['code']} {finding['message']}"


def _ruff(folder: str, rules: RuleSelection, timeout: float) -> list[dict[str, Any]]:
    command = [find_ruff_bin(), *OPTIONS.split(), f"--select={','.join(rules.select)}"]
    command += [f"--ignore={code}" for code in rules.ignore]
    done = subprocess.run(
        [*command, "--no-respect-gitignore", "."],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
    )
    if done.returncode:
        raise ValueError(" ".join(done.stderr.split())[:300])
    return list(json.loads(done.stdout))
