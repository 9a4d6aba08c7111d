#!/usr/bin/env bash
# The step of action.yml: installs DevAssist apart from the job's packages, once a job, and runs it.
# With -I, no file of the checkout can stand in for a module and run outside the sandbox.
set -euo pipefail

environment="$RUNNER_TEMP/devassist-environment"
if [ ! -x "$environment/bin/devassist" ]; then
  "$ACTION_PYTHON" -I -m venv "$environment"
  "$environment/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
fi
exec "$environment/bin/python" -I -m devassist.cli.github
