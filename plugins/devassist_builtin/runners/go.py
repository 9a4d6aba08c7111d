"""The runner for go."""

from devassist import Runner


class GoRunner(Runner):
    name = "go"
    language = "go"
    priority = -14
