"""A patch that declares a dependency waits for the user to install it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import devassist
from devassist.project.patch import Change, FileState
from devassist.proof.new_dependencies import after_install, declared_by
from devassist.session.resume import resume_run
from support.machine import need_program
from support.projects import lay_out
from support.scripted import FINISH, GIVE_UP, call

LOCK = '{"lockfileVersion": 3, "packages": {}}'
POM = "<project xmlns='urn:pom'><dependencies>{}</dependencies></project>"
GUAVA = (
    "<dependency><groupId>g</groupId><artifactId>a</artifactId><version>1</version></dependency>"
)
MANIFESTS = [
    ("requirements-dev.txt", "six\n", "six\r\n# Dates.\r\nArrow>=1  # new\r\n-e .\r\n", "arrow"),
    ("pyproject.toml", "[project]\n", '[project]\ndependencies = ["arrow[x]>=1"]\n', "arrow"),
    ("pyproject.toml", "", '[dependency-groups]\ndev = ["arrow", {include-group = "a"}]', "arrow"),
    ("pyproject.toml", "", '[tool.poetry.dependencies]\npython = "^3"\narrow = "^1.2"', "arrow"),
    ("setup.cfg", "[options]\n", "[options]\ninstall_requires =\n  arrow\n", "arrow"),
    ("setup.py", "setup()", "setup(install_requires=['arrow'])", "arrow"),
    ("web/package.json", "{}", '\ufeff{"devDependencies": {"@a/b": "^1", "c": "file:c"}}', "@a/b"),
    ("Cargo.toml", "", '[dependencies]\nitoa = "1"\nown = { path = "own" }', "itoa"),
    ("go.mod", "module m\n", "module m\nrequire (\n\tx.io/y v1.2.0 // why\n)\n", "x.io/y"),
    ("pom.xml", POM.format(""), POM.format(GUAVA), "g:a"),
    ("requirements.txt", "six>=1\n", "six>=2\n", "six"),
    ("requirements.txt", "six\narrow\n", "arrow\n", None),
    ("go.mod", "require x.io/y v1.2.0 // indirect\n", "require x.io/y v1.2.0\n", None),
    ("package.json", "{}", '{"dependencies": ', None),
    ("package.json", "{}", '{"dependencies": [1]}', None),
    ("notes.txt", "", "arrow\n", None),
]


def change_of(path, old, new):
    return Change(path, *(FileState(text.encode(), 0o644) for text in (old, new)))


@pytest.mark.parametrize(("path", "old", "new", "name"), MANIFESTS)
def test_what_a_change_declares(path, old, new, name):
    assert [each.name for each in declared_by(change_of(path, old, new))] == [name] * bool(name)


def test_a_manifest_is_joined_with_what_the_user_installed():
    def joined(new, now):
        change = change_of("package.json", "{}", json.dumps(new))
        return json.loads(after_install(change, json.dumps(now).encode()) or "null")

    declared, installed = ({"dependencies": {"a": version}} for version in ("^1", "^1.4.2"))
    assert joined(declared, installed) == installed
    assert joined(declared | {"main": "x"}, installed) == installed | {"main": "x"}
    assert joined(declared | {"main": "x"}, installed | {"name": "mine"}) is None
    assert joined({"dependencies": {"a": "1", "b": "1"}}, installed) is None


def test_a_python_package_is_proven_once_it_is_installed(fix, tmp_path):
    test = (
        "import unittest, shop\nclass T(unittest.TestCase):\n"
        "    def test_rate(self):\n        self.assertEqual(shop.rate(), 2)\n"
    )
    files = {"shop.py": "def rate():\n    return 1\n", "test_shop.py": test, "requirements.txt": ""}
    project = lay_out(tmp_path / "shop", files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    edits = [
        call("write_file", file_path="requirements.txt", content="tax-rates>=2\n"),
        call(
            "edit_file",
            file_path="shop.py",
            old="    return 1",
            new="    import rates\n    return rates.TAX",
        ),
    ]
    held = fix(project, [*edits, FINISH])
    assert (held.status, held.reason, held.applied) == ("unverified", "needs_dependency", False)
    assert "pip install" in held.summary and "'tax-rates>=2'" in held.summary

    packages = next(project.glob(".venv/lib/*/site-packages"))
    for version, status in (("1.0", "unverified"), ("2.0", "fixed")):
        metadata = f"Name: Tax_Rates\nVersion: {version}\n"
        lay_out(packages, {"rates.py": "TAX = 2\n", "tax_rates.dist-info/METADATA": metadata})
        assert resume_run(held.run, {}).status == status
    assert (project / "requirements.txt").read_text() == "tax-rates>=2\n"
    assert len(fix.model.requests) == 1


def test_a_task_given_up_for_want_of_a_package_goes_on_once_it_is_there(script, tmp_path):
    project = lay_out(tmp_path / "shop", {"shop.py": "", "requirements.txt": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    declare = call("write_file", file_path="requirements.txt", content="rates\n")
    model = script([declare, GIVE_UP], FINISH)
    held = devassist.run(project, "Use rates", test="true", **model.options)
    assert held.reason == "needs_dependency"
    packages = next(project.glob(".venv/lib/*/site-packages"))
    lay_out(packages, {"rates.dist-info/METADATA": "Name: rates\nVersion: 1\n"})
    assert resume_run(held.run, {}).status == "done"


def test_an_npm_package_is_proven_once_the_users_npm_has_locked_it(fix, tmp_path):
    need_program("npm")
    manifest = {"type": "module", "scripts": {"test": "node --test"}}
    test = (
        "import test from 'node:test';\nimport { rate } from './shop.js';\n"
        "test('rate', () => { if (rate !== 2) throw new Error('wrong'); });\n"
    )
    files = {"shop.js": "export const rate = 1;\n", "shop.test.js": test, "package-lock.json": LOCK}
    project = lay_out(tmp_path / "shop", files | {"package.json": json.dumps(manifest)})
    declared = json.dumps(manifest | {"dependencies": {"rates": "^2"}})
    edits = [
        call("write_file", file_path="package.json", content=declared),
        call("write_file", file_path="shop.js", content="export { rate } from 'rates';\n"),
    ]
    held = fix(project, [*edits, FINISH])
    assert held.reason == "needs_dependency" and "npm install 'rates@^2'" in held.summary

    package = '{"name": "rates", "version": "2.1.0", "type": "module"}'
    source = lay_out(
        tmp_path / "rates", {"package.json": package, "index.js": "export const rate = 2;"}
    )
    subprocess.run(
        ["npm", "install", "--offline", "--install-links", source], cwd=project, check=True
    )
    installed = json.dumps(manifest | {"dependencies": {"rates": "^2.1.0"}})
    Path(project, "package.json").write_text(installed)  # As it is after a registry's package.
    result = resume_run(held.run, {})
    assert (result.status, result.changed) == ("fixed", ["shop.js"]), result.summary
    assert (project / "package.json").read_text() == installed
