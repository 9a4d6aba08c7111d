"""What a patch takes out of the project, other than by moving or renaming it."""

import difflib
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..project.lines import hunks, split_lines
from ..project.patch import Change, FileState, Patch, text_of
from ..project.snapshot import Snapshot
from ..retrieval.definitions import Definition, definitions_of
from . import python_source
from .protection import CODE

ALIKE = 0.6
MOST_JUDGED = 50  # Each costs a search of the project.


@dataclass(frozen=True)
class Loss:
    """A file, or a definition in one, that is gone."""

    path: str
    name: str = ""
    user: str = ""
    """A file that still uses it."""

    def __str__(self) -> str:
        what = f"`{self.name}` of {self.path}" if self.name else self.path
        return f"{what}, which {self.user} still uses" if self.user else what


class Losses:
    """What is still in use is lost, and so is what nothing used. A helper may go with its callers."""

    def __init__(
        self, code: Patch, snapshot: Snapshot, is_test_file: Callable[[str], bool]
    ) -> None:
        self._code, self._snapshot, self._is_test_file = code, snapshot, is_test_file
        self._new = {path: text_of(after) for path, _, after in code}
        self._dropped: dict[str, list[Definition]] = {}
        self._added: list[Definition] = []
        for path, before, after in (change for change in code if CODE.fullmatch(change.path)):
            old, new = (_named(path, text_of(state)) for state in (before, after))
            self._dropped[path] = [old[name] for name in old if name not in new]
            self._added += [new[name] for name in new if name not in old]
        self.found = [loss for change in code if change.before for loss in self._losses_in(change)]

    def without(self) -> Patch:
        """The patch with the lost things left in, to show whether the fix needs them gone."""
        gone = {loss.path for loss in self.found if not loss.name}
        return tuple(self._restored(change) for change in self._code if change.path not in gone)

    def _losses_in(self, change: Change) -> Iterator[Loss]:
        path, dropped = change.path, self._dropped.get(change.path, [])
        names = {each.name for each in dropped}
        dropped = [each for each in dropped if each.owner not in names][:MOST_JUDGED]
        if change.after is None:
            is_moved = bool(dropped) and all(map(self._is_moved, dropped))
            user = self._user_of_file(path)
            if user or not (is_moved or self._is_renamed(change)):
                yield Loss(path, user=user)
            return
        if path.endswith(".py") and not python_source.parse(self._new[path]):
            return  # Other checks say that it is broken.
        for each in dropped:
            user = self._user_of(each)
            if user or not (self._is_moved(each) or self._went_with_its_users(each)):
                yield Loss(path, each.name, user)

    def _is_renamed(self, deleted: Change) -> bool:
        old = text_of(deleted.before)
        return any(
            _is_alike(old, self._new[path]) for path, before, _ in self._code if before is None
        )

    def _is_moved(self, old: Definition) -> bool:
        return any(
            new.short_name == old.short_name
            or _is_alike(old.text.replace(old.short_name, new.short_name), new.text)
            for new in self._added
        ) or (not old.owner and _is_bound(old.name, self._new[old.path]))

    def _went_with_its_users(self, old: Definition) -> bool:
        word = re.compile(rf"\b{old.short_name}\b")

        def mentions(path: str) -> int:
            return len(word.findall(self._snapshot.text(path)))

        return sum(map(mentions, self._new)) > len(word.findall(old.text))

    def _sources(self, word: str) -> Iterator[tuple[str, str]]:
        """The code that holds the word once it is patched, comments aside. Tests speak for themselves."""
        for path in dict.fromkeys([*self._new, *self._snapshot.paths]):
            if CODE.fullmatch(path):
                text = self._new[path] if path in self._new else self._snapshot.text(path)
                if word in text and not self._is_test_file(path):
                    yield path, re.sub(r"(?m)(^|\s)(#|//).*", "", text)

    def _user_of(self, old: Definition) -> str:
        name, sources = old.short_name, list(self._sources(old.short_name))
        if old.owner or not old.path.endswith(".py"):
            # Without types, a use cannot be told from that of a namesake.
            defined = re.compile(
                rf"\b(def|class|function|func|fn|fun) (\(.*\) )?{name}\b|\b{name} *[:=]"
            )
            if name.startswith("__") or any(defined.search(text) for _, text in sources):
                return ""
            used = re.compile(rf"\.{name}\b" if old.owner else rf"\b{name}\(")
            return next((path for path, text in sources if used.search(text)), "")
        if _is_bound(name, self._new[old.path]):
            return ""
        module = re.escape(_module_of(old.path))
        used = re.compile(
            rf"from [\w.]*\b{module} import (\([^)]*|.*)\b{name}\b|\b{module}\.{name}\b"
        )
        for path, text in sources:
            is_own_use = path == old.path and name in python_source.names_read(self._new[path])
            if is_own_use or used.search(text):
                return path
        return ""

    def _user_of_file(self, path: str) -> str:
        stem = _module_of(path) if path.endswith(".py") else posixpath.basename(path)
        kept = (p for p in [*self._new, *self._snapshot.paths] if self._new.get(p, p))
        if any(stem in (_module_of(p), posixpath.basename(p)) for p in kept):
            return ""  # A namesake may be what is meant.
        for user, text in self._sources(stem):
            modules = python_source.imports(text)
            if not path.endswith(".py") or any(stem in name.split(".") for name in modules):
                return user
        return ""

    def _restored(self, change: Change) -> Change:
        names = {loss.name for loss in self.found if loss.path == change.path}
        if not (names and change.before and change.after):
            return change
        lost = [d for d in self._dropped[change.path] if d.name in names or d.owner in names]
        numbers = {number - 1 for each in lost for number in each.lines}
        old, new = split_lines(change.before.content), split_lines(change.after.content + b"\n")
        for hunk in reversed(hunks(old, new)):
            new[hunk.new.stop : hunk.new.stop] = [old[n] for n in hunk.old if n in numbers]
        return change._replace(after=FileState(b"".join(new), change.after.mode))


def _named(path: str, text: str) -> dict[str, Definition]:
    return {each.name: each for each in definitions_of(path, text) if each.name}


def _module_of(path: str) -> str:
    return posixpath.basename(path.removesuffix("/__init__.py").removesuffix(".py"))


def _is_bound(name: str, source: str) -> bool:
    """By an import or an assignment, in place of the definition."""
    return bool(re.search(rf"import (\([^)]*|.*)\b{name}\b|\b{name}\b[\w, ]* = ", source))


def _is_alike(old: str, new: str) -> bool:
    matcher = difflib.SequenceMatcher(None, old.split(), new.split())
    return matcher.quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE
