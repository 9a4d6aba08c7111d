import pytest

from devassist import UsageError
from devassist.project.ignore import globs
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
    ".devassist.yml": "test: make café\nmax_iterations: 3\n",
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
        ("devassist.toml", "test = 'é'".encode("cp1252"), "save it as UTF-8"),
        ("pyproject.toml", "[tool.devassist]".encode("utf-16"), "save it as UTF-8"),
        ("devassist.toml", "exclude = ['a']\nExclude = ['b']", "exclude is set twice"),
        ("devassist.yml", "exclude: [a]\nexclude: [b]", "'exclude' is set twice.*line 2"),
        ("devassist.yml", "prices: {m: {input: 1, input: 2}}", "'input' is set twice"),
        ("devassist.json", '{"exclude": ["a"]}', "is not read"),
        (".devassistrc", "exclude = a", "is not read"),
        ("setup.cfg", "[flake8]\n[tool:devassist]\nexclude = a", "is not read"),
        ("devassist.yaml", "- a list", "a table"),
        ("devassist.yaml", "test: [", "expected"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(project, load, name, content, said):
    lay_out(project, {name: content})
    with pytest.raises(UsageError, match=f"{name}.*{said}"):
        load()


def test_two_settings_files_in_one_folder_are_refused(project, load):
    lay_out(project, {"devassist.toml": "", "pyproject.toml": "[tool]\na = 1\ndevassist = {}"})
    with pytest.raises(UsageError, match=r"devassist\.toml and pyproject\.toml both"):
        load()


def test_a_pyproject_that_does_not_speak_to_us_may_be_broken(project, load):
    lay_out(project, {"pyproject.toml": "# Fix with devassist, café\n[".encode("cp1252")})
    assert load().test is None


@pytest.mark.parametrize("output", ["", '{"status": "fixed"}'])
def test_a_saved_result_is_no_settings_file(project, load, output):
    lay_out(project, {"devassist.json": output, "tox.ini": "[testenv]\ndeps = devassist"})
    assert load().test is None


def test_every_source_adds_to_the_exclusions(tmp_path, monkeypatch):
    files = {
        "devassist.toml": "exclude = ['app/data/outer.csv']",
        "app/devassist.toml": "exclude = ['own.csv', '!users.csv']",
        "app/data/outer.csv": "",
    }
    root = lay_out(tmp_path / "repository", files)
    lay_out(user_config_path().parent, {"config.yml": "exclude: [users.csv]"})
    settings = load_settings({"exclude": "flag.csv"}, root / "app", root, print)
    assert settings.exclude == ("/data/outer.csv", "own.csv", "!users.csv", "users.csv", "flag.csv")


@pytest.mark.parametrize(
    ("folder", "text", "matched"),
    [
        ("project", "./a.csv", "a.csv"),
        ("project", "a.csv", "a.csv data/a.csv"),
        ("project", "./data/", "data/a.csv data/[id].csv"),
        ("project", "data/[id].csv", "data/[id].csv"),
        ("project", "./data/a.*", "data/a.csv"),
        ("project", "link/", "data/a.csv data/[id].csv"),
        ("project", "./new.csv", "new.csv"),
        ("project", "#notes", "#notes"),
        ("project/data", "./a.csv", "data/a.csv"),
        ("project/data", "../a.csv", "a.csv"),
        (".", "project/data/a.csv", "data/a.csv"),
        (".", "project/*.csv", "a.csv new.csv"),
        ("cwd", "data/a.csv", "data/a.csv"),
        ("cwd", "/a.csv", "a.csv"),
        ("cwd", "{project}/a.csv", "a.csv"),
        ("cwd", "~/project/a.csv", "a.csv"),
    ],
)
def test_a_path_is_taken_as_a_shell_completes_it(project, load, monkeypatch, folder, text, matched):
    files = ["a.csv", "data/a.csv", "data/[id].csv", "data.txt", "#notes"]
    (lay_out(project, dict.fromkeys(files, "")) / "link").symlink_to("data")
    monkeypatch.chdir(project.parent / folder)
    monkeypatch.setenv("HOME", str(project.parent))
    settings = load(exclude=text.format(project=project), protect=text.format(project=project))
    again = load_settings({}, project, project, print, {"exclude": settings.exclude})
    for patterns in (settings.exclude, settings.protect, again.exclude):
        assert list(globs(patterns).match_files([*files, "new.csv"])) == matched.split()
