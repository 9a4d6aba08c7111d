"""The two ways in which a sandbox fails."""


class SandboxError(Exception):
    """The sandbox could not start, or has stopped answering."""

    advice = ""
    """What `doctor` suggests, if the message does not say it."""


class FileError(Exception):
    """One request was refused or failed; the sandbox is still usable."""
