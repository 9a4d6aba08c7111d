"""`python -m devassist.cli.github`, which the action runs."""

import sys

from .step import run_step

sys.exit(run_step())
