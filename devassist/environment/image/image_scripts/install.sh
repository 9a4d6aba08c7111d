# Runs once, as root, while the image is built. recipe.py appends the calls.
export PIP_BREAK_SYSTEM_PACKAGES=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
export PIP_ROOT_USER_ACTION=ignore PIP_NO_INPUT=1 PIP_PROGRESS_BAR=off PIP_USER=0

fail() {
    echo "$1" >&2
    exit 1
}

begin() {
    command -v python3 >/dev/null || fail "the base image has no python3 on its PATH"
    version=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    case " $2 " in
    *" $version "*) ;;
    *) fail "the base image has Python $version, which the project does not allow; try ${2%% *}" ;;
    esac
    python3 -c 'import pip' 2>/dev/null || python3 -m ensurepip >/dev/null 2>&1 ||
        fail "the base image has no pip"
    prefix=$(python3 -c 'import sys; print(sys.prefix)')
    mkdir -p "$1"
    cd "$1"
}

look_in() {
    export PIP_FIND_LINKS="${PIP_FIND_LINKS:-} $1"
}

pip_install() {
    python3 -m pip install "$@"
}

uv_sync() {
    pip_install --target /tmp/uv uv
    UV_PROJECT_ENVIRONMENT=$prefix /tmp/uv/bin/uv sync --frozen --inexact --no-cache \
        --compile-bytecode --python "$(command -v python3)" --directory "$@"
    rm -r /tmp/uv
}

# Apart from the rest, so that they cannot move a locked version.
install_build_tools() {
    pip_install --target /opt/devassist/build-tools -- "$@"
}

finish() {
    python3 -c 'import pytest' 2>/dev/null || pip_install --retries 1 pytest ||
        echo "pytest is not available, so unittest runs the tests"
    # A dependency may have brought in a release of the project, which would hide the copy.
    [ -z "$1" ] || python3 -m pip uninstall --yes --quiet -- "$1"
    # A virtual environment would ignore the user's packages, where the copy is installed.
    if [ -f "$prefix/pyvenv.cfg" ]; then
        python3 -c 'import pathlib, sys
file = pathlib.Path(sys.prefix, "pyvenv.cfg")
file.write_text(file.read_text().replace("site-packages = false", "site-packages = true"))'
    fi
    cd /
    rm -r /opt/devassist/files
}

