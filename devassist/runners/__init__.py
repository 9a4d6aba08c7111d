"""Finding, listing, selecting and running a project's tests. Start at `base.py`."""
