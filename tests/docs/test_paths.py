import re

import pytest

from docs.pages import CHECKOUT


@pytest.mark.parametrize("page", ["architecture.md", "walkthrough.md"])
def test_the_files_that_a_guide_names_exist(page):
    named = re.findall(r"`(\w+/[\w/.]*)`", (CHECKOUT / "docs" / page).read_text())
    tops = [CHECKOUT / top for top in ("", "devassist", "plugins/devassist_builtin")]
    missing = [n for n in named if "NAME" not in n and not any((t / n).exists() for t in tops)]
    assert len(named) > 10 and not missing
