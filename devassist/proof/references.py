"""Which files, once a patch is in, still use something that it removes."""

import io
import posixpath
import re
import sys
from collections.abc import Callable, Iterator

from ..project.outline import Block, outline_of
from ..project.outline.by_indentation import COMMENT
from ..project.outline.modules import family_of, script_imported
from ..project.patch import Patch, text_of
from ..project.snapshot import Snapshot
from ..project.syntax_trees import language_of
from . import python_source
from .free_names import uses
from .protected_files import CODE, PROSE

BUILT_IN_METHODS = {name for kind in (str, list, dict, set, io.StringIO) for name in dir(kind)}


class References:
    """Searches the patched project for a user. Tests are left out: they speak for themselves."""

    def __init__(
        self, code: Patch, snapshot: Snapshot, is_test_file: Callable[[str], bool]
    ) -> None:
        self._snapshot, self._is_test_file = snapshot, is_test_file
        self._patched = {path: text_of(after) for path, _, after in code}
        self._deleted = {change.path for change in code if change.after is None}

    def user_of_global(self, path: str, name: str) -> str:
        """A file that would now fail for want of a Python module's name. This is no guess."""
        source = self._patched[path]
        if re.search(r"(?m)import \*|^def __getattr__", source):
            return ""
        if name in python_source.undefined_names(source):
            return path
        module = path.removesuffix(".py").removesuffix("/__init__")
        if f"{module}/{name}.py" in self._paths():
            return ""
        entry_point = re.compile(rf"\b{re.escape(posixpath.basename(module))}:{name}\b")
        for user, text in self._files_with(name):
            if entry_point.search(text) and not PROSE.fullmatch(user):
                return user
            if user.endswith(".py") and posixpath.basename(module) in f"{user} {text}":
                taken = python_source.imported_names(user, text)
                if any(self._resolves_to(each, f"{module}/{name}", user) for each in taken):
                    return user
        return ""

    def likely_user_of(self, path: str, block: Block) -> str:
        """A file that seems to use a method, or a name in another language."""
        name = block.short_name
        if language_of(path):
            return self._parsed_user_of(path, block)
        if block.owner and name in BUILT_IN_METHODS:
            return ""
        sources = list(self._sources_with(name))
        # Without types, a use cannot be told from that of a namesake.
        defined = re.compile(
            rf"\b(def|class|function|func|fn|fun) (\(.*\) )?{name}\b|\b{name} *([:=]|\(.*\) *\{{)"
        )
        if name.startswith("__") or any(defined.search(text) for _, text in sources):
            return ""
        used = re.compile(rf"\.{name}\b" if block.owner else rf"\b{name}\(")
        return next((path for path, text in sources if used.search(text)), "")

    def _parsed_user_of(self, path: str, block: Block) -> str:
        """A file whose syntax tree uses a name that no file of its language defines any more."""
        if block.kind == "import":
            return ""
        name = block.short_name
        texts = {p: text for p, text in self._files_with(name) if family_of(p) == family_of(path)}
        blocks = [(p, each) for p, text in texts.items() for each in outline_of(p, text).blocks]
        namesakes = [(p, each) for p, each in blocks if each.short_name == name]
        # An import of it from this very file is a use, whatever other files define.
        if not (block.owner or re.search(r"export \*|\.\.\.", self._patched[path])):
            for user, each in namesakes:
                is_from_here = script_imported(user, each.source, lambda found: found == path)
                if is_from_here and re.search(rf"[{{,]\s*{re.escape(name)}\s*[,}}]", texts[user]):
                    return user
        if any(_is_another(each) for _, each in namesakes):
            return ""
        if block.owner and name in BUILT_IN_METHODS:
            return ""
        return next((p for p, text in texts.items() if uses(p, text, block)), "")

    def likely_user_of_file(self, path: str) -> str:
        """A file that seems to import a deleted file, or names it."""
        name = file_name(path)
        if name in sys.stdlib_module_names or name in map(file_name, self._paths()):
            return ""  # A namesake may be what is meant.
        stem = re.escape(name)
        for user, text in self._sources_with(name):
            if path.endswith(".py"):
                is_used = any(name in each.split(".") for each in python_source.imports(text))
            elif CODE.fullmatch(path):
                is_used = bool(re.search(rf"""(/{stem}|["'/]{stem}\.\w+)["']""", text))
            else:
                is_used = True
            if is_used:
                return user
        return ""

    def _resolves_to(self, dotted: str, target: str, user: str) -> bool:
        """Whether an imported name is the target, seen from a folder that imports can start in."""
        tail = "/" + dotted.replace(".", "/")
        if not f"/{target}".endswith(tail):
            return False
        root = f"/{target}".removesuffix(tail).lstrip("/")
        return root == posixpath.dirname(user) or f"{root}/__init__.py" not in self._paths()

    def _paths(self) -> list[str]:
        paths = dict.fromkeys([*self._patched, *self._snapshot.paths])
        return [path for path in paths if path not in self._deleted]

    def _files_with(self, word: str) -> Iterator[tuple[str, str]]:
        for path in self._paths():
            if CODE.fullmatch(path) or path.endswith((".toml", ".cfg", ".ini", ".yml", "file")):
                text = self._patched[path] if path in self._patched else self._snapshot.text(path)
                if word in text and not self._is_test_file(path):
                    yield path, text

    def _sources_with(self, word: str) -> Iterator[tuple[str, str]]:
        for path, text in self._files_with(word):
            if CODE.fullmatch(path) and word in (code := COMMENT.sub("", text)):
                yield path, code


def _is_another(namesake: Block) -> bool:
    """Whether a block gives its name a meaning, by defining it or by taking it from a package."""
    if namesake.kind in ("import", "export"):
        return bool(namesake.source) and not namesake.source.startswith((".", "crate", "super"))
    return True


def file_name(path: str) -> str:
    """What code calls a file: a module by its stem, and any other by its whole name."""
    name = posixpath.basename(path.removesuffix("/__init__.py"))
    return posixpath.splitext(name)[0] if CODE.fullmatch(path) else name
