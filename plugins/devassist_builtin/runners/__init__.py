"""The built-in test runners, one a file. `devassist_probe` is their part in the sandbox."""

from devassist import Runner, hookimpl

from .cargo import CargoRunner
from .exit_code import ExitCodeRunner
from .go import GoRunner
from .javascript import JestRunner, MochaRunner, NodeTestRunner, VitestRunner
from .junit import JUnitRunner
from .maven import MavenRunner
from .pytest_runner import PytestRunner
from .unittest_runner import UnittestRunner


@hookimpl
def devassist_runners() -> list[Runner]:
    return [
        PytestRunner(),
        UnittestRunner(),
        VitestRunner(),
        JestRunner(),
        MochaRunner(),
        NodeTestRunner(),
        GoRunner(),
        CargoRunner(),
        MavenRunner(),
        JUnitRunner(),
        ExitCodeRunner(),
    ]
