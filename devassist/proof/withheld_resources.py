"""Whether a test failed for want of a variable, path or service that the sandbox withholds."""

import contextlib
import functools
import os
import posixpath
import re
import shutil
from collections.abc import Iterator

from devassist_sandbox import SandboxSpec

from ..project import excluded_files
from ..project.lines import split_lines
from ..project.patch import Change, Patch
from ..project.snapshot import Snapshot
from ..retrieval.definitions import Definition
from ..runners.outcomes import CaseResult, Reached
from ..util.dotenv import dotenv_in
from .data_flow import ASSIGNED, WORD, DataFlow, Flow, changed_names

# Much code looks at these in passing, so they explain a failure only if it names them.
AMBIENT = re.compile(
    r"(?i)(TERM|LANG|LC_|XDG_|PYTHON|PYTEST|TMP|TEMP|CONDA|VIRTUAL_ENV|SSH_).*|.*(COLOR.*|_PROXY)"
    r"|COLUMNS|LINES|SHELL|(OLD)?PWD|USER(NAME)?|LOGNAME|HOSTNAME|DISPLAY|EDITOR|VISUAL|PAGER|LESS"
)
NO_HISTORY = re.compile(r"not a git repo|InvalidGitRepositoryError|unable to detect version")
SERVES = re.compile(r"\.(bind|listen)\(|(create|start|make)_server|(HTTP|TCP)Server\(")
KEEPS_ITS_RESULT = re.compile(r"cache|scope=|global ")
VARIABLE_PREFIX = re.compile(r"""["']([A-Za-z][A-Za-z0-9_]*_)["']""")


