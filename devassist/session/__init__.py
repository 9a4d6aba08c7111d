"""One run's life: its start, its record and its patch. Start at `start.py`, then `session.py`."""
