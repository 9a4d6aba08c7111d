"""The runner for maven."""

from devassist import Runner


class MavenRunner(Runner):
    name = "maven"
    language = "java"
    priority = -16
