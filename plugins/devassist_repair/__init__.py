"""Locating and repairing a bug with no model. See docs/offline-repair.md."""
