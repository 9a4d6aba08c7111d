import re
import shlex
import socket

import pytest

from docs.pages import PAGES, examples_in, prose_of
from docs.parsing import parse, parse_command
from docs.running import run

EXAMPLES = {page: list(examples_in(page)) for page in PAGES}
TO_RUN = [
    page
    for page, examples in EXAMPLES.items()
    if any(e.language == "python" or e.mark in ("run", "output") for e in examples)
]


@pytest.mark.parametrize("example", [e for page in PAGES for e in EXAMPLES[page]], ids=str)
def test_an_example_parses(example):
    parse(example)


@pytest.mark.parametrize("page", TO_RUN, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    run(EXAMPLES[page], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_prose_parse(page):
    for command in re.findall(r"`devassist ([a-z][^`]*)`", prose_of(page)):
        parse_command(shlex.split(command))


@pytest.fixture
def check(tmp_path):
    def check(markdown):
        (page := tmp_path / "page.md").write_text(markdown)
        examples = list(examples_in(page))
        for example in examples:
            parse(example)
        run(examples, tmp_path)

    return check


def block(language, text, mark=""):
    return f"<!-- example: {mark} -->\n" * bool(mark) + f"```{language}\n{text}\n```\n"


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        (block("python", "1 / 0"), "ZeroDivisionError"),
        (block("python", "from devassist import mend", "parse"), "mend"),
        (block("python", "import absent_package", "parse"), "absent_package"),
        (block("python", "devassist.fix('.', dry=True)", "parse"), "no setting 'dry'"),
        (block("python", "Guard(max_costs=1)", "parse"), "max_costs"),
        (block("python", "print(1)") + block("text", "2", "output"), "'2' is not in"),
        (block("python", "pass", "skip"), "no mark skip"),
        (block("pyton", "pass"), "pyton"),
        (block("sh", "cd a && A=1 devassist mend"), "no command mend"),
        (block("sh", "devassist undo --dry-run | cat"), "--dry-run"),
        (block("", "devassist fix \\\n --max-iterations 21"), "1 to 20"),
        (block("sh", "export DEVASSIST_MODLE=offline"), "MODLE"),
        (block("sh", "echo oops; false\ntrue", "run"), "oops"),
        (block("toml", "[project.'~/a']\nmax_costs = 1"), "max_costs"),
        (block("toml", "[tool.devassist]\ntests = 'make'"), "tests"),
        (block("yaml", "max_cost: much"), "much"),
        (block("yaml", "- {id: devassist-fix, args: [--modle, a]}"), "--modle"),
        ("from_config\n" + block("yaml", "max_attempt: 2"), "max_attempts"),
    ],
)
def test_a_wrong_example_fails(check, markdown, complaint):
    with pytest.raises(Exception, match=complaint):
        check(markdown)


def test_an_example_reaches_only_a_server_of_its_own(check):
    own = "import socket\nown = socket.create_server(('127.0.0.1', 0))\n"
    own += "socket.create_connection(own.getsockname())\n"
    with socket.create_server(("127.0.0.1", 0)) as ours:
        address = ours.getsockname()
        with pytest.raises(AssertionError, match=re.escape(f"may not reach {address}")):
            check(block("python", own + f"socket.create_connection({address})"))
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()
