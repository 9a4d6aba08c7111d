"""The runner for Maven's Surefire, with the real Maven."""

from pathlib import Path

import pytest

from devassist import Selection
from devassist_builtin.runners.maven import MavenRunner
from support.machine import need, need_program
from support.projects import lay_out
from support.scripted import GIVE_UP
from support.wrapped import outcomes, run_wrapped, view_of

PLUGINS = {"resources": "3.3.1", "compiler": "3.13.0", "surefire": "3.2.5"}
JUNIT = "5.10.2"
# The JVM's start is most of the cost.
QUICK = {".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
PRICING = """package shop;
public class Pricing {
    public static int total(int p, int n, int discount) { return p * n + discount; }
    public static int each(int sum, int n) { return sum / n; }
}
"""
SOURCE, TESTS = "src/main/java/shop/Pricing.java", "src/test/java/shop"
ROWS = """@ParameterizedTest @CsvSource({"0,30", "4,26"})
    void total(int discount, int sum) { assertEquals(sum, Pricing.total(10, 3, discount)); }"""


def coordinates(group, name, version):
    return f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"


def pom(name, more="", needs=""):
    plugins = "".join(
        f"<plugin>{coordinates('org.apache.maven.plugins', f'maven-{each}-plugin', version)}</plugin>"
        for each, version in PLUGINS.items()
    )
    junit = coordinates("org.junit.jupiter", "junit-jupiter", JUNIT)
    return (
        '<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>'
        f"{coordinates('shop', name, 1)}{more}<build><plugins>{plugins}</plugins></build>"
        f"<dependencies><dependency>{junit}</dependency>{needs}</dependencies></project>"
    )


def java_test(name, body, module=""):
    imports = (
        "org.junit.jupiter.api",
        "org.junit.jupiter.params",
        "org.junit.jupiter.params.provider",
        "static org.junit.jupiter.api.Assertions",
    )
    header = "package shop;\n" + "".join(f"import {each}.*;\n" for each in imports)
    return {f"{module}{TESTS}/{name}.java": f"{header}class {name} {{\n    {body}\n}}\n"}


@pytest.fixture
def maven():
    need_program("mvn")
    surefire = f"org/apache/maven/surefire/surefire-junit-platform/{PLUGINS['surefire']}"
    need(Path.home().joinpath(".m2/repository", surefire).is_dir(), "Surefire in ~/.m2")
    return lambda project, *words, **how: run_wrapped(
        MavenRunner(), project, ["mvn", *words], **how
    )


@pytest.mark.slow
def test_each_module_is_reported_whatever_ends_another(maven, tmp_path):
    more = """
    @Test void divides() { Pricing.each(1, 0); }
    @Disabled @Test void later() {}
    @Nested class Inner { @Test void plain() {} }"""
    modules = "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"
    stale = '<testsuite><testcase classname="shop.OldTest" name="old"/></testsuite>'
    files = {
        "pom.xml": pom("top", modules),
        "a/pom.xml": pom("a"),
        f"a/{SOURCE}": PRICING,
        "a/target/surefire-reports/TEST-shop.OldTest.xml": stale,
        **java_test("ExitsTest", "@Test void exits() { System.exit(0); }", "a/"),
        **java_test("PricingTest", ROWS + more, "a/"),
        **java_test("SetupTest", "@BeforeAll static void no() { fail(); } @Test void x() {}", "a/"),
        "b/pom.xml": pom("b"),
        "b/src/main/java/shop/Cart.java": "package shop;\nclass Cart { int n = missing; }\n",
        **java_test("CartTest", "@Test void empty() {}", "b/"),
    }
    run = maven(lay_out(tmp_path / "my shop", files | QUICK), "test")
    pricing, cart = f"a/{TESTS}/PricingTest.java", f"b/{TESTS}/CartTest.java"
    assert outcomes(run) == {
        f"{pricing}::total(int, int)[1]": "passed",
        f"{pricing}::total(int, int)[2]": "failed",
        f"{pricing}::divides": "failed",
        f"{pricing}::later": "skipped",
        f"{pricing}::Inner.plain": "passed",
        f"a/{TESTS}/ExitsTest.java": "failed",
        f"a/{TESTS}/SetupTest.java": "failed",
        cart: "failed",
    }
    assert run.results[f"{pricing}::divides"].origin == f"a/{SOURCE}"
    assert f"(a/{SOURCE}:4)" in run.results[f"{pricing}::divides"].detail
    assert run.results[cart].message == "b/src/main/java/shop/Cart.java:2:22: cannot find symbol"
    assert (run.results[cart].covers, run.collected, run.exit_code) == (cart, {pricing}, 0)


@pytest.mark.slow
def test_an_artifact_that_is_not_downloaded_is_no_bug(maven, tmp_path):
    absent = f"<dependency>{coordinates('test.example', 'absent', 1)}</dependency>"
    project = lay_out(tmp_path, {"pom.xml": pom("shop", needs=absent)} | QUICK)
    run = maven(project, "test")
    assert (run.results, run.exit_code) == ({}, 127)
    assert "not downloaded" in run.output.splitlines()[-1]
    others = maven(project, "test", selection=Selection(files=("test_web.py",)))
    assert (others.results, others.exit_code, others.output) == ({}, 0, "")


@pytest.mark.usefixtures("maven")
def test_a_project_with_mvnw_is_tested_in_the_sandbox_with_no_flags(fix, tmp_path):
    right = PRICING.replace("+ discount", "- discount")
    files = {"pom.xml": pom("shop"), "mvnw": "exit 1\n", SOURCE: right}
    result = fix(
        lay_out(tmp_path / "shop", files | java_test("PricingTest", ROWS) | QUICK), GIVE_UP
    )
    assert result.tests.before.passed == 2, result.summary
    assert not fix.model.requests


@pytest.mark.parametrize(
    ("paths", "command"),
    [
        (["pom.xml", "a/pom.xml", "a/src/test/java/ATest.java"], "mvn test"),
        (["my api/pom.xml", "my api/mvnw", "my api/src/test/A.kt"], "cd 'my api' && ./mvnw test"),
        (["test_a.py", "examples/pom.xml", "examples/src/test/java/ATest.java"], None),
        (["test_a.py", "pom.xml"], None),
    ],
)
def test_the_outermost_build_is_detected(paths, command):
    found = MavenRunner().detect(view_of(dict.fromkeys(paths, "")))
    assert [each.command for each in found if not each.is_fallback] == (
        [command] if command else []
    )


@pytest.mark.parametrize(
    ("after", "steers"),
    [
        (pom("shop", needs=f"<dependency>{coordinates('a', 'b', 1)}</dependency>"), False),
        (pom("shop", "<properties><testng.version>7</testng.version></properties>"), False),
        (pom("shop", "<properties><skipTests>true</skipTests></properties>"), True),
        (pom("shop").replace("</plugin></plugins>", "<configuration/></plugin></plugins>"), True),
        ("<project", True),
    ],
    ids=["dependency", "version", "skip", "surefire", "broken"],
)
def test_only_part_of_a_pom_steers_the_tests(after, steers):
    read = MavenRunner().settings_in
    assert (read("pom.xml", pom("shop")) != read("pom.xml", after)) == steers
