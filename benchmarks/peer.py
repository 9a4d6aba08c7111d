"""DevAssist beside mini-swe-agent: the same scripted model and bug, interleaved in one run.

    peer.py [ROUNDS]

Each agent is installed in an environment of its own, with its bytecode compiled, and both test
the project with a third that holds only pytest. The peer runs as it does by default, with no sandbox.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from common import CHECKOUT, describe_machine, measure, report
from support.scripted import FINISH, ScriptedModel, call, edit

REQUEST = "3 + 7 * 2 gives 20"
OURS = [edit("pkg/calculator.py", '"+": 3', '"+": 1'), FINISH]
THEIRS = [
    call("bash", command="""sed -i 's/"+": 3/"+": 1/' pkg/calculator.py && python -m pytest -q"""),
    call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
]


def environment(folder, requirement):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = ["pip", "install", "--quiet", "--compile-bytecode", "--python", folder, requirement]
    subprocess.run([uv, *install], check=True)
    return folder / "bin"


def whole_fix(scratch, script, command):
    project = shutil.copytree(CHECKOUT / "calculator_fixture", tempfile.mkdtemp(dir=scratch) + "/p")
    model = ScriptedModel(script)
    os.chdir(project)
    _, seconds, megabytes = measure(*command(model))
    os.chdir(scratch)
    model.stop()
    assert '"+": 1' in Path(project, "pkg/calculator.py").read_text() and len(model.requests) == 1
    return seconds, megabytes


def main(rounds="7"):
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch:
        devassist = environment(Path(scratch, "ours"), CHECKOUT) / "devassist"
        mini = environment(Path(scratch, "theirs"), "mini-swe-agent") / "mini"
        tests = environment(Path(scratch, "tests"), "pytest")
        os.environ.update(
            PATH=f"{tests}{os.pathsep}{os.environ['PATH']}",
            VIRTUAL_ENV=str(tests.parent),
            OPENAI_API_KEY="unused",
            MSWEA_CONFIGURED="1",
            MSWEA_GLOBAL_CONFIG_DIR=scratch,
            MSWEA_COST_TRACKING="ignore_errors",
            LITELLM_LOCAL_MODEL_COST_MAP="True",  # Or it would fetch a price list as it starts.
        )

        def theirs(model):
            os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_BASE=model.url)
            return mini, "-m", "openai/scripted", "-t", REQUEST, "--yolo", "--exit-immediately"

        def ours(sandbox):
            flags = "--json", "--sandbox", sandbox
            return lambda model: (devassist, "fix", ".", REQUEST, *flags, *model.flags)

        trials = {
            "peer": lambda: whole_fix(scratch, THEIRS, theirs),
            "docker": lambda: whole_fix(scratch, OURS, ours("docker")),
            "namespace": lambda: whole_fix(scratch, OURS, ours("namespace")),
            "peer help": lambda: measure(mini, "--help")[1:],
            "help": lambda: measure(devassist, "--help")[1:],
        }
        samples = defaultdict(list)
        for _ in range(int(rounds) + 1):
            for name, trial in trials.items():
                samples[name].append(trial())
        os.chdir(CHECKOUT)

    def compare(title, name, peer, column, share):
        # The first round only warms the caches.
        own, other = (statistics.median(s[column] for s in samples[n][1:]) for n in (name, peer))
        unit = ("s", "MB")[column]
        value = f"{own:.3g} {unit} against {other:.3g} {unit}, {own / other:.2f} of it"
        return report(title, value, f"1/{share}", own * share <= other)

    met = [compare("--help", "help", "peer help", 0, 4)]
    for sandbox in ("docker", "namespace"):
        met.append(compare(f"Whole fix, {sandbox}", sandbox, "peer", 0, 4))
        met.append(compare(f"Peak memory, {sandbox}", sandbox, "peer", 1, 3))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