class Withheld:
    """Decides whether a test's outcome depends on something that the sandbox withholds.

    A test is blocked if its failure names the thing, or if the value plainly gets to it. Where the
    value is only logged, or comes by a long way, the test counts, and `bent_by` checks the patch.
    """

    def __init__(self, snapshot: Snapshot, spec: SandboxSpec, code: DataFlow) -> None:
        self._snapshot, self._spec, self._code = snapshot, spec, code
        self.need_for = functools.cache(self._need_for)
        self._start = functools.cache(self._start_of)
        self._flow = functools.cache(self._flow_of)

    def need_of(self, case: CaseResult) -> str | None:
        """What the test lacks, with the flag that helps."""
        for reach, need, is_own in self._needs(case):
            # An import or a shared fixture may have failed once, on behalf of many tests.
            is_near = is_own or case.covers is not None or case.outcome == "skipped"
            is_near = is_near or self._is_in_traceback(reach, case)
            if is_near and self._is_named(reach, case):
                return need
            if self._is_meant(reach, case) and self._gets_to(reach, case, is_own):
                return need
        return None

    def bent_by(self, case: CaseResult, patch: Patch) -> str | None:
        """What a failed test may have lacked, if the patch changes code that handles its value."""
        changed = {(change.path, name) for change in patch for name in changed_names(change)}
        removed = {(change.path, line) for change in patch for line in _removed_lines(change)}
        for reach, need, is_own in self._needs(case):
            if not self._is_meant(reach, case):
                continue
            flow = self._flow(reach, is_own)
            if changed.isdisjoint(flow.names) and removed.isdisjoint(flow.lines):
                continue
            if is_own or self._code.is_used_by(case, flow.names):
                return need
        return None

    def _needs(self, case: CaseResult) -> Iterator[tuple[Reached, str, bool]]:
        """Each reach for something withheld, its need, and whether the test itself made it."""
        for is_own, reaches in ((True, case.reached or ()), (False, case.reached_before)):
            for seen in reaches:
                for reach in self._spelled_out(seen):
                    if need := self.need_for(reach.kind, reach.name):
                        yield reach, need, is_own

    def _spelled_out(self, reach: Reached) -> list[Reached]:
        """Turn a listing of the environment or of a folder into what it would have found."""
        if reach.kind == "environment":
            text = self._snapshot.text(reach.file)
            prefixes = tuple(prefix.upper() for prefix in VARIABLE_PREFIX.findall(text))
            names = sorted(n for n in {*os.environ, *self._dotenv_names} if n.startswith(prefixes))
            return [reach._replace(kind="variable", name=name, is_direct=True) for name in names]
        if reach.kind == "listing":
            return [reach._replace(kind="path", name=path) for path in self._left_out_of(reach)]
        return [reach]

    def _left_out_of(self, listing: Reached) -> list[str]:
        """A withheld path that the listing was after: any in an empty folder, or one it globs."""
        snapshot, folder = self._snapshot, listing.name
        if snapshot.is_withheld(folder):
            return [folder]

        def visible(paths: list[str]) -> list[str]:
            inside = (p for p in paths if (posixpath.dirname(p) or ".") == folder)
            return [p for p in inside if not posixpath.basename(p).startswith((".", "__"))]

        withheld = visible(snapshot.withheld)
        if withheld and not visible(snapshot.paths):
            return withheld[:1]
        globbed = tuple(re.findall(r"\*(\.\w+)", self._line(listing)))
        return [path for path in withheld if path.endswith(globbed)][:1]

    def _need_for(self, kind: str, name: str) -> str | None:
        is_open = self._spec.host_network
        match kind:
            case "variable" if name in self._dotenv_names or name in os.environ:
                return None if name in self._spec.env else f"${name}: pass --env {name}"
            case "path":
                return self._need_for_path(name)
            case "program" if found := shutil.which(name):
                return f"{found}: pass --mount for its installation"
            case "host" if not is_open:
                return "the network: pass --network host"
            case "service":
                flags = "" if is_open else " with --setup CMD, or pass --network host"
                return f"a service at {name}: start it{flags}"
        return None

    def _need_for_path(self, name: str) -> str | None:
        snapshot = self._snapshot
        if ".git" in name.split("/"):
            history = snapshot.root / ".git"
            is_ours = name[0] not in "/~" or name.startswith(str(history))
            is_kept_out = is_ours and history.exists() and history not in self._spec.mounts
            return f"the git history: pass --mount {history}" if is_kept_out else None
        path = snapshot.project / os.path.expanduser(name)
        if (
            any(map(excluded_files.is_cache, path.parts))
            or name in snapshot
            or not os.path.exists(path)
        ):
            return None
        is_inside = name[0] not in "/~"
        if is_inside and not snapshot.is_withheld(name):
            return None  # The test itself removed it.
        return f"{name}: pass --mount {name}"

    def _is_named(self, reach: Reached, case: CaseResult) -> bool:
        """Whether the failure, or the reason for the skip, speaks of it."""
        if reach.kind == "path" and ".git" in reach.name.split("/"):
            return bool(NO_HISTORY.search(case.detail))
        if reach.kind == "path" and reach.name.endswith(".py"):
            module = re.escape(posixpath.basename(reach.name).removesuffix(".py"))
            if re.search(rf"(No module named|import name) '([\w.]+\.)?{module}'", case.message):
                return True
        names = [posixpath.basename(reach.name)] if reach.kind in ("variable", "path") else []
        if reach.kind == "path" and ".env" in names[0]:  # A library may read it for any of these.
            return not self._dotenv_names.isdisjoint(WORD.findall(case.message.upper())) or (
                names[0] in case.message
            )
        return any(re.search(rf"(?<![\w.]){re.escape(n)}(?![\w.]\w)", case.message) for n in names)

    def _is_meant(self, reach: Reached, case: CaseResult) -> bool:
        """Whether the project wanted it, as against a library or a tool that looks in passing."""
        match reach.kind:
            case "variable":
                is_meant = reach.is_direct and not AMBIENT.fullmatch(reach.name)
                is_meant |= reach.name in self._dotenv_names
            case "path":
                # Tools look for `.git` only to find the top folder.
                is_a_glance = reach.name.endswith(".git") and case.outcome != "skipped"
                is_meant = reach.is_direct and not is_a_glance
            case "service":
                is_meant = not self._starts_a_server(case)
            case _:
                is_meant = True
        return is_meant

    def _starts_a_server(self, case: CaseResult) -> bool:
        files = case.file, posixpath.join(posixpath.dirname(case.file), "conftest.py")
        return bool(SERVES.search("".join(map(self._snapshot.text, files))))

    def _gets_to(self, reach: Reached, case: CaseResult, is_own: bool) -> bool:
        """Whether the answer plainly gets to the test: from its own call, or through a constant."""
        holder = self._holder(reach)
        if is_own:
            is_traceable = reach.kind in ("variable", "path") and holder and holder.is_function
            return not (is_traceable and self._is_only_logged(reach))
        is_whole_file = case.id == case.file == reach.file and case.outcome == "skipped"
        if is_whole_file or (case.covers is not None and self._is_in_traceback(reach, case)):
            return True
        if self._asks_each_time(reach):
            return False  # The test's own notes would show it.
        most_steps = 0 if holder and holder.is_function else 1
        near = [
            name for name, steps in self._flow(reach, False).names.items() if steps <= most_steps
        ]
        return self._code.is_used_by(case, near)

    def _is_only_logged(self, reach: Reached) -> bool:
        """Whether the answer goes no further than the function that asked, or than its callers."""
        start = self._start(reach)
        if not start.names:
            return True
        flow = self._flow(reach, True)
        has_callers = flow.lines > start.lines  # With none in sight, a framework calls it.
        return has_callers and flow.names.keys() == start.names.keys()

    def _asks_each_time(self, reach: Reached) -> bool:
        holder = self._holder(reach)
        if not holder or not holder.is_function or reach.line < holder.heading:
            return False
        return not KEEPS_ITS_RESULT.search(holder.text)

    def _start_of(self, reach: Reached) -> Flow:
        """Where the answer goes in the file that asked."""
        text = self._snapshot.text(reach.file)
        if reach.name.endswith(".py") and "import *" in text:  # Only its names are taken.
            with contextlib.suppress(OSError):
                text = (self._snapshot.project / reach.name).read_text("utf-8", "replace")
        return self._code.at_line(reach.file, reach.line, ASSIGNED.findall(text))

    def _flow_of(self, reach: Reached, is_own: bool) -> Flow:
        by_constants = not is_own and self._asks_each_time(reach)
        return self._code.spread(self._start(reach), by_constants)

    def _is_in_traceback(self, reach: Reached, case: CaseResult) -> bool:
        line = self._line(reach).strip()
        return bool(line) and line in case.detail

    def _line(self, reach: Reached) -> str:
        holder = self._holder(reach)
        return holder.file_lines[reach.line - 1] if holder else ""

    def _holder(self, reach: Reached) -> Definition | None:
        return next((d for d in self._code.definitions(reach.file) if reach.line in d.lines), None)

    @functools.cached_property
    def _dotenv_names(self) -> set[str]:
        files = [p for p in self._snapshot.withheld if ".env" in posixpath.basename(p)]
        return {name for file in files for name in dotenv_in(self._snapshot.project, file)}


def _removed_lines(change: Change) -> list[int]:
    """The numbers of the old lines that the new version no longer has."""
    old, new = (split_lines(s.content) if s else [] for s in (change.before, change.after))
    kept = set(new)
    return [number for number, line in enumerate(old, 1) if line not in kept]
