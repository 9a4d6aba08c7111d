import pytest

from devassist import UsageError
from devassist.settings.files import user_config_path
from devassist.settings.sources import load_settings
from support.projects import lay_out

SPELLINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "spaced": lambda text: ("\n\n" + text.replace("=", " = ").replace("\n", "  \n\n")).encode(),
}
CONFIGS = {
    "pyproject.toml": '[tool.devassist]\ntest="make café"\nmax-iterations=3\n',
    "devassist.toml": 'version=1\nTest="make café"\nmax_iterations="3"\n',
    "devassist.yaml": "test: make café\nmax_iterations: 3\n",
}


@pytest.fixture
def load(project):
    def run(**options):
        return load_settings(options, project, project, run.warnings.append)

    run.warnings = []
    return run


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", CONFIGS)
def test_files_read_the_same_however_they_are_saved(project, load, monkeypatch, name, spelling):
    saved = SPELLINGS[spelling]
    monkeypatch.chdir(project)
    lay_out(project, {name: saved(CONFIGS[name]), ".env": saved("DEVASSIST_MODEL=chat:é\nA=1\n")})
    settings = load()
    assert (settings.test, settings.max_iterations, settings.model) == ("make café", 3, "chat:é")


def test_the_strongest_source_wins(project, load, monkeypatch):
    user = f'test = "user"\n[project."{project}"]\ntest = "for this one"\n'
    lay_out(user_config_path().parent, {"config.toml": user})
    assert load().test == "for this one"
    lay_out(project, {"devassist.toml": 'test = "project"'})
    assert load().test == "project"
    monkeypatch.setenv("DEVASSIST_TEST", "variable")
    assert (load().test, load(test="flag").test) == ("variable", "flag")


def test_a_project_may_neither_open_the_sandbox_nor_raise_a_limit(project, load, monkeypatch):
    monkeypatch.chdir(project)
    config = 'sandbox = "none"\nmount = ["/"]\ntool_timeout = 999\ntest_timeout = 9\n'
    lay_out(project, {"devassist.toml": config, ".env": "DEVASSIST_NETWORK=host"})
    monkeypatch.delenv("DEVASSIST_SANDBOX")
    settings = load()
    assert (settings.sandbox, settings.mount, settings.network) == ("auto", (), "none")
    assert (settings.tool_timeout, settings.test_timeout) == (120, 9)
    assert len(load.warnings) == 3 and f'[project."{project}"]' in load.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("devassist.toml", "max_iteration = 3", "did you mean max_iterations"),
        ("devassist.toml", "max_iterations = 30", "from 1 to 20"),
        ("devassist.toml", "test = ", "Invalid value"),
        ("devassist.toml", "version = 2", "version 2"),
        ("devassist.toml", "test = 'x'".encode("utf-16"), "save it as UTF-8"),
        ("devassist.yaml", "- a list", "a table"),
        ("devassist.yaml", "test: [", "expected"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(project, load, name, content, said):
    lay_out(project, {name: content})
    with pytest.raises(UsageError, match=f"{name}.*{said}"):
        load()
