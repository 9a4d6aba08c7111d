"""Turns algorithms.toml into bugs."""

import ast
import tomllib
from pathlib import Path
from random import Random

from syntax import owner

SEED = 1
HIDDEN_DRAWS = 100


def hidden_arguments(name, expression):
    random = Random(f"{SEED} {name}")
    tools = {
        "n": random.randint,
        "pick": random.choice,
        "ints": lambda low=-9, high=9: random.choices(range(low, high + 1), k=random.randint(0, 9)),
        "word": lambda chars="abc", most=8: "".join(
            random.choices(chars, k=random.randint(0, most))
        ),
    }
    return sorted({", ".join(map(repr, eval(expression, tools))) for _ in range(HIDDEN_DRAWS)})


def test_file(name, source, arguments):
    exec(source, reference := {})
    tests = [
        f"def test_{number}():\n    assert {call} == {eval(call, reference)!r}\n"
        for number, call in enumerate((f"{name}({given})" for given in arguments), 1)
    ]
    return "\n\n".join([f"from {name} import {name}\n", *tests])


def algorithm_bugs():
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    dev = Random(SEED).sample(sorted(entries), len(entries) // 3)
    for name, entry in entries.items():
        source, true = entry["source"], entry["true"]
        start = source.index(true)
        line = source.count("\n", 0, start) + 1
        hidden = hidden_arguments(name, entry["hidden"])
        yield {
            "name": name,
            "group": "algorithms",
            "library": "algorithms",
            "split": "dev" if name in dev else "held",
            "kind": entry["kind"],
            "test": "python -m pytest",
            "file": f"{name}.py",
            "line": line,
            "function": owner(ast.parse(source), line),
            "slip": (start, start + len(true), entry["buggy"]),
            "files": {
                f"{name}.py": source,
                f"test_{name}.py": test_file(name, source, entry["visible"]),
            },
            "hidden": {"test_hidden.py": test_file(name, source, hidden)},
        }
