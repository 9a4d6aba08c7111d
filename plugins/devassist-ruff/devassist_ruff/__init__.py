"""A DevAssist plugin that offers Ruff as a lint tool and as a verifier."""

from collections.abc import Mapping
from typing import Annotated, Any

from devassist import Tool, ToolContext, VerifierKind, hookimpl, tool
from devassist.guard import Candidate, Verifier

from .linting import RuleSelection, findings


@hookimpl
def devassist_tools(settings: Mapping[str, Any]) -> list[Tool]:
    """Offer the tool `ruff_check`."""
    rules = RuleSelection.from_settings(settings)

    @tool(scope="read", safe_to_repeat=True)
    def ruff_check(ctx: ToolContext, path: Annotated[str, "A file or a folder."] = ".") -> str:
        """Lint Python code with Ruff, and list what it finds."""
        if not (paths := ctx.sandbox.list_files(path)):
            return f"There are no files at {path}."
        return "\n".join(findings(ctx, paths, rules)) or "Ruff finds nothing."

    return [ruff_check]


@hookimpl
def devassist_verifiers(settings: Mapping[str, Any]) -> list[VerifierKind]:
    """Offer the verifier `ruff`, which wants every changed Python file clean."""

    def create(selection: str) -> Verifier:
        chosen = {"select": selection.split(",")} if selection else {}
        rules = RuleSelection.from_settings({**settings, **chosen})
        rules.check()

        def check(candidate: Candidate) -> bool | str:
            remaining = set(candidate.context.sandbox.list_files()) & set(candidate.changed)
            return "\n".join(findings(candidate.context, sorted(remaining), rules)) or True

        return Verifier("ruff", check)

    return [VerifierKind(name="ruff", create=create)]
