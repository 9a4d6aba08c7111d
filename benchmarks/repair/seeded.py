"""Slips seeded into the fixed releases: drawn by kind, and kept if any test notices."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random

from slips import WEIGHTS, Module

SEED = 1
TRIES_FOR_A_KIND = 8
# The case whose fixed release is used, its code, pytest's arguments, and how many slips.
# Libraries with slow suites get fewer, and tomlkit goes without its slow conformance suite.
LIBRARIES = {
    "parse": ("parse-field-after-offset", "parse/*.py", "-o addopts= tests", 36),
    "schedule": ("schedule-timezone-day", "schedule/*.py", "test_schedule.py", 30),
    "tabulate": ("tabulate-comma-digits", "tabulate.py", "test --ignore test/test_cli.py", 30),
    "humanize": ("humanize-one-byte", "src/humanize/*.py", "tests", 21),
    "sqlparse": ("sqlparse-backtick-names", "sqlparse/**/*.py", "tests", 21),
    "tomlkit": (
        "tomlkit-extra-newline",
        "tomlkit/*.py",
        "tests --ignore tests/test_toml_spec_tests.py",
        12,
    ),
}


def hold_back(failed, read, random):
    """A third of the failing test functions, by file; none if there is only one."""
    functions = sorted({tuple(test.partition("[")[0].split("::")) for test in failed})
    removable = [  # Not inherited, generated, or called by another test.
        f for f in functions if re.findall(rf"(def )?\b{f[-1]}\b", read(f[0])) == ["def "]
    ]
    held = defaultdict(list)
    for file, *name in random.sample(removable, min(len(removable), (len(functions) + 1) // 3)):
        held[file].append(".".join(name))
    return dict(held)


class Seeder:
    """Draws one library's slips, in a scratch copy of it."""

    def __init__(self, folder, pattern, args, probe):
        self.folder, self.args, self.probe = folder, args, probe
        files = sorted(str(path.relative_to(folder)) for path in folder.glob(pattern))
        clean = self.ask(trace=files)
        if clean["symptom"]:
            raise RuntimeError(f"the fixed release fails its tests: {clean['failed']}")
        self.tests, self.covered = clean["tests"], clean["covered"]
        self.modules = {f: Module((folder / f).read_bytes()) for f in files if f in self.covered}
        self.texts = {f: (folder / f).read_text() for f in {t.split("::")[0] for t in self.tests}}

    def ask(self, **job):
        print(json.dumps({"args": self.args, **job}), file=self.probe.stdin, flush=True)
        return json.loads(self.probe.stdout.readline())

    def covering(self, file, statement):
        last = statement.body[0].lineno - 1 if hasattr(statement, "body") else statement.end_lineno
        lines = range(statement.lineno, max(last, statement.lineno) + 1)
        tests = {test for line in lines for test in self.covered[file].get(str(line), ())}
        return self.tests if "" in tests else sorted(tests)

    def outcome(self, file, slip, tests):
        path, source = self.folder / file, self.modules[file].source
        before = path.stat()
        path.write_bytes(slip.apply(source))
        os.utime(path, (0, before.st_mtime + 10))  # So that its cached bytecode is not used.
        outcome = self.ask(only=tests)
        path.write_bytes(source)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return outcome

    def draw(self, random, taken):
        """A slip that fails a test, in a statement that no other slip has taken."""
        while True:
            (kind,) = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
            places = [
                (file, statement)
                for file, module in self.modules.items()
                for statement in module.places[kind]
                if (file, statement.lineno) not in taken and self.covering(file, statement)
            ]
            for file, statement in random.sample(places, min(len(places), TRIES_FOR_A_KIND)):
                module, tests = self.modules[file], self.covering(file, statement)
                if not (slip := module.draw(kind, statement, random)):
                    continue
                if symptom := (outcome := self.outcome(file, slip, tests))["symptom"]:
                    failed = outcome["failed"]
                    return module.describe(statement, slip) | {
                        "kind": kind,
                        "file": file,
                        "statement": statement.lineno,
                        "slip": slip,
                        "symptom": symptom,
                        "held_back": hold_back(failed, self.texts.get, random),
                    }


def seed(workshop, library, bugs, count):
    """Yield slips after those given, up to count. The first third are for tuning."""
    case, pattern, args, total = LIBRARIES[library]
    path = workshop.cases[case]["pythonpath"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, library).resolve()
        workshop.copy(f"{case}.fixed", folder)
        with subprocess.Popen(
            [workshop.python, Path(__file__).with_name("probe.py")],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as probe:
            seeder = Seeder(folder, pattern, shlex.split(args), probe)
            taken = {(bug["file"], bug["statement"]) for bug in bugs}
            for number in range(len(bugs), count):
                bug = seeder.draw(Random(f"{SEED} {library} {number}"), taken)
                taken.add((bug["file"], bug["statement"]))
                yield bug | {
                    "name": f"{library}-{number:02}",
                    "group": "seeded",
                    "library": library,
                    "split": "dev" if number < total // 3 else "held",
                    "release": f"{case}.fixed",
                    "test": f"{f'PYTHONPATH={path} ' if path else ''}python -m pytest {args}",
                }


def seeded_bugs(workshop, split, libraries=LIBRARIES):
    for library in libraries:
        total = LIBRARIES[library][-1]
        count = total // 3 if split == "dev" else total
        cache = workshop.cache / f"slips-{SEED}-{library}.jsonl"
        cache.touch()
        bugs = [json.loads(line) for line in cache.read_text().splitlines()]
        yield from bugs
        if len(bugs) < count:
            print(f"Seeding {count - len(bugs)} slips into {library}", file=sys.stderr)
            for bug in seed(workshop, library, bugs, count):
                with cache.open("a") as file:
                    print(json.dumps(bug), file=file)
                yield bug
