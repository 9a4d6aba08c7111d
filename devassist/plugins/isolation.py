"""Turning what a third party's code may raise into the failures that a run expects."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import TypeVar, get_args

from devassist_sandbox import Sandbox, SandboxError, SandboxSpec

from ..environment.sandbox_kind import SandboxKind
from ..guard.verifiers import Verifier
from ..hookspecs import VerifierKind
from ..messages import Model, ModelConfig, Provider
from ..models.planner import Planner, PlannerKind
from ..runners.base import Launch, ProjectView, Runner, Selection, SuiteCommand, SuiteOutput
from ..runners.outcomes import CaseResult, Outcome
from ..util.errors import EnvironmentProblem, UsageError, check_returned, described

T = TypeVar("T")


def contained(offer: object) -> object:
    """Wrap what a third party's plugin offers, so that its faults end the run with one line."""
    match offer:
        case Provider():
            return dataclasses.replace(offer, create=functools.partial(_create_model, offer))
        case PlannerKind():
            return dataclasses.replace(offer, create=functools.partial(_create_planner, offer))
        case VerifierKind():
            return dataclasses.replace(offer, create=functools.partial(_create_verifier, offer))
        case SandboxKind():
            return dataclasses.replace(offer, start=functools.partial(_start_sandbox, offer))
        case Runner():
            return _ContainedRunner(offer)
    return offer


class _ContainedRunner(Runner):
    """A third party's runner, whose faults end the run with one line."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.name, self.priority = runner.name, int(runner.priority)
        self.language = runner.language
        self.can_select, self.can_share = runner.can_select, runner.can_share

    def _failing(self) -> contextlib.AbstractContextManager[None]:
        return _failing_as(EnvironmentProblem, f"The runner {self.name}")

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        with self._failing():
            return _list_of(SuiteCommand, self._runner.detect(project))

    def prepare(self, command: str, selection: Selection) -> Launch | None:
        with self._failing():
            if (launch := self._runner.prepare(command, selection)) is not None:
                check_returned(launch, Launch)
            return launch

    def parse(self, output: SuiteOutput) -> list[CaseResult]:
        with self._failing():
            cases = _list_of(CaseResult, self._runner.parse(output))
            if unknown := {case.outcome for case in cases}.difference(get_args(Outcome)):
                raise ValueError(f"{unknown.pop()!r} is no outcome")
            return cases

    def is_test_file(self, path: str) -> bool:
        with self._failing():
            return self._runner.is_test_file(path)

    def is_settings_file(self, path: str) -> bool:
        with self._failing():
            return self._runner.is_settings_file(path)

    def settings_in(self, path: str, text: str) -> object:
        with self._failing():
            return self._runner.settings_in(path, text)


def _list_of(expected: type[T], values: Iterable[T]) -> list[T]:
    listed = list(values)
    for value in listed:
        check_returned(value, expected)
    return listed


@contextlib.contextmanager
def _failing_as(expected: type[Exception], subject: str) -> Iterator[None]:
    try:
        yield
    except expected:
        raise
    except (Exception, SystemExit) as error:
        raise expected(f"{subject} raised {described(error)}") from None


def _start_sandbox(kind: SandboxKind, spec: SandboxSpec) -> Sandbox:
    with _failing_as(SandboxError, "its plugin"):
        sandbox = kind.start(spec)
        check_returned(sandbox, Sandbox)
    return sandbox


def _create_verifier(kind: VerifierKind, argument: str) -> Verifier:
    try:
        verifier = kind.create(argument)
    except SystemExit as error:
        raise RuntimeError(f"it raised {described(error)}") from None
    check_returned(verifier, Verifier)
    return verifier


def _create_model(provider: Provider, config: ModelConfig) -> Model:
    with _failing_as(UsageError, f"--model: the provider {provider.name}"):
        return provider.create(config)


def _create_planner(kind: PlannerKind, command: str, request: str | None) -> Planner:
    with _failing_as(UsageError, f"--model: the planner {kind.name}"):
        return kind.create(command, request)
