"""A tool call against `docker exec`, start-up, and memory. It needs a Docker engine."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import docker

from common import CHECKOUT, COMMAND, describe_machine, fix, measure, report
from devassist.environment.run_environment import RunEnvironment
from devassist.events.bus import Events
from devassist.messages import ToolCall
from devassist.plugins.manager import PluginManager
from devassist.settings.schema import Settings
from devassist.tools.run_context import RunContext
from devassist.tools.toolbox import Toolbox
from support.scripted import FINISH, ScriptedModel, edit


def median_ms(work, times):
    samples = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples) * 1000


def tool_call(project):
    """The whole call, with its validation, against the SDK's exec in the same container."""
    plugins, events = PluginManager(print), Events()
    settings = Settings(sandbox="docker")
    with RunEnvironment(project, project, settings, plugins.sandboxes, (), events) as bench:
        toolbox, context = Toolbox(plugins.tools, "fix", settings), RunContext(bench, events)
        read = ToolCall("", "get_file_content", '{"file_path": "main.py"}')
        text = toolbox.call(read, context).text
        label = {"label": f"devassist.sandbox={project}"}
        (container,) = docker.from_env().containers.list(filters=label)
        cat = ["cat", f"{project}/main.py"]
        assert container.exec_run(cat).output.decode() == text
        ours = median_ms(lambda: toolbox.call(read, context), 1000)
        theirs = median_ms(lambda: container.exec_run(cat), 40)
    value = (
        f"{ours:.2f} ms against {theirs:.0f} ms for docker exec, {theirs / ours:.0f} times faster"
    )
    return report("File tool call", value, "50 times", theirs / ours >= 50)


def start_up():
    print(f"--help: {median_ms(lambda: measure(COMMAND, '--help'), 15):.0f} ms")
    code = (
        "import sys, atexit; from devassist.cli.main import main; sys.argv[1:] = ['--help'];"
        " atexit.register(lambda: print(*sys.modules)); main()"
    )
    loaded = measure(sys.executable, "-c", code)[0].decode().splitlines()[-1].split()
    sdks = {"openai", "anthropic", "google", "docker"}.intersection(loaded)
    return report("SDKs that --help imports", sorted(sdks), "none", not sdks)


def whole_fix(project, name, *flags):
    runs = [fix(project, "--sandbox", "docker", *flags) for _ in range(5)]
    assert all(result["status"] == "fixed" for result, _, _ in runs)
    seconds, peak = statistics.median(run[1] for run in runs), max(run[2] for run in runs)
    return report(f"Fixture, {name}", f"{seconds:.1f} s, {peak:.0f} MB", "150 MB", peak < 150)


def main():
    describe_machine()
    model = ScriptedModel([edit("pkg/calculator.py", '"+": 3', '"+": 1'), FINISH])
    with tempfile.TemporaryDirectory() as folder:
        project = shutil.copytree(CHECKOUT / "calculator_fixture", Path(folder, "calculator"))
        met = [
            start_up(),
            whole_fix(project, "offline", "--model", "offline"),
            whole_fix(project, "scripted model", *model.flags),
            tool_call(project),
        ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
