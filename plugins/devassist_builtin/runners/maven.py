"""The runner for Maven's Surefire."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from xml.etree import ElementTree

from devassist import Launch, ProjectView, Runner, Selection, SuiteCommand

from .probe import wrapping

TEST_FILE = re.compile(r"(^|/)src/test/.*\.(java|kt|groovy|scala)$")
ASIDE = re.compile(r"(^|/)(\.[^/]*|src|target|examples?|samples?|fixtures?|testdata|tests?)/")
SETTINGS_FILE = re.compile(
    r"(^|/)(\.mvn/.*|mvnw|junit-platform\.properties|testng[^/]*\.xml"
    r"|META-INF/services/org\.(junit|testng)\.[^/]*)$"
)
MVNW = re.compile(r"(^|[;&|(\n] *)((?:\w+=\S* +)*)(?:(?:ba)?sh +)?((?:[\w.-]+/)*mvnw)(?= |$)")
STEERING_TAG = re.compile(
    r"modules|packaging|activation|test(Source|Output)Directory|skip\w*|test(In|Ex)cludes"
)
STEERING_PROPERTY = re.compile(r"(?i)(?!.*version$).*(skip|test|surefire|failsafe|groups|argLine)")


class MavenRunner(Runner):
    """Tests each Maven build of the project, and reads the reports that the run itself wrote."""

    name = "maven"
    language = "java"
    priority = -16
    can_select = True

    def detect(self, project: ProjectView) -> list[SuiteCommand]:
        """One step for each outermost pom.xml that has tests below it."""
        poms = [p for p in project.paths if posixpath.basename(p) == "pom.xml"]
        folders = sorted(p.removesuffix("pom.xml") for p in poms if not ASIDE.search(p))
        tops = [f for f in folders if not any(f != each and f.startswith(each) for each in folders)]
        tests = [path for path in project.paths if self.is_test_file(path)]
        tested = [top for top in tops if any(path.startswith(top) for path in tests)]
        steps = []
        # With no test yet, a request can still bring one.
        for top in tested or [each for each in tops if not each]:
            step = "./mvnw test" if f"{top}mvnw" in project.paths else "mvn test"
            step = f"cd {shlex.quote(top.rstrip('/'))} && {step}" if top else step
            steps.append(f"({step})" if len(tested) > 1 else step)
        source = f"{tested[0]}pom.xml" if tested else ""
        return [SuiteCommand(" && ".join(steps), source, is_fallback=not tested)] if steps else []

    def prepare(self, command: str, selection: Selection) -> Launch:
        """Wrap `mvn` on the PATH, and `mvnw`, which is not there, where the command names it."""
        launch = wrapping("mvn", "maven_test")
        if not MVNW.search(command):
            return launch
        return Launch(
            command=MVNW.sub(r'\1\2DEVASSIST_PROGRAM=\3 sh "$DEVASSIST_FILES/mvnw.sh"', command),
            files={**launch.files, "mvnw.sh": launch.wrappers["mvn"]},
            wrappers=launch.wrappers,
        )

    def is_test_file(self, path: str) -> bool:
        return TEST_FILE.search(path) is not None

    def is_settings_file(self, path: str) -> bool:
        return SETTINGS_FILE.search(path) is not None

    def settings_in(self, path: str, text: str) -> object:
        """What a pom.xml says of Surefire, of its modules, and of skipping or placing tests."""
        if posixpath.basename(path) != "pom.xml":
            return None
        try:
            return list(_steering(ElementTree.fromstring(text.lstrip("\ufeff \r\n")))) or None
        except (ElementTree.ParseError, ValueError):
            return None


def _steering(parent: ElementTree.Element, place: str = "") -> Iterator[object]:
    for element in parent:
        tag = element.tag.rpartition("}")[2]
        plugin = element.findtext("{*}artifactId", "") if tag == "plugin" else ""
        is_property = place.endswith("/properties") and STEERING_PROPERTY.match(tag)
        is_turned_off = tag == "execution" and element.findtext("{*}phase", "").strip() == "none"
        is_runner = re.search("surefire|failsafe", plugin)
        if is_runner or is_property or is_turned_off or STEERING_TAG.fullmatch(tag):
            yield place, [(each.tag, (each.text or "").strip()) for each in element.iter()]
        elif tag != "dependencies":
            yield from _steering(element, f"{place}/{tag}")
