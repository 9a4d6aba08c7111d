"""The JDK, and Maven's repository and settings."""

import os
from pathlib import Path

from .grant import Grant
from .programs import add_installation

SETTINGS = ("MAVEN_OPTS", "MAVEN_ARGS")
DEBIAN_SETTINGS = (Path("/etc/maven/m2.conf"), Path("/etc/maven/logging"))


def add_java(grant: Grant) -> None:
    """Grant the JDK and the downloaded artifacts."""
    grant.keep(SETTINGS)
    grant.mount(*DEBIAN_SETTINGS)
    if grant.is_users_own(java := Path(os.environ.get("JAVA_HOME", ""), "bin/java")):
        add_installation(grant, java)
        grant.env["JAVA_HOME"] = str(Path(os.environ["JAVA_HOME"]).resolve())
    repository = Path.home() / ".m2/repository"
    grant.mount(repository)
    local = f"<localRepository>{repository}</localRepository>" if grant.shows(repository) else ""
    grant.home_files[".m2/settings.xml"] = f"<settings>{local}<offline>true</offline></settings>"
