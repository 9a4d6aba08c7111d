"""The runner for javascript."""

from devassist import Runner


class VitestRunner(Runner):
    name = "vitest"
    language = "javascript"
    priority = -11


class JestRunner(Runner):
    name = "jest"
    language = "javascript"
    priority = -12


class NodeTestRunner(Runner):
    name = "node"
    language = "javascript"
    priority = -13
