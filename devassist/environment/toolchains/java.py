"""The JDK, and Maven's repository and settings."""

import contextlib
import os
import re
from pathlib import Path
from xml.etree import ElementTree

from devassist_sandbox import SandboxSpec

from .grant import Grant, holds_secret, place, text_at, without_passwords
from .programs import add_installation

SETTINGS = ("MAVEN_OPTS", "MAVEN_ARGS", "JAVA_TOOL_OPTIONS")
DEBIAN_SETTINGS = (Path("/etc/maven/m2.conf"), Path("/etc/maven/logging"))
# Offline, Maven takes an artifact only if it still knows the mirror or repository that gave it.
SECTIONS = ("mirrors", "profiles", "activeProfiles", "pluginGroups")
BUILD_PROPERTY = re.compile(r"maven\.compiler\..*|project\.\w+\.\w*[eE]ncoding|java\.version")


def add_java(grant: Grant) -> None:
    """Grant the JDK, the downloaded artifacts, and the settings that say where those came from."""
    grant.keep(SETTINGS)
    grant.mount(*DEBIAN_SETTINGS)
    _fit_the_heap(grant)
    if grant.is_users_own(java := Path(os.environ.get("JAVA_HOME", ""), "bin/java")):
        add_installation(grant, java)
        grant.env["JAVA_HOME"] = str(java.resolve().parent.parent)
    home = place("MAVEN_USER_HOME", ".m2")
    grant.mount(home / "wrapper/dists")  # The Maven that `mvnw` downloaded.
    if grant.shows(home / "wrapper/dists"):
        grant.env["MAVEN_USER_HOME"] = str(home)

    theirs, ours = _parsed(Path.home() / ".m2/settings.xml"), ElementTree.Element("settings")
    repository = _repository(theirs)
    grant.mount(repository)
    if grant.shows(repository):
        ElementTree.SubElement(ours, "localRepository").text = str(repository)
    ElementTree.SubElement(ours, "offline").text = str(grant.is_offline).lower()
    ours.extend([_harmless(section) for section in theirs if section.tag in SECTIONS])
    grant.home_files[".m2/settings.xml"] = ElementTree.tostring(ours, "unicode")


def _fit_the_heap(grant: Grant) -> None:
    """Tell the JVM the sandbox's limit, if the quarter of this machine that it would take nears it."""
    limit = SandboxSpec.memory_bytes
    if os.name == "posix" and os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 3 * limit:
        theirs = grant.env.get("JAVA_TOOL_OPTIONS", "")
        grant.env["JAVA_TOOL_OPTIONS"] = f"-XX:MaxRAM={limit} {theirs}".strip()


def _parsed(file: Path) -> ElementTree.Element:
    with contextlib.suppress(ElementTree.ParseError):
        settings = ElementTree.fromstring(text_at(file))
        for element in settings.iter():
            element.tag = element.tag.rpartition("}")[2]
        return settings
    return ElementTree.Element("settings")


def _repository(settings: ElementTree.Element) -> Path:
    options = " ".join(os.environ.get(name, "") for name in SETTINGS)
    if given := re.search(r"-Dmaven\.repo\.local=(\S+)", options):
        return Path(given[1])
    text = (settings.findtext("localRepository") or "").strip() or "${user.home}/.m2/repository"
    text = text.replace("${user.home}", str(Path.home())).replace("${env.", "${")
    return Path(os.path.expandvars(text))


def _harmless(element: ElementTree.Element) -> ElementTree.Element:
    """A copy with no password. A profile's properties can be anything, so few of them are kept."""
    copy = ElementTree.Element(element.tag)
    copy.text = without_passwords(element.text or "")
    for child in element:
        is_wanted = element.tag != "properties" or BUILD_PROPERTY.fullmatch(child.tag)
        if is_wanted and not holds_secret(f"{child.tag}={without_passwords(child.text or '')}"):
            copy.append(_harmless(child))
    return copy
