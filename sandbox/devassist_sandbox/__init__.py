"""Throwaway places to run a project's code. Modules not named here are internal."""

from .client import CommandResult, DirEntry, Sandbox
from .errors import FileError, SandboxError
from .spec import FileEntry, SandboxSpec

__all__ = [
    "CommandResult",
    "DirEntry",
    "FileEntry",
    "FileError",
    "Sandbox",
    "SandboxError",
    "SandboxSpec",
]
