"""What the tests prove of a patch. Start at `checks.py`, then `final_check.py`."""
