import sys

from .step import run_step

sys.exit(run_step())
