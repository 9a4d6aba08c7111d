"""Finding the code that a request is about, from a snapshot alone. Nothing here runs it.

Start at `search.py`. `sections.py` writes what it found for the model.
"""
