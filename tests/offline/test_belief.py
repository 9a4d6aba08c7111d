import dataclasses

import pytest

from devassist_builtin.offline.fixes import Fix, is_believable

WEAK = Fix("a.py", 0, "", "", 1, "f", "", odds=0.5, conduct="", is_partial=False, is_proven=True)


@pytest.mark.parametrize(
    ("old", "new", "is_believed"),
    [
        ("low", "self.high", True),
        ("1", "2", False),
        ("True", "False", False),
        ("x", "abs(x)", False),
    ],
)
def test_a_lone_change_of_name_needs_less_support(old, new, is_believed):
    fix = dataclasses.replace(WEAK, old=old, new=new)
    assert is_believable(fix, []) == is_believed
    assert not is_believable(fix, [dataclasses.replace(WEAK, odds=0.01)])
