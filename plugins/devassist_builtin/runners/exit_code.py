"""The runner of last resort: the whole command is one test."""

import dataclasses

from devassist import CaseResult, ProjectView, Runner, SuiteCommand, SuiteOutput


class ExitCodeRunner(Runner):
    """Reads only the command's exit code."""

    name = "exit_code"
    priority = -40

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        """Offer the declared commands, unless another runner has tests to find."""
        declared = [] if project.test_files else project.declared
        return [dataclasses.replace(each, is_fallback=True) for each in declared]

    def parse(self, output: SuiteOutput) -> list[CaseResult]:
        return [output.overall]
