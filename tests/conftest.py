import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import devassist
from devassist.session.agent_run import AgentRun
from support.machine import COMMAND, has_docker, has_namespaces, need_sandbox
from support.projects import BUGGY, TESTS, lay_out
from support.scripted import ScriptedModel
from support.tiers import is_slow

# A shell starts background jobs with Ctrl-C ignored, and the command would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
PLAIN_ENVIRONMENT = Path(sys.prefix, "for-tests/plain")
OUTSIDE_SETTINGS = ("DEVASSIST_", "OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_", "GIT_")
OUTSIDE_SETTINGS += ("OTEL_", "TRACEPARENT", "TRACESTATE")


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the markers.
def pytest_collection_modifyitems(items):
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all the SDKs that the tests import.


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test sees the developer's keys, config or runs."""
    for name in list(os.environ):
        is_key = name.endswith("_API_KEY")
        if is_key or name.startswith(OUTSIDE_SETTINGS) or name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DEVASSIST_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    if PLAIN_ENVIRONMENT.is_dir():  # Ours has pytest plugins that add a second to every test run.
        monkeypatch.setenv("VIRTUAL_ENV", str(PLAIN_ENVIRONMENT))
    quickest = "namespace" if has_namespaces() else "docker" if has_docker() else "none"
    monkeypatch.setenv("DEVASSIST_SANDBOX", quickest)
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")


@pytest.fixture(params=["docker", "namespace", "none"])
def any_sandbox(request):
    return need_sandbox(request.param)


@pytest.fixture(params=["docker", "namespace"])
def isolated_sandbox(request):
    return need_sandbox(request.param)


@pytest.fixture
def project(tmp_path):
    """One test passes and one fails."""
    return lay_out(tmp_path / "project", {"stats.py": BUGGY, "test_stats.py": TESTS})


@pytest.fixture
def script():
    models = []

    def start(*steps):
        models.append(ScriptedModel(*steps))
        return models[-1]

    yield start
    for model in models:
        model.stop()


@pytest.fixture
def fix(script, request, monkeypatch):
    """Runs `fix` with a scripted model, which it leaves in `fix.model`."""
    if not request.node.get_closest_marker("ranks"):  # It costs a quarter of a small run.
        monkeypatch.setattr(AgentRun, "_suspects", lambda _: "")

    def run(project, *steps, request=None, **options):
        run.model = script(*steps)
        return devassist.fix(project, request, **run.model.options | options)

    return run


@pytest.fixture
def cli():
    def run(*arguments, **how):
        how = {"stdin": subprocess.DEVNULL, "text": True, "timeout": 120} | how
        done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, **how)
        assert "Traceback" not in str(done.stderr)
        return done

    return run
