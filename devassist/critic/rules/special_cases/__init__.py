"""The rule against code that recognises the tests' own values. Start at `rule.py`."""
