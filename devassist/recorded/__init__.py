"""The commands that act on a recorded run."""
