import textwrap

import pytest

import devassist


class Project:
    """A project on disk. Its `checks` become one test each, with all of `unit` imported."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)

    def write_unit(self, source, checks):
        tests = "".join(
            f"\n    def test_{number}(self):\n        assert {check}\n"
            for number, check in enumerate(checks)
        )
        head = "import unittest\nfrom unit import *\n\n\nclass Checks(unittest.TestCase):"
        self.write({"unit.py": source, "test_unit.py": head + tests})

    def read(self, name="unit.py"):
        return (self.folder / name).read_bytes().decode()

    def fix(self, **options):
        return devassist.fix(self.folder, model="offline", sandbox="namespace", **options)


@pytest.fixture
def offline_project(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVASSIST_HOME", str(tmp_path / "home"))
    return Project(tmp_path / "project")
