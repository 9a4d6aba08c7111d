"""The two ways in which a sandbox fails."""


class SandboxError(Exception):
    """The sandbox could not start, or has stopped answering."""


class FileError(Exception):
    """One request was refused or failed; the sandbox is still usable."""
