from pathlib import Path

from devassist.testing import ScriptedModel, call
from support.projects import FIXED, lay_out

PACKAGE = Path(__file__).parents[2] / "plugins" / "devassist-ruff"


def write(content):
    return call("write_file", file_path="stats.py", content=content)


def test_the_tool_the_verifier_and_the_settings(pip_install, project):
    pip_install(PACKAGE)
    lay_out(project, {"ruff.toml": 'lint.ignore = ["F401"]', "old/junk.py": "import sys\n"})
    model = ScriptedModel(
        [write("import os\n" + FIXED), call("ruff_check"), call("ruff_check", path="../outside")],
        "Done.",
        [write(FIXED), call("ruff_check", path="stats.py")],
        "Done.",
    )
    result = model.run("fix", project, verify="ruff")
    assert result.status == "fixed"
    assert [line.partition(" `")[0] for line in model.results[1].splitlines()] == [
        "old/junk.py:1: F401",
        "stats.py:1: F401",
    ]
    assert model.results[2].startswith("Error:")
    assert "ruff: stats.py:1: F401" in model.requests[2].messages[-1].text
    assert model.results[4] == "Ruff finds nothing."

    model = ScriptedModel(call("ruff_check"), "Done.")
    model.run("ask", project, "Clean?", plugins={"ruff": {"ignore": ["F401"]}})
    assert model.results == ["Ruff finds nothing."]

    refused = model.run("ask", project, "Clean?", verify="ruff:NOPE")
    assert refused.status == "usage_error" and "NOPE" in refused.summary
    misspelt = ScriptedModel("Done.").run("ask", project, "Clean?", plugins={"ruff": {"selct": []}})
    assert any("Plugin ruff is skipped" in w and "selct" in w for w in misspelt.warnings)
