import pytest

from devassist import CaseResult
from devassist.runners.selection import named_in, nearest_files

FILES = {
    "tests/test_cart.py": "from shop import cart\ndef test_add(): pass\ndef test_empty(): pass\n",
    "tests/test_tax.py": "from shop.tax import rate\ndef test_rate(): pass\ndef test_empty(): pass\n",
    "tests/test_pay.py": "from shop import cart, pay\ndef test_pay(): pass\n",
}
IDS = ["cart:test_add", "cart:test_empty", "tax:test_rate", "tax:test_empty"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("the cart is wrong", []),
        ("test_cart.py has gone red.", IDS[:2]),
        (r"see C:\work\shop\tests\test_tax.py", IDS[2:]),
        (
            "/ci/tests/test_cart.py:3: in test_empty\nFAILED tests/test_cart.py::test_empty[1]",
            [IDS[1]],
        ),
        ("FAIL: test_rate (tests.test_tax.T.test_rate)", [IDS[2]]),
        (
            "tests/test_tax.py ..  [50%]\ntests/test_cart.py::test_add PASSED\ntest_rate (x) ... ok",
            [],
        ),
        ("test_empty fails", [IDS[1], IDS[3]]),
        ("other/test_cart.py and my_test_tax.py fail", []),
    ],
)
def test_the_tests_that_a_request_names(snapshot_of, text, named):
    found = named_in(text, snapshot_of(FILES), list(FILES))

    def case(short):
        file = "tests/test_{}.py".format(short.split(":")[0])
        return CaseResult(f"{file}::{short.split(':')[1]}[1]", "failed", file)

    assert [short for short in IDS if found.includes(case(short))] == named


def test_a_namesake_is_nearer_than_an_importer(snapshot_of):
    files = list(reversed(FILES))
    near = nearest_files(["shop/cart.py"], snapshot_of(FILES), files)
    assert near == ["tests/test_cart.py", "tests/test_pay.py"]
