"""The released signatures. A release may add optional arguments, fields and members, and no more.

To pin what a release adds, run this file: `python tests/formats/test_signatures.py`.
"""

import dataclasses
import enum
import importlib
import inspect
import json
from pathlib import Path

import pytest

SAMPLE = Path(__file__).with_name("signatures.json")
RELEASED = json.loads(SAMPLE.read_text())
MODULES = ["devassist", "devassist.guard", "devassist.guard.langgraph"]
MODULES += ["devassist.guard.openai_agents", "devassist.testing", "devassist_sandbox"]
# Not in an `__all__`, but a `Result` holds them.
RESULT_PARTS = ["Confidence", "Counts", "SuiteSummary", "Usage"]


def parameters_of(function):
    """Such as `path strict= **options`: `=` has a default, and `*` precedes keyword-only ones."""
    words = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name.startswith("_"):
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            words.append(f"**{name}")
        elif parameter.kind is parameter.VAR_POSITIONAL:
            words += [f"*{name}", "*"]
        else:
            if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
                words.append("*")
            words.append(name if parameter.default is parameter.empty else f"{name}=")
    return " ".join(words)


def surface_of(name, thing):
    """By dotted name: the parameters of each callable, and None for each other member."""
    if not inspect.isclass(thing):
        return {name: parameters_of(thing) if inspect.isfunction(thing) else None}
    if issubclass(thing, enum.Enum):
        return {f"{name}.{member.name}={member.value}": None for member in thing}
    surface = {}
    if dataclasses.is_dataclass(thing):
        fields = (field.name for field in dataclasses.fields(thing))
        surface = {f"{name}.{field}": None for field in fields if not field.startswith("_")}
    for own in (
        base for base in reversed(thing.__mro__) if base.__module__.startswith("devassist")
    ):
        for member in vars(own):
            if member in ("__init__", "__call__") or not member.startswith("_"):
                value = getattr(thing, member, None)
                if member == "__init__" and value.__module__ == "typing":  # A protocol's.
                    continue
                is_function = inspect.isfunction(value) or inspect.ismethod(value)
                surface[f"{name}.{member}"] = parameters_of(value) if is_function else None
    return surface


def current(module_name):
    module = importlib.import_module(module_name)
    names = RESULT_PARTS if module_name == "devassist.result" else module.__all__
    surfaces = [surface_of(name, getattr(module, name)) for name in sorted(names)]
    return {name: value for surface in surfaces for name, value in surface.items()}


def still_takes(old, new):
    """Whether every call that fitted the old parameters fits the new."""

    def positional(words):
        return [word.rstrip("=") for word in words.partition("*")[0].split()]

    old_words, new_words = set(old.split()) - {"*"}, set(new.split()) - {"*"}
    keeps_order = positional(new)[: len(positional(old))] == positional(old)
    keeps_all = all(word in new_words or f"{word}=" in new_words for word in old_words)
    adds_optional = all(word.endswith("=") or word[0] == "*" for word in new_words - old_words)
    return keeps_order and keeps_all and adds_optional


@pytest.mark.parametrize("module", RELEASED)
def test_nothing_released_is_removed_or_renamed(module):
    now = current(module)
    assert not RELEASED[module].keys() - now.keys()
    callables = {name: old for name, old in RELEASED[module].items() if old is not None}
    changed = {n: now[n] for n, old in callables.items() if not still_takes(old, now[n] or "")}
    assert not changed


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("a b= * c=", True),
        ("a= b= d= * c= e= **rest", True),
        ("a b= c=", True),
        ("a * c=", False),
        ("x b= * c=", False),
        ("a b * c=", False),
        ("a d= b= * c=", False),
        ("a * b= c=", False),
        ("a b= * c= e", False),
    ],
)
def test_what_counts_as_an_addition(new, fits):
    assert still_takes("a b= * c=", new) == fits


if __name__ == "__main__":
    surfaces = {module: current(module) for module in [*MODULES, "devassist.result"]}
    SAMPLE.write_text(json.dumps(surfaces, indent=1) + "\n")
