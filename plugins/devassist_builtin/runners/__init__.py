"""The built-in test runners, one a file. `devassist_probe` runs inside pytest and unittest."""

from devassist import Runner, hookimpl

from .exit_code import ExitCodeRunner
from .junit import JUnitRunner
from .pytest_runner import PytestRunner
from .unittest_runner import UnittestRunner


@hookimpl
def devassist_runners() -> list[Runner]:
    return [PytestRunner(), UnittestRunner(), JUnitRunner(), ExitCodeRunner()]
