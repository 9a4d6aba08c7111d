# Runs in each sandbox, in the copy, with no network. recipe.py appends the calls.
export PIP_BREAK_SYSTEM_PACKAGES=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
export PYTHONPATH=/opt/devassist/build-tools PATH="/opt/devassist/build-tools/bin:$PATH"

# The copy has no .git to take a version from.
export SETUPTOOLS_SCM_PRETEND_VERSION="${SETUPTOOLS_SCM_PRETEND_VERSION:-0.0.0}"
export PDM_BUILD_SCM_VERSION="${PDM_BUILD_SCM_VERSION:-0.0.0}"

install_copy() {
    python3 -m pip install --quiet --user --no-index --no-deps --no-build-isolation \
        --no-warn-script-location --editable "$1"
}

