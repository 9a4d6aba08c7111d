"""The first message for a failure in JavaScript, TypeScript, Go, Rust or Java."""

import pytest

from devassist.retrieval.query import parse_query

GO = {
    "cart.go": "package shop\n\nfunc (c *Cart) Total() int { return net(c.p) }\n",
    "sums.go": "package shop\n\nfunc net(p int) int { return p + FAULT }\n\nfunc idle() {}\n",
    "cart_test.go": "package shop\n\nfunc TestOne(t *testing.T) { idle() }\n\n"
    "func TestTwo(t *testing.T) {\n\tif cart.Total() != 26 {\n\t\tt.Fail()\n\t}\n}\n",
}
TYPESCRIPT = {
    "src/index.ts": "export * from './cart.js';\n",
    "src/cart.ts": "import sum from './sums.js';\nexport const total = (p: number) => sum(p);\n",
    "src/sums.ts": "export default function (p: number) {\n  return p + FAULT;\n}\n",
    "src/other.ts": "export function idle() {}\n",
    "a b.test.ts": "import { total } from './src';\ndescribe('one', () => {\n"
    "  it('has 3', () => idle());\n});\ndescribe('two', () => {\n"
    "  it.each([3])('has %i', (n) => expect(total(n)).toBe(26));\n});\n",
}
RUST = {
    "src/lib.rs": "pub fn total(p: i32) -> i32 {\n    sums::net(p)\n}\n\n#[cfg(test)]\nmod tests {\n"
    "    #[test]\n    fn one() { idle() }\n\n    #[test]\n"
    "    fn two() {\n        assert_eq!(total(3), 26);\n    }\n}\n",
    "src/sums.rs": "pub fn net(p: i32) -> i32 { p + FAULT }\n\npub fn idle() {}\n",
}
JAVA = {
    "src/main/java/Cart.java": "class Cart {\n  int total() { return net(); }\n\n"
    "  int net() { return FAULT; }\n\n  void idle() {}\n}\n",
    "src/test/java/CartTest.java": "class CartTest {\n  @Test void one() { cart.idle(); }\n\n"
    "  @Test\n  void two() {\n    assertEquals(26, cart.total());\n  }\n}\n",
}


@pytest.mark.parametrize(
    ("files", "test"),
    [
        (GO, "cart_test.go::TestTwo[a_row]"),
        (TYPESCRIPT, "a b.test.ts::two::has 3"),
        (RUST, "src/lib.rs::tests::two"),
        (JAVA, "src/test/java/CartTest.java::two"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_failure_with_no_stack_leads_to_its_test_and_the_code(sections, files, test, line_end):
    files = {path: text.replace("\n", line_end) for path, text in files.items()}
    found = sections(files, f"FAILED {test}: failed")
    assert "26" in found["Failing tests"] and "idle" not in found["Failing tests"]
    assert "FAULT" in found["Related code"] and "26" not in found["Related code"]


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("a.go", 'package a\n\nimport "FAULT"\n\nfunc b() {}\n', "./a.go:3:8: no such package"),
        ("a.js", "const b = 1;\n\nconst c = ( => FAULT;\n", "file:///work/a.js:3\nSyntaxError"),
        ("A.java", "class A {\n\n  int b() { FAULT }\n}\n", "[ERROR] /work/A.java:[3,13] no"),
    ],
)
def test_a_compile_error_leads_to_its_line(sections, path, text, said):
    assert "FAULT" in sections({path: text}, said)["Related code"]


def test_a_stack_loses_the_toolchains_frames_and_ends_with_its_innermost():
    stack = (
        "   0: core::option::unwrap_failed\n      at /rustc/1f/library/core/src/option.rs:20:5\n"
        "   1: shop::net\n      at ./src/sums.rs:2:5\n   2: shop::total\n      at ./src/lib.rs:7:1\n"
    )
    assert [each.path for each in parse_query(stack).citations] == ["./src/lib.rs", "./src/sums.rs"]
