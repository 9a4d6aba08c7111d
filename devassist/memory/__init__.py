"""Memory: what earlier runs on a project found out.

A run uses `service.py`, and the `memory` command `admin.py`. `entries.py` defines what is kept. A
"mark" is the hash of a hunk, or of a run's id, by which an undone change is known again.
"""
