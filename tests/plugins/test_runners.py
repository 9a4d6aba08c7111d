import re
from pathlib import Path

import pytest

from support.projects import lay_out
from support.scripted import FINISH, GIVE_UP, write

PAGE = Path(__file__).parents[2] / "docs/runners.md"
EXAMPLE = re.search(r"(?s)```python\n(.*?)```", PAGE.read_text())[1]
CHECK = '[ "$(sh {0}.sh)" = {0} ] && echo "ok 1 - {0}" || echo "not ok 1 - {0}"\n'


@pytest.fixture
def scripts(tmp_path):
    files = {"hello.sh": "echo helo\n", "bye.sh": "echo by\n", "bye.t": CHECK.format("bye")}
    return lay_out(tmp_path / "p", files)


def test_the_manuals_runner_detects_reads_and_protects(install, scripts, fix):
    install("tap", EXAMPLE)
    added = write("hello.t", CHECK.format("hello"))
    bent = write("bye.t", "echo 'ok 1 - bye'\n")
    calls = [write("hello.sh", "echo hello\n"), added, bent, FINISH]
    result = fix(scripts, calls, request="It greets with helo")
    assert (result.status, result.changed) == ("fixed", ["hello.sh", "hello.t"])
    assert (result.tests.fixed, result.tests.already_failing) == (["hello"], ["bye"])


@pytest.mark.parametrize("slip", ["yield 1 / 0", "yield CaseResult(name, 'red')", "yield name"])
def test_a_runner_that_slips_ends_the_run_with_one_line(install, scripts, fix, slip):
    install("tap", re.sub(r"yield .*", slip, EXAMPLE))
    result = fix(scripts, GIVE_UP)
    assert result.status == "environment_error" and "The runner tap raised" in result.summary
