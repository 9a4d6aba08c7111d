"""The built-in verifiers, by the names that `--verify` takes."""

from devassist import VerifierKind, hookimpl
from devassist.guard import is_json_object, matches_regex, non_empty


def _needing_a_pattern(pattern: str) -> str:
    if not pattern:
        raise ValueError("write it as matches_regex:PATTERN")
    return pattern


@hookimpl
def devassist_verifiers() -> list[VerifierKind]:
    """Offer the verifiers that check an answer's form."""
    return [
        VerifierKind(name="non_empty", create=lambda _: non_empty),
        VerifierKind(name="is_json_object", create=lambda _: is_json_object),
        VerifierKind(name="matches_regex", create=lambda p: matches_regex(_needing_a_pattern(p))),
    ]
