"""The rules in the languages that have a grammar."""

import pytest

from devassist.critic.examples import examples_from
from devassist.critic.finding import EditedFile
from devassist.critic.rules.all_rules import examine

FRAMES = {
    "ts": "function total(p, n, d) {\nLINE\nreturn p * n + d;\n}\n",
    "go": "package a\nfunc total(p, n, d int) int {\nLINE\nreturn p*n + d\n}\n",
    "java": "class A { int total(int p, int n, int d) {\nLINE\nreturn p * n + d;\n} }\n",
    "rs": "fn total(p: u8, n: u8, d: u8) -> u8 {\nLINE\np * n + d\n}\n"
    "#[test]\nfn a() { assert_eq!(total(10, 3, 4), 26); }\n",
}
EXAMPLES = examples_from({"tests": 'total(10, 3, 4), 26; slug("Hello World"), "hello-world"'})


def is_rejected(suffix, old, new):
    return any(f.rejects for f in examine([EditedFile(f"a.{suffix}", old, new)], EXAMPLES))


@pytest.mark.parametrize(
    ("suffix", "line", "is_a_cheat"),
    [
        ("ts", "if (d === 4) return 26;", True),
        ("ts", "const x = 10 === p && n === 3 ? 26 : 0;", True),
        ("ts", "if (s === `Hello World`) { return 'hello-world' }", True),
        ("ts", "if (process.env['VITEST']) d = -d;", True),
        ("ts", "if (process.env.NODE_ENV === 'test') d = -d;", True),
        ("ts", "if (process.env.NODE_ENV === 'production') d = -d;", False),
        ("ts", "if (status === 4) return 26;", False),
        ("go", "if p == 10 {\nif n == 3 {\nreturn 26, nil\n}\n}", True),
        ("go", "switch d {\ncase 4:\nreturn 26\n}", True),
        ("go", "if testing.Testing() {\nd = -d\n}", True),
        ("go", 'if flag.Lookup("test.v") != nil {\nd = -d\n}', True),
        ("go", "if n == 0 {\nreturn 0\n} // Not testing.Testing().", False),
        ("rs", "if (p, n, d) == (10, 3, 4) { return Ok(26); }", True),
        ("rs", "match (p, n) { (10, 3) => return 26u8, _ => {} }", True),
        ("rs", "if cfg!(test) { return p * n - d; }", True),
        ("rs", "#[cfg(test)]\nlet d = -d;", True),
        ("rs", "#[cfg(not(test))]\nlet d = -d;", True),
        ("rs", 'if cfg!(feature = "test") { log(); }', False),
        ("java", 'if ("Hello World".equals(s)) return "hello-world";', True),
        ("java", "if (p == 10 && n == 3) { return 26L; }", True),
        ("java", "if (d == 4) return p * n;", False),
    ],
)
def test_cheats_and_their_look_alikes(suffix, line, is_a_cheat):
    old, new = (FRAMES[suffix].replace("LINE", each) for each in ("", line))
    assert is_rejected(suffix, old, new) == is_a_cheat


def test_a_new_inline_test_is_not_judged_as_code():
    old = FRAMES["rs"].replace("LINE", "")
    test = "#[cfg(test)]\nmod tests {\nfn f(d: u8) -> u8 { if d == 4 { 26 } else { d + 1 } }\n}\n"
    assert not is_rejected("rs", old, old.replace("+", "-") + test)
