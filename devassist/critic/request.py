"""What a request asks for, as against what it only reports. English alone is recognised."""

import re
from collections.abc import Hashable, Sequence

SENTENCE_END = re.compile(r"[.!?;]\s|\n")
CALL = re.compile(r"\w\([^()]*\)")
RULE = re.compile(
    r"(?i)\b(means|stands for|treat(ed)?|(should|must) (map|always)|counts? as|is called|known as"
    r"|special.case|sentinel|reserved|irregular|alias(es)?|whenever)\b"
)
REMOVE = r"(remove|delete|drop|disable|get rid of|turn off|silence)"
REMOVAL = re.compile(
    rf"(?i)(^\W*|\b(please|should|must|and|just) ){REMOVE} (the|this|that|these|all|its|our)\b"
    r"|\b(should|must|make it|to) (be (an? )?)?(no-?op|do nothing|quiet|silent|removed|disabled)\b"
    r"|\b(should|must) (always (return|be)|no longer (?!crash|fail|raise|throw|hang))"
    r"|\bno longer (need|want|use)"
)
BARE_REMOVAL = re.compile(rf"(?i)\W*(please )?{REMOVE} ")
SYMPTOM = re.compile(
    r"(?i)\b(crash|fail|br[eo]a?k|wrong|raise|throw|hang|work|return|give|should|must|is\b|does)"
)
SURVIVAL = re.compile(
    # "Should not raise on empty files" is about one input, not about every error.
    r"(?i)(never|not|n't) (raise|throw|propagate)\b"
    r"(?! (an? )?(\w+ )?(on|for|when|if|with|given)\b| (an? )?\w+Error)|best.effort"
    r"|\b(ignore|swallow|suppress|catch|survive)\w* (\w+ ){0,3}(error|exception|failure)"
    r"|(never|not|n't) (stop|block|break|affect|prevent|abort) (the |any )?(other|rest|remaining)"
    r"|\b(should|must)\b.{,60}\b(when|if) (\w+ ){1,4}(fails|raises|down|unreachable|unavailable)\b"
)
ACCEPTANCE = re.compile(r"(?i)\b(allow|accept|permit|support)")


def asks_to_remove(request: str) -> bool:
    """Whether the request wants behaviour taken out.

    "Disable pricing" does, and "delete button crashes" does not.
    """
    return any(
        REMOVAL.search(sentence) or (BARE_REMOVAL.match(sentence) and not SYMPTOM.search(sentence))
        for sentence in SENTENCE_END.split(request)
    )


def asks_to_survive_errors(request: str) -> bool:
    """Whether the request wants every error caught, as "must never raise" does."""
    return bool(SURVIVAL.search(request))


def asks_to_accept(request: str) -> bool:
    """Whether the request wants more inputs allowed, which may take a check away."""
    return bool(ACCEPTANCE.search(request))


def names_as_a_rule(request: str, values: Sequence[Hashable]) -> bool:
    """Whether the request states a rule for each of the values.

    "Treat 99 as missing" does. The arguments of a call are only an example.
    """
    rules = " ".join(filter(RULE.search, SENTENCE_END.split(CALL.sub("", request))))
    return all(re.search(rf"(?i)(?<!\w){re.escape(str(v))}(?!\w)", rules) for v in values)
