"""Which of the things that a test was seen to reach for the user has, and the sandbox withholds."""

import functools
import os
import posixpath
import re
import shutil
from collections.abc import Callable

from devassist_sandbox import SandboxSpec

from ..project import excluded_files
from ..project.snapshot import Snapshot
from ..retrieval.definitions import Definition, definitions_of
from ..runners.outcomes import CaseResult, Reached
from ..util.dotenv import dotenv_in

# Much code looks at these in passing, so they explain a failure only if it names them.
AMBIENT = re.compile(
    r"(?i)(TERM|LANG|LC_|XDG_|PYTHON|PYTEST|TMP|TEMP|CONDA|VIRTUAL_ENV|SSH_).*|.*(COLOR.*|_PROXY)"
    r"|COLUMNS|LINES|SHELL|(OLD)?PWD|USER(NAME)?|LOGNAME|HOSTNAME|DISPLAY|EDITOR|VISUAL|PAGER|LESS"
)
NO_HISTORY = re.compile(r"not a git repo|InvalidGitRepositoryError|unable to detect version")
SERVES = re.compile(r"\.(bind|listen)\(|(create|start|make)_server|(HTTP|TCP)Server\(")
ASSIGNED = re.compile(r"(?m)^\s*(\w+)\s*(?::[^=\n]+)?=(?!=)")
WORD = re.compile(r"\w+")
MOST_USERS = 30  # A name that more files hold says nothing of any one test.


class Withheld:
    """Puts a test's reach beside the user's machine."""

    def __init__(self, snapshot: Snapshot, spec: SandboxSpec) -> None:
        self._snapshot, self._spec = snapshot, spec
        self._definitions: Callable[[str], list[Definition]] = functools.cache(
            lambda path: definitions_of(path, snapshot.text(path))
        )
        self.need_for = functools.cache(self._need_for)
        self._keepers = functools.cache(self._names_that_keep)

    def need_of(self, case: CaseResult) -> str | None:
        """What the test lacks, with the flag that helps."""
        for is_own, reaches in ((True, case.reached or ()), (False, case.reached_before)):
            for reach in reaches:
                need = self.need_for(reach.kind, reach.name)
                if not need:
                    continue
                # An import or a shared fixture may have failed once, on behalf of many tests.
                is_near = is_own or case.covers is not None or case.outcome == "skipped"
                is_near = is_near or self._is_in_traceback(reach, case)
                if (is_near and self._is_named(reach, case)) or self._bears_on(reach, case, is_own):
                    return need
        return None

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
        names = [posixpath.basename(reach.name)] if reach.kind in ("variable", "path") else []
        if reach.kind == "path" and ".env" in names[0]:  # A library may read it for any of these.
            return not self._dotenv_names.isdisjoint(WORD.findall(case.message.upper())) or (
                names[0] in case.message
            )
        return any(re.search(rf"(?<![\w.]){re.escape(n)}(?![\w.]\w)", case.message) for n in names)

    def _bears_on(self, reach: Reached, case: CaseResult, is_own: bool) -> bool:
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
        return is_meant and (is_own or self._is_kept_for(reach, case))

    def _starts_a_server(self, case: CaseResult) -> bool:
        files = case.file, posixpath.join(posixpath.dirname(case.file), "conftest.py")
        return bool(SERVES.search("".join(map(self._snapshot.text, files))))

    def _is_kept_for(self, reach: Reached, case: CaseResult) -> bool:
        """Whether the test uses what an import, or an earlier test, made of the answer."""
        is_whole_file = case.id == case.file == reach.file and case.outcome == "skipped"
        if is_whole_file or (case.covers is not None and self._is_in_traceback(reach, case)):
            return True
        name = WORD.findall(case.id.partition("[")[0])[-1:]
        own = (each.text for each in self._definitions(case.file) if [each.short_name] == name)
        words = {*WORD.findall(" ".join([case.id, case.detail, *own]))}
        words |= {"pytestmark"} if reach.file == case.file else set()
        return not words.isdisjoint(self._keepers(reach))

    def _is_in_traceback(self, reach: Reached, case: CaseResult) -> bool:
        line = self._line(reach).strip()
        return bool(line) and line in case.detail

    def _line(self, reach: Reached) -> str:
        holder = self._holder(reach)
        return holder.file_lines[reach.line - 1] if holder else ""

    def _holder(self, reach: Reached) -> Definition | None:
        return next((d for d in self._definitions(reach.file) if reach.line in d.lines), None)

    def _names_that_keep(self, reach: Reached) -> set[str]:
        """The function that asked, or the constant that holds the answer and those that use it."""
        if not (holder := self._holder(reach)):
            return set()
        if holder.is_function or reach.line < holder.heading:
            # Any other function asks again each time, which the test's own notes show.
            is_kept = reach.line < holder.heading or re.search(r"cache|scope=|global ", holder.text)
            return {holder.short_name} if is_kept else set()
        names = {*(ASSIGNED.findall(self._line(reach)) or ASSIGNED.findall(holder.text))}
        sources = [path for path in self._snapshot.paths if path.endswith(".py")]
        for name in list(names):
            word = re.compile(rf"\b{name}\b")
            texts = ((path, self._snapshot.text(path)) for path in sources)
            users = [path for path, text in texts if name in text and word.search(text)]
            for path in users if len(users) <= MOST_USERS else ():
                names |= {d.short_name for d in self._definitions(path) if word.search(d.text)}
        return names - {"", "__init__"}

    @functools.cached_property
    def _dotenv_names(self) -> set[str]:
        files = [p for p in self._snapshot.withheld if ".env" in posixpath.basename(p)]
        return {name for file in files for name in dotenv_in(self._snapshot.project, file)}
