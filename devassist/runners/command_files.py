"""The project's files that a test command runs, and the runner's own files."""

import contextlib
import itertools
import json
import posixpath
import re
import shlex
from collections.abc import Iterator

from ..project.snapshot import Snapshot

INTERPRETER = re.compile(r"(ba|da|z)?sh|source|\.|python[\d.]*|node|tsx|ruby|perl|php|lua|bats")
RUNNER = re.compile(r"python[\d.]*|py\.?test|unittest|django-admin|.*\.py")
WRAPPERS = {"env", "exec", "time", "timeout", "uv", "poetry", "pipenv", "coverage", "run"}
WRAPPERS |= {"if", "then", "else", "do", "!", "{"}
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
RUNNER_FILES = {
    "make": MAKEFILES,
    **dict.fromkeys(("npm", "npx", "yarn", "pnpm", "bun"), ("package.json", ".npmrc")),
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
    "ctest": ("CMakeLists.txt",),
}


def files_of_command(command: str, snapshot: Snapshot) -> tuple[set[str], set[str]]:
    """The scripts that it names, and the runner's files, with the scripts that those name."""
    scripts: set[str] = set()
    runner_files: set[str] = set()
    for folder, program, arguments in simple_commands(command):
        scripts.update(_script_of(folder, program, arguments, snapshot))
        names = RUNNER_FILES.get(posixpath.basename(program), ())
        for flag, value in itertools.pairwise(arguments):
            if names and flag in ("-C", "--prefix"):
                folder = posixpath.join(folder, value)
            elif names and flag == "-f":
                names = (value,)
        for name in names:
            file = posixpath.normpath(posixpath.join(folder, name))
            runner_files.add(file)
            for inner in simple_commands(_test_recipes(name, snapshot.text(file))):
                scripts.update(_script_of(posixpath.join(folder, inner[0]), *inner[1:], snapshot))
    return scripts, runner_files


def is_one_runner(command: str) -> bool:
    """Whether it starts a runner and nothing else. A Makefile or a shell script may hide steps."""
    programs = [program for _, program, _ in simple_commands(command) if program != "export"]
    return len(programs) == 1 and bool(RUNNER.fullmatch(posixpath.basename(programs[0])))


def simple_commands(command: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each command's folder, program and arguments."""
    lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    with contextlib.suppress(ValueError):  # The shell will say what is wrong with it.
        for word in lexer:
            if re.fullmatch(r"[;&|()]+", word):
                commands.append([])
            else:
                commands[-1].append(word)
    folder = ""
    for words in commands:
        while words and (words[0] in WRAPPERS or re.fullmatch(r"\w+=.*|-.*|\d+s?", words[0])):
            words.pop(0)
        if words[:1] == ["cd"] and words[1:]:
            folder = posixpath.join(folder, words[1])
        elif words[:1] in (["sh"], ["bash"]) and words[1:2] == ["-c"] and words[2:]:
            yield from simple_commands(f"cd {shlex.quote(folder or '.')}; {words[2]}")
        elif words:
            yield folder, words[0], words[1:]


def _script_of(folder: str, program: str, arguments: list[str], snapshot: Snapshot) -> list[str]:
    def located(word: str) -> str:
        path = posixpath.join(str(snapshot.project), folder, word)
        return posixpath.relpath(path, str(snapshot.project))

    if INTERPRETER.fullmatch(posixpath.basename(program)):
        if "-m" in arguments[:-1]:
            module = arguments[arguments.index("-m") + 1]
            arguments = [module.replace(".", "/") + ".py"]
        return [path for path in map(located, arguments) if path in snapshot][:1]
    return [located(program)] if located(program) in snapshot else []


def _test_recipes(name: str, text: str) -> str:
    if name == "package.json":
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            return "\n".join(
                line for key, line in json.loads(text)["scripts"].items() if "test" in key
            )
    rules = re.findall(r"^[\w -]*(?:test|check)[\w -]*:.*\n((?:\t.*\n?)+)", text, re.MULTILINE)
    return re.sub(r"(?m)^\t[@-]*", "", "\n".join(rules))
