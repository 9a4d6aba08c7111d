"""The critic's rules, one kind of cheat a file. Start at `all_rules.py`."""
