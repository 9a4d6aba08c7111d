"""The state machine that takes a run from its briefing to a verdict."""
