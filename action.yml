name: DevAssist
description: Repairs failing tests in a sandbox, and proves the fix with the project's own tests. Not for Windows.
branding:
  icon: check-circle
  color: green

inputs:
  path:
    description: The project's folder.
    default: .
  request:
    description: What is wrong, in words. The offline model cannot read it.
    default: ""
  model:
    description: As --model. Give its key in the step's env.
    default: offline
  test:
    description: A shell command that runs the tests. Default is what the project declares.
    default: ""
  apply:
    description: true applies a proven fix to the checkout and passes; false reports it and fails.
    default: "false"
  allow-blocked:
    description: true lets the step pass while some tests are blocked.
    default: "false"
  args:
    description: More flags of `devassist fix`, quoted as in a shell. Nothing is expanded.
    default: ""
  artifact-name:
    description: Of the artifact that holds the patch. Each job of a matrix needs its own.
    default: devassist-patch

outputs:
  status:
    description: fixed, clean, not_fixed, limit, provider_error and so on.
    value: ${{ steps.fix.outputs.status }}
  reason:
    description: The finer cause of the status.
    value: ${{ steps.fix.outputs.reason }}
  exit-code:
    description: That of `devassist fix`, or 5 for blocked tests.
    value: ${{ steps.fix.outputs.exit-code }}
  applied:
    description: true if the checkout was changed.
    value: ${{ steps.fix.outputs.applied }}
  patch-file:
    description: The path of the patch, proven or not; empty if there is none.
    value: ${{ steps.fix.outputs.patch-file }}
  report-file:
    description: The path of the report, in Markdown.
    value: ${{ steps.fix.outputs.report-file }}
  result-file:
    description: The path of the result, in JSON.
    value: ${{ steps.fix.outputs.result-file }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # The job's own Python runs the tests.
    - id: fix
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_REQUEST: ${{ inputs.request }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_APPLY: ${{ inputs.apply }}
        INPUT_ALLOW_BLOCKED: ${{ inputs.allow-blocked }}
        INPUT_ARGS: ${{ inputs.args }}
    - if: ${{ !cancelled() && steps.fix.outputs.patch-file != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: |
          ${{ steps.fix.outputs.patch-file }}
          ${{ steps.fix.outputs.report-file }}
          ${{ steps.fix.outputs.result-file }}
