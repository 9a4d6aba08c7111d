"""The runner for cargo."""

from devassist import Runner


class CargoRunner(Runner):
    name = "cargo"
    language = "rust"
    priority = -15
