"""The request: read from where the user keeps it, cleaned up, and condensed for the model.

Start at `intake.py`.
"""
